// The logs written here are model-written, in MLPerf's event format.
#include <fmt/format.h>

#include "formats/json.hpp"
#include "plugins/log_figures.hpp"

namespace runbench::test {
namespace {

using MlperfLog = Workspace;

std::string event(int second, const std::string& key, const std::string& value = "null",
                  const std::string& metadata = "") {
  return fmt::format(R"(:::MLLOG {{"time_ms": {}, "key": "{}", "value": {}, "metadata": {{{}}}}})",
                     1'700'000'000'000 + std::int64_t{second} * 1000, key, value, metadata) +
         '\n';
}

std::string evaluation(int second, const std::string& score, double epoch) {
  return event(second, "eval_accuracy", score, fmt::format(R"("epoch_num": {})", epoch));
}

std::string stop(int second, const std::string& status = "success") {
  return event(second, "run_stop", "null", fmt::format(R"("status": "{}")", status));
}

TEST_F(MlperfLog, GivesTimesSamplesAndEachEvaluationOnce) {
  const Value run = parse_log(
      event(0, "submission_benchmark", R"("dlrm")") + event(0, "init_start") +
      event(7, "init_stop") + event(8, "run_start") + " 0: " + evaluation(20, "0.5", 0.5) +
      " 1: " + evaluation(20, "0.5", 0.5) + "[1,0]<stdout>:" + evaluation(30, "0.75", 1) +
      event(30, "tracked_stats", R"({"throughput": 250.5})") + event(31, "train_samples", "4096") +
      stop(32));
  EXPECT_EQ(figure(run, "time_to_train"), 24);
  EXPECT_EQ(figure(run, "init_time"), 7);
  EXPECT_EQ(figure(run, "train_samples"), 4096);
  EXPECT_EQ(figure(run, "throughput"), 250.5);
  EXPECT_THAT(curve(run, "eval_accuracy"), ElementsAre("0.5", "0.75"));
  EXPECT_THAT(curve(run, "eval_progress"), ElementsAre("0.5", "1"));
  EXPECT_EQ(run["facts"]["submission_benchmark"], "dlrm");
}

TEST_F(MlperfLog, ReadsTheValidationLossOfFlux) {
  const auto loss = [](int second, const std::string& value) {
    return event(second, "averaged_validation_loss", value,
                 fmt::format(R"("samples_count": {})", second * 100));
  };
  const std::string begun = event(0, "run_start") + loss(1, "0.75") + loss(1, "0.75");
  const Value run = parse_log(begun + loss(2, "0.5") + stop(3));
  EXPECT_THAT(curve(run, "averaged_validation_loss"), ElementsAre("0.75", "0.5"));
  EXPECT_THAT(curve(run, "eval_progress"), ElementsAre("100", "200"));
  EXPECT_EQ(figure(run, "averaged_validation_loss"), 0.5);
  EXPECT_EQ(ending(parse_log(begun + loss(2, "NaN") + stop(3))), "diverged");
}

TEST_F(MlperfLog, GivesACurveForEachPartOfAScore) {
  const Value run = parse_log(evaluation(1, R"({"BBOX": 0.25, "SEGM": 0.2})", 1) +
                              evaluation(2, R"({"BBOX": 0.5, "SEGM": 0.4})", 2));
  EXPECT_THAT(curve(run, "eval_accuracy_bbox"), ElementsAre("0.25", "0.5"));
  EXPECT_EQ(figure(run, "eval_accuracy_segm"), 0.4);
}

TEST_F(MlperfLog, OnlyARunThatReachedItsTargetHasATime) {
  const std::string begun =
      event(0, "init_start") + event(1, "run_start") + evaluation(5, "0.5", 1);
  struct Row {
    std::string why, log, wanted;
    Value seconds;
  };
  const std::vector<Row> rows{
      {"success", begun + stop(10), "ok", 9},
      {"aborted", begun + stop(10, "aborted"), "exit", {}},
      {"no status", begun + event(10, "run_stop"), "incomplete", {}},
      {"killed within an event", begun + stop(10).substr(0, 60), "incomplete", {}},
      {"no start", stop(10), "no_metrics", {}},
      {"a NaN score", begun + evaluation(6, "NaN", 2) + stop(10, "aborted"), "diverged", {}},
      {"a rank that lags", begun + event(0, "init_start") + event(2, "run_start") + stop(10), "ok",
       9},
      {"a second run", begun + stop(10) + event(20, "run_start") + stop(25), "ok", 5},
      {"one after a failure", begun + stop(10, "aborted") + event(20, "run_start") + stop(25),
       "exit", 5},
      {"a second run that dies", begun + stop(10) + event(20, "init_start"), "no_metrics", {}},
      {"JSON that is no event", begun + ":::MLLOG [1]\n:::MLLOG {}\n" + stop(10), "ok", 9},
  };
  for (const Row& row : rows) {
    const Value run = parse_log(row.log);
    EXPECT_EQ(ending(run), row.wanted) << row.why;
    EXPECT_EQ(figure(run, "time_to_train"), row.seconds) << row.why;
  }
}

TEST_F(MlperfLog, ASlowerRunIsARegression) {
  write("base.log", event(0, "run_start") + stop(100));
  write("new.log", event(0, "run_start") + stop(120));
  EXPECT_EQ(json_of({"compare", "base.log", "new.log"}, 1)["verdict"], "regression");
}

TEST_F(MlperfLog, EveryLogOfTheCorpusGivesItsExpectedFigures) {
  if (!fs::exists(corpus_path("graphcore"))) GTEST_SKIP() << "no corpus";
  int logs = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(corpus_path("graphcore"))) {
    if (entry.path().extension() != ".log") continue;
    const Value expected = formats::read_json(entry.path().string() + ".expected.json");
    const Value& metrics = expected["metrics"];
    if (metrics["eval_accuracy"].is_null()) continue;  // A trainer's own log.
    SCOPED_TRACE(entry.path());
    ++logs;
    const Value run = parse_log(read(entry.path()));
    EXPECT_EQ(parse_log(read(entry.path()), {"--plugin", "mlperf"}), run);

    EXPECT_EQ(run["status"] == "ok", metrics["status"] == "success");
    EXPECT_EQ(run["steps"], expected["steps"]);
    EXPECT_EQ(curve(run, "eval_accuracy"), numerals(metrics["eval_accuracy"]));
    EXPECT_EQ(figure(run, "time_to_train"), metrics["run_start to run_stop seconds"]);
    for (const char* name : {"train_samples", "global_batch_size"})
      EXPECT_EQ(figure(run, name), metrics[name]) << name;
  }
  EXPECT_GT(logs, 0);
}

TEST_F(MlperfLog, ChecksTheTrackedStatistics) {
  const auto failure_of = [&](const Words& values) {
    std::string log;
    for (const std::string& value : values)
      log += R"(:::MLLOG {"time_ms": 1, "key": "tracked_stats", "value": {)" + value + "}}\n";
    return parse_log(log)["failure"]["kind"];
  };
  EXPECT_TRUE(failure_of({R"("throughput": "1.2k", "train_loss": 2)"}).is_null());
  EXPECT_EQ(failure_of({R"("train_loss": 2)", R"("train_loss": 0)"}), "diverged");
  EXPECT_EQ(failure_of({R"("throughput": 9)", R"("throughput": "?!")", R"("throughput": "?!")"}),
            "no_metrics");
}

}  // namespace
}  // namespace runbench::test
