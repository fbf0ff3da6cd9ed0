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

TEST_F(PlannedRates, AreCorrectedByALinearDecayOfTheLearningRate) {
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
      {"its rate is constant", {.schedule = [](double) { return 1; }}, 8},
      {"its decay is not linear", {.schedule = [](double x) { return 1 / (1 + x); }}, 8},
  };
  for (const auto& row : rows)
    EXPECT_NEAR(figure(parse_log(row.run.log()), "throughput").number(), row.throughput, 0.05)
        << row.why;
}

}  // namespace
}  // namespace runbench::test
