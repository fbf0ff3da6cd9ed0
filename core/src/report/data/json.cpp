// The JSON reports. Keys are added, and never renamed or removed.
#include "formats/json.hpp"

#include "formats/units.hpp"
#include "launch/scripts/batch_script.hpp"
#include "launch/scripts/ssh_commands.hpp"
#include "report/content/ranking.hpp"
#include "report/data/formats.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "store/stored_document.hpp"

namespace runbench {

void fields(auto& io, HistoryEntry& self) {
  io("time", self.time);
  io("commit", self.commit);
  io("directory", self.directory);
}

void fields(auto& io, ChangePoint& self) {
  io("before", self.before);
  io("after", self.after);
  io("from", self.from);
  io("to", self.to);
  io("base", self.base);
  io("new", self.candidate);
  io("change", self.change);
  io("verdict", self.verdict);
  io("differences", self.differences);
}

void fields(auto& io, Trend& self) {
  io("metric", self.metric);
  io("unit", self.unit);
  io("better", self.better);
  io("entries", self.entries);
  io("values", self.values);
  io("levels", self.levels);
  io("noise", self.noise);
  io("drift", self.drift);
  io("change_points", self.change_points);
}

void fields(auto& io, CaseHistory& self) {
  io("id", self.id);
  io("params", self.params);
  io("failures", self.failures);
  io("trends", self.trends);
}

void fields(auto& io, History& self) {
  io("plugin", self.plugin);
  io("entries", self.entries);
  io("cases", self.cases);
  io("warnings", self.warnings);
  io("next", self.next);
}

constexpr auto names(detail::Spelling /*tag*/, TunedCase::Limit /*limit*/) {
  return std::array{"memory", "range", "failure", "unfinished"};
}

void fields(auto& io, TunedCase::Probe& self) {
  io("value", self.value);
  io("status", self.status);
  io("metrics", self.metrics);
  io("failure", self.failure);
}

void fields(auto& io, TunedCase& self) {
  io("id", self.id);
  io("params", self.params);
  io("limit", self.limit);
  io("largest", self.largest);
  io("fastest", self.fastest);
  io("probes", self.probes);
}

void fields(auto& io, Tuning& self) {
  io("plugin", self.plugin);
  io("parameter", self.parameter);
  io("metric", self.metric);
  io("directory", self.directory);
  io("setup_failure", self.setup_failure);
  io("cases", self.cases);
  io("next", self.next);
}

void fields(auto& io, Bisection::Commit& self) {
  io("id", self.id);
  io("subject", self.subject);
}

void fields(auto& io, Bisection::Probe& self) {
  io("commit", self.commit);
  io("change", self.change);
}

void fields(auto& io, Bisection& self) {
  io("verdict", self.ends.verdict);
  io("suspects", self.suspects);
  io("case", self.case_id);
  io("metric", self.metric);
  io("probes", self.probes);
  io("ends", self.ends);
  io("warnings", self.warnings);
  io("next", self.next);
}

namespace reports {
namespace {

std::string encoded(const auto& subject) { return store::versioned_json(detail::encode(subject)); }

Value commands_of(const Plan& plan) {
  Value::List commands;
  for (const Command& command : ssh::spelt_out(plan).commands) {
    Value::List argv;
    for (const Word& word : command.argv) argv.emplace_back(word.shown());
    Value::Map env;
    for (const auto& [name, value] : command.env) env.emplace_back(name, value.shown());
    commands.emplace_back(Value::Map{{"name", command.name},
                                     {"argv", std::move(argv)},
                                     {"env", std::move(env)},
                                     {"unset", detail::encode(command.unset)},
                                     {"cwd", command.cwd.shown()},
                                     {"host", command.host.empty() ? Value() : command.host}});
  }
  return commands;
}

}  // namespace

std::string json(const SuitePlan& plan) {
  Value document = Value::Map{{"plugin", plan.plugin},
                              {"setup", commands_of(plan.setup)},
                              {"files", detail::encode(plan.setup.files)}};
  Value::List& cases = document.edit("cases").edit_list();
  for (const auto& [id, params, own, slurm] : plan.cases) {
    cases.emplace_back(Value::Map{{"id", id},
                                  {"params", params},
                                  {"devices", own.devices},
                                  {"picks_devices", own.picks_devices},
                                  {"locks", detail::encode(own.locks)},
                                  {"hosts", detail::encode(ssh::hosts_of(own))},
                                  {"follows", own.follows},
                                  {"commands", commands_of(own)},
                                  {"files", detail::encode(own.files)},
                                  {"batch_script", slurm ? slurm::batch_script(*slurm) : Value()}});
  }
  return store::versioned_json(std::move(document));
}

std::string json(const Results& results) {
  Value document = detail::encode(results);
  if (results.comparison) document.set("verdict", detail::name_of(results.comparison->verdict));
  return store::versioned_json(std::move(document));
}

std::string json(const Comparison& comparison) { return encoded(comparison); }
std::string json(const History& history) { return encoded(history); }
std::string json(const Tuning& tuning) { return encoded(tuning); }
std::string json(const Bisection& bisection) { return encoded(bisection); }

std::string benchmark_action(const Results& results, Better better) {
  Value::List entries;
  for (const CaseResult& result : results.cases) {
    for (const std::string& metric : results.columns) {
      const auto value = passing_value(result, metric);
      if (!value || result.metrics.at(metric).better != better) continue;
      Value entry = Value::Map{{"name", join_nonempty({metric, result.id}, ": ")},
                               {"unit", result.metrics.at(metric).unit},
                               {"value", *value}};
      if (const auto spread = spread_of(result, metric)) {
        entry.set("range", "± " + formats::format_figure(spread->deviation));
        entry.set("extra", "mean of " + formats::counted(spread->runs, "run"));
      }
      entries.push_back(std::move(entry));
    }
  }
  return formats::to_json(std::move(entries));
}

}  // namespace reports
}  // namespace runbench
