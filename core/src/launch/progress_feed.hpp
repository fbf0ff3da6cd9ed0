#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "launch/executor.hpp"
#include "logs/line_splitter.hpp"
#include "runbench/observer.hpp"
#include "store/run_reader.hpp"

namespace runbench::launch {

/// Tells an observer how a run is going, from its trainer's log. Its arguments must outlive it.
class ProgressFeed {
 public:
  ProgressFeed(const Context& context, const RunLabel& label, const store::RunDirectory& directory,
               store::RunReader& reader, std::string devices = "")
      : context_(context),
        label_(label),
        log_(directory.log(Command())),
        reader_(reader),
        progress_{.devices = std::move(devices)} {}

  /// Returns how often `update` is worth calling.
  std::chrono::milliseconds interval() const;
  void update();
  /// Passes on the rest of the job's output, after the job has ended.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;

  void take_output(bool has_ended);

  const Context& context_;
  const RunLabel& label_;
  std::filesystem::path log_;
  store::RunReader& reader_;
  RunProgress progress_;
  Clock::time_point next_reading_;
  std::optional<logs::LogFile> output_;
  logs::LineSplitter splitter_;
};

}  // namespace runbench::launch
