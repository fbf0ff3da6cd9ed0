#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "launch/session.hpp"
#include "logs/line_splitter.hpp"
#include "runbench/observer.hpp"
#include "store/run_reader.hpp"
#include "system/secrets.hpp"

namespace runbench::launch {

/// Tells an observer how a run is going, from its trainer's log. Its arguments must outlive it.
class ProgressFeed {
 public:
  ProgressFeed(const RunLabel& label, const store::RunDirectory& directory,
               store::RunReader& reader, std::string devices, const Session& session,
               Observer& observer);

  /// Returns how often `update` is worth calling.
  std::chrono::milliseconds interval() const;
  void update();
  /// Passes on the rest of the job's output, after the job has ended.
  void finish();

 private:
  using Clock = std::chrono::steady_clock;

  void take_output(bool has_ended);

  const RunLabel& label_;
  std::filesystem::path log_;
  store::RunReader& reader_;
  bool follows_;
  system::Secrets secrets_;
  Observer& observer_;
  RunProgress progress_;
  Clock::time_point next_reading_;
  std::optional<logs::LogFile> output_;
  logs::LineSplitter splitter_;
};

}  // namespace runbench::launch
