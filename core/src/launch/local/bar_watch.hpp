#pragma once

#include <filesystem>
#include <optional>

#include "logs/line_splitter.hpp"
#include "logs/log_file.hpp"
#include "runbench/plugin/parsing/progress_bar.hpp"

namespace runbench::launch {

/// Follows the progress bars in a growing log. A trainer may print no other sign of its steps.
class BarWatch {
 public:
  explicit BarWatch(std::filesystem::path log) : path_(std::move(log)) {}

  /// Reads the new output, and returns whether a bar advanced in it.
  bool has_advanced();

  /// Whether the bar that advanced last is unfinished, and is not one of loading or preparing data.
  bool shows_training() const { return shows_training_; }

 private:
  bool advances(loader::Lines lines);

  std::filesystem::path path_;
  std::optional<logs::LogFile> log_;
  logs::LineSplitter splitter_;
  scan::BarCounter counter_;
  bool shows_training_ = false;
};

}  // namespace runbench::launch
