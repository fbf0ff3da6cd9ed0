// Crosses every bundled parser and every way of reading a run with planted faults, under default
// settings. A new parser joins by adding a row to `log_formats`.
#include <array>
#include <cmath>
#include <set>

#include "log_formats.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

constexpr int kPass = 0;
constexpr int kRegression = 1;
constexpr int kFailure = 3;

struct Fault {
  const char* name;
  int exit_code;
  void (*plant)(Step&) = [](Step&) {};
  /// If set, the log stops halfway and ends with this. The job still exits with 0.
  const char* early_ending = nullptr;
  bool LogFormat::*needs = nullptr;
};

bool is_late(const Step& step) { return step.number > kPlannedSteps * 2 / 3; }

// The faults in memory and loss touch only the last third, so a median would hide them.
const std::array kFaults{
    Fault{"healthy", kPass},
    Fault{"healthy, with timing noise", kPass,
          [](Step& step) { step.seconds *= step.number % 2 == 0 ? 1.01 : 0.99; }},
    Fault{"uniformly slower", kRegression, [](Step& step) { step.seconds *= 1.1; }},
    Fault{"periodically slower", kRegression,
          [](Step& step) { step.seconds *= step.number % 5 == 3 ? 3 : 1; }},
    Fault{"more memory", kRegression,
          [](Step& step) { step.memory_gib *= is_late(step) ? 1.5 : 1; }, nullptr,
          &LogFormat::logs_memory},
    Fault{"higher loss", kRegression, [](Step& step) { step.loss *= is_late(step) ? 1.5 : 1; },
          nullptr, &LogFormat::logs_loss},
    Fault{"NaN", kFailure, [](Step& step) { step.loss *= is_late(step) ? NAN : 1; }, nullptr,
          &LogFormat::logs_loss},
    Fault{"zero loss at the end", kFailure, [](Step& step) { step.loss *= is_late(step) ? 0 : 1; },
          nullptr, &LogFormat::logs_loss},
    Fault{"zero loss throughout", kFailure, [](Step& step) { step.loss = 0; }, nullptr,
          &LogFormat::logs_loss},
    Fault{.name = "crash",
          .exit_code = kFailure,
          .early_ending = "Traceback (most recent call last):\n  File \"train.py\", line 9, in "
                          "<module>\n    next(batches)\nStopIteration\n"},
    Fault{.name = "cut short", .exit_code = kFailure, .early_ending = ""},
};

std::string log_with(const Fault& fault, const LogFormat& format) {
  const int steps = fault.early_ending != nullptr ? kPlannedSteps / 2 : kPlannedSteps;
  Training training;
  for (int number = 1; number <= steps; ++number) {
    Step step{.number = number, .seconds = 1.25, .loss = 2 + 4.0 / number, .memory_gib = 20};
    fault.plant(step);
    step.elapsed = step.seconds + (training.empty() ? 0 : training.back().elapsed);
    training.push_back(step);
  }
  if (format.file != nullptr) return format.file(training, fault.early_ending == nullptr);
  std::string log = format.opening();
  for (const Step& step : training) log += format.record(step);
  return log + (fault.early_ending != nullptr ? fault.early_ending : format.closing(training));
}

class FaultMatrix : public Workspace, public ::testing::WithParamInterface<std::size_t> {
 protected:
  static const LogFormat& format() { return log_formats().at(GetParam()); }

  /// The arguments of a job that prints the log named by $LOG, or writes it as a tracker would.
  static Words job(const Words& flags) {
    const Words& options = format().options;
    return Words{"--plugin", "command", "--out", "out"} +
           (options.empty() ? Words{"--parser", format().plugin} : options) + flags +
           (format().file == nullptr
                ? Words{"--", "sh", "-c", "cat $LOG"}
                : Words{"--log-files", "file", "--", "sh", "-c", "cp $LOG {run_dir}/file"});
  }

  static Words reading() {
    return format().options.empty() ? Words() : Words{"--plugin", "command"} + format().options;
  }

  void SetUp() override { write("base.log", log_with(kFaults.front(), format())); }

  void prepare(const Words& arguments) {
    const Finished finished = runbench(arguments);
    ASSERT_EQ(finished.code, 0) << finished.out << finished.err;
  }

  /// Runs the command once for each fault, with that fault in new.log.
  void expect_verdicts(const Words& arguments) {
    for (const Fault& fault : kFaults) {
      if (fault.needs != nullptr && !(format().*fault.needs)) continue;
      write("new.log", log_with(fault, format()));
      const Finished finished = runbench(arguments);
      EXPECT_EQ(finished.code, fault.exit_code) << fault.name << '\n'
                                                << finished.out << finished.err;
    }
  }
};

TEST_P(FaultMatrix, Launched) {
  prepare(Words{"run"} + job({"--env", "LOG=base.log"}));
  fs::rename(path("out"), path("base"));
  expect_verdicts(Words{"run"} + job({"--env", "LOG=new.log", "--baseline", "base"}));
}

TEST_P(FaultMatrix, BareLog) {
  expect_verdicts(Words{"compare", "base.log", "new.log"} + reading());
}

TEST_P(FaultMatrix, SavedBaseline) {
  prepare(Words{"baseline", "base.log", "-o", "base.json"} + reading());
  expect_verdicts(Words{"compare", "base.json", "new.log"} + reading());
}

TEST_P(FaultMatrix, Ab) {
  expect_verdicts(Words{"ab"} + job({"--a", "env.LOG=base.log", "--b", "env.LOG=new.log"}));
}

INSTANTIATE_TEST_SUITE_P(EveryParser, FaultMatrix,
                         ::testing::Range(std::size_t{0}, log_formats().size()),
                         [](const auto& row) {
                           const LogFormat& format = log_formats().at(row.param);
                           return format.name.empty() ? format.plugin : format.name;
                         });

using FaultMatrixRows = Workspace;

TEST_F(FaultMatrixRows, CoverEveryBundledParser) {
  std::set<std::string> rows;
  for (const LogFormat& format : log_formats()) rows.insert(format.plugin);
  const Value listing = json_of({"plugins"});
  Words parsers;
  for (const Value& plugin : listing["plugins"].list()) {
    if (plugin["parser"].boolean()) parsers.push_back(plugin["name"].text());
  }
  EXPECT_THAT(rows, ::testing::UnorderedElementsAreArray(parsers));
}

}  // namespace
}  // namespace runbench::test
