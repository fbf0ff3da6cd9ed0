// What a program's own plugin sees while a sweep is under way.
#include <atomic>
#include <chrono>
#include <thread>

#include "runbench/plugin/plugin.hpp"
#include "runbench/runbench.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

class EchoLauncher final : public Launcher {
 public:
  Plan plan(const Case& point, const Context& /*context*/) override {
    return {.commands = {{.argv = {"echo", "throughput:", point.options["rate"].text()}}}};
  }
};

/// Lingers over each line, so that parsers on other threads would meet it.
class LingeringParser final : public LogParser {
 public:
  static inline std::atomic<int> meetings = 0;

  void parse(std::string_view line, Samples& out) override {
    static std::atomic<int> present = 0;
    meetings += present++;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    --present;
    if (const auto rate = scan::field(line, "throughput:")) out.add("throughput", *rate);
  }
};

/// Suspends a case's gates until its run has shown that they apply.
class WaryReporter final : public Reporter {
 public:
  std::string format() const override { return "wary"; }
  std::string report(const Results& /*results*/) override { return {}; }
  void align(Results& base, Results& candidate, const Value& /*options*/) override {
    for (std::size_t i = 0; i < base.cases.size(); ++i) {
      const bool has_run = candidate.cases.at(i).status == Status::ok;
      base.cases[i].gates = {{.metric = "throughput", .suspended = has_run ? "" : "not yet"}};
    }
  }
};

class SweepUnderWay : public Workspace, public Observer {
 protected:
  SweepUnderWay() {
    registry.add(make_plugin<EchoLauncher, LingeringParser, WaryReporter>(
        {.name = "echo",
         .options = {{.name = "rate", .type = OptionType::integer},
                     {.name = "i", .type = OptionType::integer, .axis = true}},
         .metrics = {{.name = "throughput", .required = true}}}));
  }

  Results sweep(int rate, const std::string& out, Value::Map more = {}) {
    Value document(std::move(more));
    document.set("plugin", "echo");
    document.set("options", Value::Map{{"rate", rate}, {"i", Value::List{1, 2, 3}}});
    document.set("telemetry", false);
    document.set("out", path(out).string());
    return run(Suite(document), registry, *this);
  }

  void run_finished(const RunLabel& run, const RunResult& /*result*/) override {
    if (run.case_id.ends_with("i=3") && after_last_run) after_last_run();
  }

  Registry registry;
  std::function<void()> after_last_run;
};

TEST_F(SweepUnderWay, ItsLogsAreReadOneAtATime) {
  std::vector<fs::path> paths{path("out")};
  for (const char* id : {"i=1", "i=2", "i=3"})
    paths.push_back(path("out/runs") / id / "1/train.log");
  Results results;
  after_last_run = [&] { results = parse(paths, Suite(Value::Map{{"plugin", "echo"}}), registry); };
  sweep(100, "out");
  EXPECT_EQ(results.cases.size(), 6);
  EXPECT_EQ(LingeringParser::meetings, 0);
}

TEST_F(SweepUnderWay, FailFastHeedsAGateThatWasSuspendedAtTheOutset) {
  sweep(100, "base");
  const Results results =
      sweep(50, "new", {{"baseline", path("base").string()}, {"fail_fast", true}});
  EXPECT_EQ(results.cases.at(1).status, Status::pending);
}

TEST_F(SweepUnderWay, OneCallResumesASweepOrAnAbTest) {
  sweep(100, "sweep");
  EXPECT_EQ(exit_code_of(std::get<Results>(resume_any(path("sweep"), {}, registry, *this))),
            exit_code::kPassed);

  const auto at_rate = [](int rate) { return Value::Map{{"options", Value::Map{{"rate", rate}}}}; };
  const Suite suite(
      Value::Map{{"plugin", "echo"}, {"telemetry", false}, {"out", path("ab").string()}});
  ab(suite, {.a = {.overrides = at_rate(100)}, .b = {.overrides = at_rate(50)}, .budget = 1e-9},
     registry, *this);
  EXPECT_EQ(find_resumable(path("ab/b")).kind, DirectoryKind::ab);
  EXPECT_THROW(resume_any(path("ab"), {.overrides = Value::Map{{"pack", true}}}, registry, *this),
               Error);
  EXPECT_EQ(exit_code_of(std::get<Comparison>(resume_any(path("ab/b"), {}, registry, *this))),
            exit_code::kRegression);
}

TEST_F(SweepUnderWay, AReportMayLieBesideTheResultsButNotReplaceThem) {
  sweep(100, "out");
  EXPECT_NO_THROW(check_report_files({path("out/report.md")}, {path("out")}));
  EXPECT_THROW(check_report_files({path("out/sweep.json")}, {path("out")}), Error);
  EXPECT_THROW(check_report_files_for_resume({path("out/sweep.json")}, path("out")), Error);
}

}  // namespace
}  // namespace runbench::test
