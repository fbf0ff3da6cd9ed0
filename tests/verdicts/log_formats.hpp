// A made-up training run, and how each bundled parser's trainer would log it.
#pragma once

#include <string>
#include <vector>

namespace runbench::test {

struct Step {
  int number = 0;
  double seconds = 0;  ///< How long it took.
  double elapsed = 0;  ///< From the start of training to its end.
  double loss = 0;
  double memory_gib = 0;
};

using Training = std::vector<Step>;

inline constexpr int kPlannedSteps = 40;

/// A row of the fault matrix.
struct LogFormat {
  std::string plugin;
  std::string (*opening)();
  std::string (*record)(const Step&);
  std::string (*closing)(const Training&);
  bool logs_memory = true;
  bool logs_loss = true;
  /// The options of the `command` plugin that read it. If empty, it is detected, or borrowed.
  std::vector<std::string> options;
  /// A tracker's format has a name, and writes a whole file in place of the three parts of a log.
  std::string name;
  std::string (*file)(const Training&, bool is_finished) = nullptr;
};

const std::vector<LogFormat>& log_formats();

}  // namespace runbench::test
