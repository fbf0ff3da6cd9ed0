// Logs of a transformers Trainer without its progress bar, which goes to the standard error.
#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <numbers>

#include "plugins/log_figures.hpp"

namespace runbench::test {
namespace {

double cosine_decay(double share) { return (1 + std::cos(std::numbers::pi * share)) / 2; }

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
  for (const TrainerRun& night : {TrainerRun{100, 1.001}, TrainerRun{200, 1}}) {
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

TEST_F(PlannedRates, AreCorrectedByTheDecayOfTheLearningRate) {
  const auto linear = [](double share) { return 1 - share; };
  const struct {
    const char* why;
    TrainerRun run;
    double throughput;
  } rows[] = {
      {"it stopped halfway", {.steps = 100, .schedule = linear}, 8},
      {"it stopped between two records", {.steps = 105, .schedule = linear}, 8},
      {"it stopped after a warm-up",
       {.steps = 120, .schedule = [](double x) { return std::min(x / 0.12, (1 - x) / 0.88); }},
       8},
      {"it reached its end", {.schedule = linear}, 8},
      {"its decay ends at a tenth", {.schedule = [](double x) { return 1 - 0.9 * x; }}, 8},
      {"its decay ends at 30%", {.schedule = [](double x) { return 1 - 0.7 * x; }}, 8},
      {"it stopped halfway down a cosine", {.steps = 100}, 8},
      {"it stopped early on a cosine", {.steps = 60, .logging_steps = 5}, 8},
      {"it stopped on a cosine after a warm-up",
       {.steps = 130,
        .schedule = [](double x) { return x < 0.1 ? x / 0.1 : cosine_decay((x - 0.1) / 0.9); }},
       8},
      {"its cosine reached its end", {}, 8},
      {"its cosine ends at half",
       {.schedule = [](double x) { return (1 + cosine_decay(x)) / 2; }},
       8},
      {"its decay is exponential", {.schedule = [](double x) { return std::exp(-x); }}, 8},
      {"its rate is constant", {.schedule = [](double) { return 1; }}, 8},
      {"its decay is not linear", {.schedule = [](double x) { return 1 / (1 + x); }}, 8},
  };
  for (const auto& row : rows)
    EXPECT_NEAR(figure(parse_log(row.run.log()), "throughput").number(), row.throughput, 0.05)
        << row.why;
}

TEST_F(PlannedRates, SayWhatTheyAssumeIfTheLogDoesNotShowIt) {
  const auto warnings = [&](const TrainerRun& run) {
    std::string all;
    const Value parsed = parse_log(run.log());
    for (const Value& warning : parsed["warnings"].list()) all += warning.text();
    return all;
  };
  EXPECT_EQ(warnings({}), "");
  EXPECT_THAT(warnings({.steps = 100}), HasSubstr("if the learning rate was planned to fall to 0"));
  EXPECT_THAT(warnings({.schedule = [](double) { return 1; }}),
              HasSubstr("all of its planned steps"));
}

}  // namespace
}  // namespace runbench::test
