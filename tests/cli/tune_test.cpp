#include <csignal>

#include "cli/shell_jobs.hpp"

namespace runbench::test {
namespace {

class Tune : public ShellJobs {
 protected:
  /// A job that fits up to $2, and is fastest at 75. It notes each call.
  Words tune(const std::string& range, const std::string& limit, const Words& flags = {},
             const std::string& first = "") const {
    Words words = job("echo $1 >> calls\n" + first + R"(
[ $1 -le $2 ] || { echo CUDA out of memory; exit 1; }
echo tps: $((100000 - ($1 - 75) * ($1 - 75))))",
                      Words{"--max", "batch=" + range} + flags, {"{batch}", limit});
    words.front() = "tune";
    return words;
  }

  static Value tuned(const Value& tuning, std::size_t index = 0) {
    return tuning["cases"].list().at(index);
  }

  /// Runs the command that a tuning ends with.
  Finished follow(const Value& tuning) {
    const std::string program = build_path("bin/runbench");
    return execute({"sh", "-c",
                    "runbench() { " + program + " \"$@\"; }; " + tuning["next"]["command"].text()});
  }
};

TEST_F(Tune, WritesMarkdownAndHtml) {
  runbench(tune("1..4", "3", {"-o", "t.md", "--report", "html=t.html"}));
  const auto conclusion = HasSubstr("The largest batch that passed is 3;");
  EXPECT_THAT(read("t.md"), AllOf(::testing::StartsWith("### "), conclusion));
  EXPECT_THAT(read("t.html"), AllOf(::testing::StartsWith("<!DOCTYPE"), conclusion));
}

TEST_F(Tune, FindsTheLimitOfEachCaseAndTheFastestValue) {
  const Finished finished =
      runbench(tune("1..300", "{fits}", {"--matrix", "fits=100,217", "--report", "json=t.json"}));
  EXPECT_EQ(finished.code, 0) << finished.err;
  EXPECT_THAT(finished.out, HasSubstr("The largest batch that passed is 100; 101 ran out of "
                                      "memory. The fastest value tried is 75."));
  EXPECT_TRUE(fits_schema("tuning", read("t.json")));
  const Value tuning = read_json("t.json");
  EXPECT_THAT(column(tuning["cases"], "largest"), ElementsAre("100", "217"));
  EXPECT_THAT(column(tuning["cases"], "limit"), ElementsAre("memory", "memory"));
  EXPECT_LE(lines("calls").size(), 18);
  EXPECT_EQ(json_of({"report", "out"}, 3)["cases"].list().size(), lines("calls").size());

  fs::remove(path("calls"));
  EXPECT_EQ(follow(tuning).code, 0);
  EXPECT_THAT(lines("calls"), AllOf(Contains("75").Times(5), Contains("100").Times(5)));
}

TEST_F(Tune, FindsTheDemoTrainersExactLimit) {
  const Words trainer{build_path("bin/runbench-demo-trainer"), "--steps=1", "--width=32",
                      "--memory-budget=4"};
  const Value found =
      tuned(json_of(Words{"tune", "--plugin", "command", "--metric", "throughput=(\\S+) samples/s",
                          "--max", "batch=1..65536", "--"} +
                    trainer + Words{"--batch={batch}"}));
  EXPECT_EQ(found["limit"], "memory");
  EXPECT_LE(found["probes"].list().size(), 17);
  const std::int64_t largest = found["largest"].integer();
  EXPECT_EQ(execute(trainer + Words{"--batch=" + std::to_string(largest)}).code, 0);
  EXPECT_THAT(execute(trainer + Words{"--batch=" + std::to_string(largest + 1)}).err,
              HasSubstr("bad_alloc"));
}

TEST_F(Tune, SaysWhenTheRangeIsTooNarrow) {
  const Value above = json_of(tune("1..40", "100", {"--step", "8"}));
  EXPECT_EQ(tuned(above)["limit"], "range");
  EXPECT_THAT(follow(above).out, HasSubstr("passed is 96; 104 ran out"));

  const Value below = json_of(tune("64..128", "20"), 3);
  EXPECT_TRUE(tuned(below)["largest"].is_null());
  EXPECT_THAT(follow(below).out, HasSubstr("passed is 20;"));
}

TEST_F(Tune, AnotherFailureIsNotTakenForTheLimit) {
  const std::string breaks = "[ $1 -lt 50 ] || { echo bad shape; exit 7; }";
  const Value tuning = json_of(tune("1..300", "100", {}, breaks), 3);
  EXPECT_EQ(tuned(tuning)["limit"], "failure");
  EXPECT_EQ(tuned(tuning)["largest"], 49);
  EXPECT_EQ(follow(tuning).code, 7);

  const Finished stopped = runbench(tune("1..300", "100", {"--fail-fast"}, breaks));
  EXPECT_THAT(stopped.out, AllOf(HasSubstr("150 failed, but not for lack of memory"),
                                 HasSubstr("did not finish"), HasSubstr("bad shape")));
  EXPECT_EQ(runbench(tune("1..300", "100", {"--fail-fast"})).code, 0) << "memory is no failure";
}

TEST_F(Tune, AValueMustFitInEveryRepeat) {
  const std::string flaky = "[ $1 -gt 90 ] && [ $(grep -cx $1 calls) = 2 ] && set -- $1 0";
  EXPECT_EQ(tuned(json_of(tune("1..128", "100", {"--repeat", "2"}, flaky)))["largest"], 90);
}

TEST_F(Tune, SetsUpOnceAndGoesOnAfterAnInterruption) {
  const Words words =
      tune("1..300", "100", {"--setup", "sh -c 'echo x >> setups'", "--format", "json"},
           "[ $1 != 112 ] || [ -e waited ] || { touch waited; exec sleep 600; }");
  Running first = start_runbench(words);
  ASSERT_TRUE(eventually([&] { return fs::exists(path("waited")); }));
  first.signal(SIGINT);
  const Finished interrupted = first.wait();
  EXPECT_EQ(interrupted.code, 130);
  EXPECT_EQ(tuned(interrupted.json())["limit"], "unfinished");

  EXPECT_THAT(follow(interrupted.json()).out, HasSubstr("passed is 100;"));
  EXPECT_THAT(lines("calls"),
              AllOf(Contains("150").Times(1), Contains("75").Times(1), Contains("112").Times(2)));
  EXPECT_EQ(lines("setups").size(), 1);

  EXPECT_EQ(tuned(json_of(tune("1..300", "60", {"--reuse"})))["largest"], 60)
      << "the command changed";
}

TEST_F(Tune, AFailedSetUpStartsNothing) {
  EXPECT_FALSE(json_of(tune("1..300", "100", {"--setup", "false"}), 3)["setup_failure"].is_null());
  EXPECT_THAT(lines("calls"), IsEmpty());
}

TEST_F(Tune, ADryRunShowsBothEnds) {
  EXPECT_THAT(column(json_of(tune("1..300", "100", {"--dry-run", "--step", "8"}))["cases"], "id"),
              ElementsAre("batch=8", "batch=296"));
  EXPECT_FALSE(fs::exists(path("out")));
}

TEST_F(Tune, RefusesABadRangeBeforeAnyRun) {
  const std::vector<std::pair<Words, std::string>> rows{
      {tune("9..1", "1"), "is empty"},
      {tune("64", "1"), "expected a range"},
      {tune("1..many", "1"), "whole number"},
      {tune("-4..4", "1"), "must lie within"},
      {tune("1..7", "1", {"--step", "8"}), "no multiple of 8"},
      {tune("1..7", "1", {"--step", "0"}), "1 or more"},
      {tune("1..7", "1", {"--max", "other=1..2"}), "one --max"},
      {tune("1..7", "1", {"--format", "csv"}), "no format 'csv'"},
      {{"tune", "--plugin", "command", "--max", "size=1..7", "--", "true"},
       "does not change what the job runs"},
  };
  for (const auto& [words, message] : rows) EXPECT_THAT(refusal(words), HasSubstr(message));
  EXPECT_FALSE(fs::exists(path("out")));
}

}  // namespace
}  // namespace runbench::test
