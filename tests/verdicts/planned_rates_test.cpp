// Logs of a transformers Trainer without its progress bar, which goes to the standard error.
#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <numbers>

#include "plugins/log_figures.hpp"

namespace runbench::test {
namespace {

double cosine_decay(double share) { return (1 + std::cos(std::numbers::pi * share)) / 2; }

double constant_rate(double /*share*/) { return 1; }

struct TrainerRun {
  int steps = 200;
  double seconds_per_step = 1;
  int planned = 200;
  int steps_per_epoch = 100;
  int logging_steps = 10;
  /// Gives the learning rate after that share of the planned steps.
  std::function<double(double)> schedule = cosine_decay;

  std::string log() const {
    const auto epoch = [&](int step) { return static_cast<double>(step) / steps_per_epoch; };
    std::string text;
    for (int step = logging_steps; step <= steps; step += logging_steps) {
      text +=
          fmt::format("{{'loss': 2.5, 'grad_norm': {}, 'learning_rate': {:.4g}, 'epoch': {}}}\n",
                      step, 5e-5 * schedule((step - 1.0) / planned), epoch(step));
    }
    const double seconds = steps * seconds_per_step;
    return text + fmt::format(
                      "{{'train_runtime': {}, 'train_samples_per_second': {:.3f}, "
                      "'train_steps_per_second': {:.3f}, 'train_loss': 2.5, 'epoch': {}}}\n",
                      seconds, 8 * planned / seconds, planned / seconds, epoch(steps));
  }
};

using PlannedRates = Workspace;

TEST_F(PlannedRates, AreComparedByTheWorkThatWasDone) {
  const struct {
    const char* why;
    TrainerRun base, candidate;
    int exit_code;
    const char* verdict;
  } rows[] = {
      {"slower steps, and half of them", {}, {100, 1.8}, 1, "worse"},
      {"the same steps, and half of them", {}, {100}, 0, "same"},
      {"faster steps, and half of them", {}, {100, 0.5}, 0, "better"},
      {"the base stopped early", {100}, {}, 0, "same"},
      {"the base stopped early, and the new side is slower", {100}, {200, 1.1}, 1, "worse"},
      {"both stopped early", {150}, {60}, 0, "same"},
      {"fewer steps were planned", {}, {100, 1, 100}, 0, "same"},
      {"the same steps on more data", {}, {.steps_per_epoch = 400}, 0, "same"},
      {"slower steps on less data", {}, {200, 2, 200, 50}, 1, "worse"},
      {"the same steps on a little more data", {}, {.steps_per_epoch = 103}, 0, "same"},
      {"a record for each epoch, on more data",
       {.steps_per_epoch = 20, .logging_steps = 20},
       {.steps_per_epoch = 60, .logging_steps = 60},
       0,
       "same"},
      {"no record tells a stop from more data",
       {.logging_steps = 500},
       {.steps = 100, .seconds_per_step = 1.8, .logging_steps = 500},
       3,
       "unchecked"},
      {"both stopped early, and the new side is slower", {150}, {60, 1.5}, 1, "worse"},
      {"both stopped early, with other plans", {100}, {100, 1, 400}, 3, "unchecked"},
      {"a low rate is rounded down", {200, 551}, {200, 552}, 0, "same"},
      {"rounding hides a slowdown", {200, 520}, {200, 550}, 1, "worse"},
  };
  for (const auto& row : rows) {
    write("base.log", row.base.log());
    write("new.log", row.candidate.log());
    write("base.json", runbench({"baseline", "base.log"}).out);
    for (const char* base : {"base.log", "base.json"}) {
      SCOPED_TRACE(fmt::format("{}, against {}", row.why, base));
      const Value judged = json_of({"compare", base, "new.log"}, row.exit_code);
      EXPECT_EQ(judged["cases"].list().at(0)["metrics"]["throughput"]["verdict"], row.verdict);
    }
  }
}

TEST_F(PlannedRates, AreComparedByTheWorkThatWasDoneOnEachNight) {
  const struct {
    const char* why;
    std::vector<TrainerRun> nights;
    TrainerRun tonight;
    bool passes;
  } rows[] = {
      {"slower steps, and half of them", {{}, {}}, {100, 1.8}, false},
      {"the same a night later", {{}, {}, {100, 1.8}}, {100, 1.8}, false},
      {"the same steps, and half of them", {{}, {}}, {100}, true},
      {"each night stopped elsewhere", {{60}, {150}, {100}, {60}}, {}, true},
      {"the same, and tonight is slower", {{60}, {150}, {100}, {60}}, {50, 1.5}, false},
  };
  int count = 0;
  for (const auto& row : rows) {
    const std::string history = fmt::format("{}.db", ++count);
    for (const TrainerRun& night : row.nights) {
      TrainerRun run = night;
      run.seconds_per_step += 1e-5 * ++count;  // A history takes equal results only once.
      write("night.log", run.log());
      ASSERT_EQ(runbench({"history", "add", "night.log", "--db", history}).code, 0);
    }
    write("night.log", row.tonight.log());
    const Finished judged = runbench({"compare", "--history", history, "night.log"});
    EXPECT_THAT(judged.code, testing::AnyOfArray(row.passes ? std::vector{0} : std::vector{1, 4}))
        << row.why << judged.out << judged.err;
  }
}

TEST_F(PlannedRates, AreShownInAHistoryByTheWorkThatWasDone) {
  for (const TrainerRun& night :
       {TrainerRun{100, 1.001, 200, 100, 10, constant_rate}, TrainerRun{200, 1}}) {
    write("night.log", night.log());
    ASSERT_EQ(runbench({"history", "add", "night.log", "--db", "nights.db"}).code, 0);
  }
  const Value shown = runbench({"history", "show", "--db", "nights.db", "--format", "json"}).json();
  const Value& values = shown["cases"].list().at(0)["trends"].list().at(0)["values"];
  EXPECT_NEAR(values.list().at(0).number() / values.list().at(1).number(), 1, 0.002);
}

TEST_F(PlannedRates, AreReducedToTheStepsThatTheProbeCounted) {
  for (const int steps : {100, 200}) {
    write("log", TrainerRun{steps}.log());
    write("records", fmt::format("{{\"runbench_probe\": 1, \"rank\": 0}}\n"
                                 "{{\"counted_steps\": {}}}\n{{\"end\": true}}\n",
                                 steps));
    const Value results = json_of({"run", "--parser", "transformers", "--", "sh", "-c",
                                   "mkdir -p $RUNBENCH_PROBE_DIRECTORY; cat log; cp records "
                                   "$RUNBENCH_PROBE_DIRECTORY/0.jsonl"});
    const Value& result = results["cases"].list().at(0);
    EXPECT_NEAR(figure(result, "throughput").number(), 8, 1e-9) << steps;
    EXPECT_NEAR(figure(result, "step_time").number(), 1000, 1e-9) << steps;
  }
}

TEST_F(PlannedRates, AreWithheldAfterASignOfAStopAndNeverGuessed) {
  const auto linear = [](double share) { return 1 - share; };
  const struct {
    const char* why;
    TrainerRun run;
    Value throughput;
  } rows[] = {
      {"it stopped halfway", {.steps = 100, .schedule = linear}, {}},
      {"it stopped between two records", {.steps = 105, .schedule = linear}, {}},
      {"it stopped after a warm-up",
       {.steps = 100, .schedule = [](double x) { return std::min(x / 0.12, (1 - x) / 0.88); }},
       {}},
      {"a line that ends at half looks the same",
       {.schedule = [](double x) { return 1 - x / 2; }},
       {}},
      {"it stopped halfway down a cosine", {.steps = 100}, {}},
      {"it stopped late on a cosine", {.steps = 160, .logging_steps = 4}, {}},
      {"no whole interval fits its plan", {.steps = 130, .schedule = constant_rate}, {}},
      {"no whole epoch fits its plan",
       {.steps = 150, .steps_per_epoch = 50, .logging_steps = 500},
       {}},
      {"it reached its end", {.schedule = linear}, 8},
      {"its last record came earlier", {.logging_steps = 30, .schedule = linear}, 8},
      {"every step has a record",
       {.logging_steps = 1, .schedule = [](double x) { return 1 - x / 2; }},
       8},
      {"its cosine reached its end", {}, 8},
      {"its cosine ends at half",
       {.schedule = [](double x) { return (1 + cosine_decay(x)) / 2; }},
       8},
      {"its cosine ends at a tenth",
       {.schedule = [](double x) { return 0.1 + 0.9 * cosine_decay(x); }},
       8},
      {"its decay is exponential", {.schedule = [](double x) { return std::exp(-x); }}, 8},
      {"its rate is constant", {.schedule = constant_rate}, 8},
      {"it ends within an epoch", {.steps_per_epoch = 77, .schedule = constant_rate}, 8},
      {"its decay is not linear", {.schedule = [](double x) { return 1 / (1 + x); }}, 8},
  };
  for (const auto& row : rows) {
    const Value run = parse_log(row.run.log());
    EXPECT_EQ(run["status"], "ok") << row.why;
    EXPECT_EQ(figure(run, "throughput"), row.throughput) << row.why;
    for (const char* name : {"step_time", "train_samples_per_second"})
      EXPECT_EQ(figure(run, name).is_null(), row.throughput.is_null()) << row.why;
  }
}

TEST_F(PlannedRates, AreWithheldIfAConstantRateEndsAtAnEvaluationThatDidNotImprove) {
  const std::string log = TrainerRun{.steps = 100, .schedule = constant_rate}.log();
  const auto throughput_after = [&](double loss) {
    std::string text = log;
    text.insert(text.find("{'train_runtime'"),
                fmt::format("{{'eval_loss': {}, 'epoch': 1.0}}\n", loss));
    return figure(parse_log("{'eval_loss': 2.0, 'epoch': 0}\n" + text), "throughput");
  };
  EXPECT_TRUE(throughput_after(2.1).is_null());
  EXPECT_FALSE(throughput_after(1.9).is_null());
}

TEST_F(PlannedRates, OfUnequalSharesAreNeitherRankedNorJudged) {
  const struct {
    const char* why;
    TrainerRun other;
    bool is_withheld;
    int exit_code;
  } rows[] = {
      {"half of the same plan", {.steps = 100, .schedule = constant_rate}, true, 0},
      {"half of a larger plan", {.planned = 400, .schedule = constant_rate}, true, 3},
      {"all of a larger plan", {.steps = 400, .planned = 400, .schedule = constant_rate}, false, 0},
      {"the same plan on more data", {.steps_per_epoch = 200, .schedule = constant_rate}, false, 0},
  };
  write("full.log", TrainerRun{.schedule = constant_rate}.log());
  ASSERT_EQ(runbench({"baseline", "full.log", "-o", "baseline.json"}).code, 0);
  for (const auto& row : rows) {
    write("other.log", row.other.log());
    const Value cases = json_of({"parse", "full.log", "other.log"})["cases"];
    EXPECT_EQ(figure(cases.list().at(0), "throughput"), 8) << row.why;
    EXPECT_EQ(figure(cases.list().at(1), "throughput"), row.is_withheld ? Value() : Value(8))
        << row.why;
    for (const char* base : {"full.log", "baseline.json"}) {
      const Value judged = json_of({"compare", base, "other.log"}, row.exit_code);
      EXPECT_NE(judged["cases"].list().at(0)["metrics"]["throughput"]["verdict"], "better")
          << row.why << " against " << base;
    }
  }
}

TEST_F(PlannedRates, AreReducedToTheStepsInATrackersFile) {
  write("log", TrainerRun{100}.log());
  write("state", R"({"global_step": 100, "max_steps": 200, "log_history": [{"loss": 3, "step": 50},
      {"loss": 2.5, "step": 100}, {"train_runtime": 100, "train_loss": 2.75, "step": 100}]})");
  const Value results = json_of(
      {"run", "--no-probe", "--", "sh", "-c", "cat log; cp state {run_dir}/trainer_state.json"});
  EXPECT_EQ(figure(results["cases"].list().at(0), "throughput"), 8);
}

TEST_F(PlannedRates, AreNotConfirmedByABarThatIsFarFromFull) {
  // The bar's whole seconds cannot show that so short a run has stopped.
  const std::string bar =
      " 1%|# | 1/200 [00:00<00:01, 99.0it/s]\r50%|# | 100/200 [00:00<00:01, 99.0it/s]\n";
  EXPECT_TRUE(figure(parse_log(bar + TrainerRun{100, 0.008}.log()), "throughput").is_null());
  EXPECT_EQ(figure(parse_log(bar + TrainerRun{200, 0.008}.log()), "throughput"), 1000);
}

TEST_F(PlannedRates, SayWhatTheyAssumeIfTheLogDoesNotShowIt) {
  const auto warnings = [&](const TrainerRun& run) {
    std::string all;
    const Value parsed = parse_log(run.log());
    for (const Value& warning : parsed["warnings"].list()) all += warning.text();
    return all;
  };
  EXPECT_EQ(warnings({}), "");
  EXPECT_THAT(warnings({.steps = 100}), HasSubstr("its learning rate was still falling"));
  EXPECT_THAT(warnings({.schedule = constant_rate}), HasSubstr("all of its planned steps"));
}

}  // namespace
}  // namespace runbench::test
