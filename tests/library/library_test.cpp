// The library as a program that links it sees it.
#include "runbench/plugin/plugin.hpp"
#include "runbench/runbench.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

/// Hands a value from one command to the next, through a helper file in the run's directory.
class SquareLauncher final : public Launcher {
 public:
  Plan plan(const Case& point, const Context& /*context*/) override {
    const Word script = Word::run_dir() + "/square.sh";
    const Word answer = Word::run_dir() + "/answer";
    return {
        .commands = {{.name = "prepare", .argv = {script, point.options["side"].text(), answer}},
                     {.argv = {"cat", answer}}},
        .files = {{"square.sh",
                   "#!/bin/sh\n[ \"$1\" != 13 ] || { echo unlucky; exit 5; }\necho area: $(($1 * "
                   "$1)) > \"$2\"\n"}}};
  }
};

class AreaParser final : public LogParser {
 public:
  void parse(std::string_view line, Samples& out) override {
    if (const auto area = scan::field(line, "area:")) out.add("area", *area);
  }
};

class TotalReporter final : public Reporter {
 public:
  std::string format() const override { return "total"; }
  std::string report(const Results& results) override {
    double total = 0;
    for (const CaseResult& result : results.cases)
      total += value_of(result.metrics, "area").value_or(0);
    return Value(total).text();
  }
};

class Library : public Workspace, public Observer {
 protected:
  Library() {
    registry.add(make_plugin<SquareLauncher, AreaParser, TotalReporter>(
        {.name = "square",
         .options = {{.name = "side", .type = OptionType::integer, .axis = true}},
         .metrics = {{.name = "area", .required = true}}}));
  }

  Suite sides(const Value::List& values) const {
    return Suite(Value::Map{{"plugin", "square"},
                            {"options", Value::Map{{"side", values}}},
                            {"telemetry", false},
                            {"out", path("out").string()}});
  }

  void run_finished(const RunLabel& run, const RunResult& /*result*/) override {
    finished.push_back(run.case_id);
    if (run.case_id == stop_after) stop.request_stop();
  }

  Registry registry;
  Words finished;
  std::string stop_after;
  std::stop_source stop;
};

TEST_F(Library, InAbACaseStartsFromTheFilesOfTheCaseThatItFollows) {
  // Each case adds its number to a file and prints the file. The third follows the first.
  struct Stages final : Launcher {
    Plan plan(const Case& point, const Context& /*context*/) override {
      const std::string stage = point.options["stage"].text();
      const Word script = "printf $0 >>done; echo area: $(cat done)";
      Plan plan{.commands = {{.argv = {"sh", "-c", script, stage}}}};
      if (stage == "3") plan.follows = Value::Map{{"stage", 1}};
      return plan;
    }
  };
  registry.add(make_plugin<Stages, AreaParser>(
      {.name = "stages",
       .options = {{.name = "stage", .type = OptionType::integer, .axis = true}},
       .metrics = {{.name = "area", .required = true}}}));
  ASSERT_EQ(execute({"sh", "-c",
                     "git init -q repo && git -C repo -c user.name=test "
                     "-c user.email=test@example.invalid commit -q --allow-empty -m Start"})
                .code,
            0);
  const Suite suite(Value::Map{{"plugin", "stages"},
                               {"options", Value::Map{{"stage", Value::List{1, 2, 3}}}},
                               {"cwd", path("repo").string()},
                               {"telemetry", false},
                               {"repeat", 3},
                               {"out", path("out").string()}});
  const Comparison compared = ab(suite, {.a = {"HEAD"}, .b = {"HEAD"}}, registry, *this);
  std::vector<double> areas;
  for (const CaseResult& result : compared.candidate->cases)
    areas.push_back(value_of(result.metrics, "area").value_or(0));
  EXPECT_THAT(areas, ElementsAre(1, 2, 13));
}

TEST_F(Library, RunsAProgramsOwnLauncherParserAndReporter) {
  const Results results = run(sides({2, 3}), registry, *this);
  EXPECT_TRUE(results.ok());
  EXPECT_THAT(finished, ElementsAre("side=2", "side=3"));
  EXPECT_EQ(find_reporter("total", registry)->report(results), "13");
  EXPECT_EQ(execute({path("out/runs/side=3/1/command.sh")}).out, "area: 9\n");
}

TEST_F(Library, BlamesTheCommandThatFailed) {
  const Results results = run(sides({13}), registry, *this);
  const Failure failure = results.cases.at(0).runs.at(0).failure.value();
  EXPECT_EQ(failure.file, "runs/side=13/1/prepare.log");
  EXPECT_THAT(failure.message, HasSubstr("code 5; its last line: unlucky"));
}

TEST_F(Library, StopsOnRequestAndResumes) {
  stop_after = "side=2";
  EXPECT_EQ(run(sides({2, 3}), registry, *this, stop.get_token()).cases.at(1).status,
            Status::pending);
  EXPECT_TRUE(resume(path("out"), {}, registry, *this).ok());
  EXPECT_THAT(finished, ElementsAre("side=2", "side=3"));
}

TEST_F(Library, ThrowsForAMistakeAndWritesNothing) {
  EXPECT_THROW(run(sides({"wide"}), registry, *this), Error);
  EXPECT_FALSE(fs::exists(path("out")));
}

TEST_F(Library, FindsTheBundledPluginsBesideItself) {
  EXPECT_TRUE(registry.load("command").launcher);
}

}  // namespace
}  // namespace runbench::test
