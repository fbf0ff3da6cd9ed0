// A program that makes every call of this release's library, on the stored files.
#include <iostream>
#include <runbench/runbench.hpp>

namespace {

namespace rb = runbench;
using Map = rb::Value::Map;

template <class... Parts>
void say(const Parts&... parts) {
  ((std::cout << parts << ';'), ...) << '\n';
}

/// Holds a release to names whose values the JSON answers check, or that this program never meets.
template <class... Things>
void exist(const Things&... /*things*/) {}

void name_results(const rb::Results& all, const rb::CaseResult& one, const rb::RunResult& run,
                  const rb::Curve& curve, const rb::Failure& failure) {
  exist(all.plugin, all.origin, all.directory, all.columns, all.ratios, all.gates, all.best_by,
        all.covers_all_cases, all.setup_failure, all.provenance, all.comparison);
  exist(one.id, one.params, one.settings, one.status, one.metrics, one.ratios, one.gates);
  exist(run.status, run.steps, run.metrics, run.curves, run.facts, run.packed, run.failure,
        run.reason, run.warnings, run.directory);
  exist(curve.values, curve.steps, curve.digits, curve.warmup);
  exist(failure.kind, failure.message, failure.hint, failure.file, failure.line);
}

void name_verdicts(const rb::Comparison& all, const rb::CaseComparison& one,
                   const rb::MetricChange& metric, const rb::StepDifference& step,
                   const rb::Difference& other, const rb::NextStep& next) {
  exist(all.plugin, all.gated, all.differences, all.warnings, all.strict, all.next, all.base,
        all.candidate);
  exist(one.id, one.base_id, one.params, one.verdict, one.failure, one.differences);
  exist(metric.base, metric.candidate, metric.change, metric.interval, metric.noise,
        metric.base_runs, metric.candidate_runs, metric.runs_to_settle, metric.first_difference,
        metric.worst_difference, metric.verdict, metric.margin, metric.unit, metric.note);
  exist(step.step, step.base, step.candidate, other.name, other.base, other.candidate);
  exist(next.purpose, next.command);
}

void name_constants() {
  using rb::FailureKind, rb::OptionType, rb::Outcome, rb::Status, rb::Summary, rb::Verdict;
  exist(Status::ok, Status::failed, Status::incomplete, Status::pending, Status::skipped);
  exist(FailureKind::oom, FailureKind::diverged, FailureKind::collective, FailureKind::device,
        FailureKind::usage, FailureKind::timeout, FailureKind::stalled, FailureKind::cancelled,
        FailureKind::no_metrics, FailureKind::exit);
  exist(Verdict::better, Verdict::same, Verdict::worse, Verdict::unsure, Verdict::unchecked,
        Verdict::missing, Verdict::added, Verdict::newly_failed, Verdict::recovered,
        Verdict::known_failure);
  exist(Outcome::pass, Outcome::regression, Outcome::unsure, Outcome::incomplete);
  exist(OptionType::text, OptionType::number, OptionType::boolean, OptionType::path,
        OptionType::list, OptionType::map, rb::Better::lower, rb::kAutoWarmup);
  exist(Summary::median, Summary::min, Summary::max, rb::Phase::warmup, rb::Phase::evaluation);
  exist(rb::TunedCase::Limit::range, rb::TunedCase::Limit::failure,
        rb::TunedCase::Limit::unfinished, rb::Diagnosis::Level::ok, rb::Diagnosis::Level::warning,
        rb::HistoryAddition::updated, rb::HistoryAddition::unchanged);
  exist(rb::Plan::Copy{.path = "data", .exclude = {"*.tmp"}, .follow_links = true, .from = "a"},
        rb::SlurmRequest{.nodes = 1, .trains_on_each_node = false, .gres = "", .options = {}},
        rb::Word::devices(), rb::Word::fact("checkpoint").parts(), rb::scan::number("1"),
        rb::scan::is_digit('1'), rb::scan::is_word('a'), rb::Aborted("the disk is full"));
}

class Narrator final : public rb::Observer {
 public:
  void note(const std::string& /*message*/) override {}
  void warning(const std::string& /*message*/) override {}
  void run_started(const rb::RunLabel& run) override {
    say("started", run.case_id, run.repeat, run.number, run.total, run.variant);
  }
  void run_queued(const rb::RunLabel& /*run*/, const std::string& /*job_id*/) override {}
  void run_progressed(const rb::RunLabel& /*run*/, const rb::RunProgress& progress) override {
    exist(progress.step, progress.latest, progress.devices, progress.output);
  }
  void run_finished(const rb::RunLabel& /*run*/, const rb::RunResult& result) override {
    say("finished", rb::name_of(result.status), rb::value_of(result.metrics, "loss").value_or(0));
  }
};

class CaseCount final : public rb::Reporter {
 public:
  std::string format() const override { return "count"; }
  std::string report(const rb::Results& results) override {
    return std::to_string(results.cases.size());
  }
};

void use_values() {
  rb::Value tree = Map{{"rate", rb::Value::numeral("0.10")}, {"on", true}, {"gone", "x"}};
  tree.edit("sizes").edit_list().emplace_back(8);
  tree.set("name", rb::Value("abc").at(rb::Location{.source = "my.yaml", .line = 3}));
  tree.erase("gone");
  say("values", tree["rate"].text(), tree["rate"].number(), tree["on"].boolean(),
      tree["sizes"].list().at(0).integer(), tree.map().size(), tree.find("gone") == nullptr);
  exist(tree.is_null(), tree.is_boolean(), tree.is_number(), tree.is_string(), tree.is_scalar(),
        tree.is_list(), tree.is_map(), tree.if_boolean(), tree.if_number(), tree.edit_map());
  try {
    tree["name"].number();
  } catch (const rb::Error& error) {
    say("error", error.where().text(), error.hint());
  }
}

void launch(rb::Suite suite, rb::Registry& registry) {
  Narrator narrator;
  const rb::SuitePlan plan = rb::plan(suite, registry, narrator);
  const rb::PlannedCase& first = plan.cases.at(0);
  say("plan", plan.plugin, first.id, first.plan.commands.at(0).argv.back().shown());
  exist(plan.setup, first.params, first.slurm, rb::report(plan, "json"));

  const std::stop_source stop;
  suite.override_with(Map{{"out", "made"}});
  say("run", rb::run(suite, registry, narrator, stop.get_token()).ok());
  const rb::ResumeOptions options{
      .retry_failed = true, .overrides = Map{{"timeout", "1h"}}, .max_repeat = {}, .budget = {}};
  say("resume", rb::resume("killed", options, registry, narrator, stop.get_token()).ok());

  suite.override_with(Map{{"dry_run", true}});
  try {
    rb::run(suite, registry, narrator);
  } catch (const rb::DryRun& dry) {
    say("dry run", dry.plan().cases.size(), suite.document()["plugin"].text());
  }
}

void read_and_judge(rb::Registry& registry) {
  const rb::Results base = rb::read_results("baseline.json", rb::Suite(), registry);
  const rb::Results candidate = rb::parse({"new"}, rb::Suite(), registry, rb::KeptSeries::all);
  const rb::ExplainedResults explained = rb::explain({"new"}, {}, registry, rb::KeptSeries::needed);
  say("read", base.cases.size(), explained.results.cases.size(), explained.text.empty());
  name_results(candidate, candidate.cases.at(0), candidate.cases.at(0).runs.at(0), {}, {});

  const rb::Comparison comparison =
      rb::compare(base, candidate, rb::Suite(Map{{"margin", "10%"}}), registry);
  const rb::CaseComparison& first = comparison.cases.at(0);
  say("compare", rb::name_of(comparison.verdict), rb::name_of(first.verdict));
  name_verdicts(comparison, first, first.metrics.at("throughput"), {}, {}, {});
  rb::Observer quiet;
  rb::write_comparison_files(comparison, "new", registry, quiet);
  say("baseline", rb::baseline(candidate, registry).empty(),
      rb::find_reporter("json", registry)->report_comparison(comparison).has_value());

  say("added", rb::add_to_history("history.db", candidate, {.time = "2026-03-13", .commit = "c"}) ==
                   rb::HistoryAddition::added);
  say("added again",
      rb::add_to_history("history.db", {"new"}, {}, registry, {.time = "2026-03-13"}).at(0) ==
          rb::HistoryAddition::unchanged);
  const rb::History history = rb::read_history("history.db", {}, 0);
  const rb::CaseHistory& past = history.cases.at(0);
  const rb::Trend& trend = past.trends.at(0);
  const rb::ChangePoint& point = trend.change_points.at(0);
  const rb::HistoryEntry& entry = history.entries.at(point.after);
  say("history", history.plugin, past.id, trend.metric, entry.time, entry.commit);
  exist(history.warnings, history.next, entry.directory, past.params, past.failures, trend.unit,
        trend.better, trend.entries, trend.values, trend.levels, trend.noise, trend.drift);
  exist(point.before, point.from, point.to, point.base, point.candidate, point.change,
        point.verdict, point.differences, rb::report(history, "json"));
}

void search(const rb::Suite& suite, rb::Registry& registry) {
  rb::Observer quiet;
  const rb::AbOptions variants{.a = {.revision = "v1", .overrides = {}},
                               .b = rb::AbOptions::Variant{.revision = "v4"},
                               .repository = "project",
                               .max_repeat = 3,
                               .budget = 3600};
  say("ab", rb::name_of(rb::ab(suite, variants, registry, quiet, {}).verdict), rb::holds_ab("ab"),
      rb::name_of(rb::resume_ab("ab", {}, registry, quiet, {}).verdict));

  const rb::BisectOptions ends{
      .good = "v2", .bad = "v3", .repository = "project", .max_repeat = 3, .budget = 3600};
  const rb::Bisection::Commit culprit = rb::bisect(suite, ends, registry, quiet, {}).suspects.at(0);
  const rb::Bisection stored = rb::resume_bisect("bisect", {}, registry, quiet, {});
  const rb::Bisection::Probe& tried = stored.probes.at(0);
  say("bisect", culprit.subject, rb::holds_bisect("bisect"), stored.case_id, stored.metric);
  exist(culprit.id, tried.commit, tried.change, stored.ends, stored.warnings, stored.next,
        rb::report(stored, "json"));

  const rb::TuneOptions range{.parameter = "batch", .low = 64, .high = 128, .step = 64};
  const rb::Tuning tuning = rb::tune(suite, range, registry, quiet, {});
  const rb::TunedCase& tuned = tuning.cases.at(0);
  const rb::TunedCase::Probe& probe = tuned.probes.at(0);
  say("tune", tuning.ok(), tuned.largest.value_or(0), tuned.limit == rb::TunedCase::Limit::memory);
  exist(tuning.plugin, tuning.parameter, tuning.metric, tuning.directory, tuning.setup_failure,
        tuning.next, tuned.id, tuned.params, tuned.fastest, probe.value, probe.status,
        probe.metrics, probe.failure, rb::report(tuning, "json"));
}

void inspect(const rb::Suite& suite, rb::Registry& registry) {
  rb::Plugin own = rb::make_plugin<CaseCount>({.name = "own", .summary = "counts cases"});
  exist(own.description, own.launcher, own.make_parser, own.reporters);
  const std::string format = registry.add(std::move(own)).formats.at(0);
  say("own", rb::find_reporter(format, registry)->report(rb::read_results("old", {}, registry)));

  const rb::PluginInfo& info = registry.load("command");
  const rb::Registry::Listing listing = registry.list();
  say("plugins", info.description.name, info.launcher, info.parser, listing.problems.size());
  exist(info.file, listing.plugins);
  for (const rb::PluginRule& rule : rb::plugin_rules(suite, {}, registry))
    exist(rule.name, rule.check());

  const rb::Diagnosis diagnosis = rb::doctor(suite, registry);
  const rb::Diagnosis::Finding& finding = diagnosis.findings.at(0);
  say("doctor", diagnosis.ok(), finding.level == rb::Diagnosis::Level::problem);
  exist(finding.topic, finding.message, finding.hint, rb::report(diagnosis, "json"));
}

}  // namespace

int main() {
  rb::Registry registry;
  const rb::Suite suite = rb::Suite::load("project/suite.yaml");
  name_constants();
  use_values();
  launch(suite, registry);
  read_and_judge(registry);
  search(suite, registry);
  inspect(suite, registry);
}
