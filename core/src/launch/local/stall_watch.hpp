#pragma once

#include <chrono>
#include <filesystem>
#include <optional>

#include "logs/line_splitter.hpp"
#include "logs/log_file.hpp"
#include "runbench/plugin/parsing/progress_bar.hpp"
#include "store/run_reader.hpp"
#include "suite/config.hpp"

namespace runbench::launch {

/// Tells when a trainer has gone too long without a new step. An advance of a progress bar counts
/// as a step, because a trainer may print nothing else.
class StallWatch {
 public:
  StallWatch(const suite::Policy& policy, store::RunReader& reader, std::filesystem::path log)
      : policy_(policy), reader_(reader), path_(std::move(log)) {}

  /// Returns how often `has_stalled` is worth calling.
  std::chrono::milliseconds interval() const;
  bool has_stalled();

 private:
  using Clock = std::chrono::steady_clock;

  bool has_bar_advanced();
  bool advances(loader::Lines lines);

  const suite::Policy& policy_;
  store::RunReader& reader_;
  std::uint64_t progress_ = 0;
  Clock::time_point since_ = Clock::now();
  std::filesystem::path path_;
  std::optional<logs::LogFile> log_;
  logs::LineSplitter splitter_;
  scan::BarCounter counter_;
  bool shows_training_ = false;  ///< The latest bar is unfinished, and is not for loading data.
};

}  // namespace runbench::launch
