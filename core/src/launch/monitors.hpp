// What follows a job while it runs: its log, for the observer, and its devices, for telemetry.
#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "launch/executor.hpp"
#include "logs/line_splitter.hpp"
#include "store/run_reader.hpp"
#include "system/process.hpp"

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

/// Samples a run's devices into its directory. Nothing that goes wrong here fails a run.
class Sampler {
 public:
  Sampler(const devices::Pool& pool, Observer& observer)
      : pool_(pool), vendor_(*pool.vendor), observer_(observer) {}

  /// Takes a first sample, and keeps sampling under a supervisor until the result is destroyed.
  /// Returns null if the devices cannot be sampled.
  std::unique_ptr<system::Process> start(const Plan& plan, const std::string& assigned,
                                         const store::RunDirectory& directory);

 private:
  void warn_once(const std::string& message);

  const devices::Pool& pool_;
  const devices::Vendor& vendor_;
  Observer& observer_;
  std::set<std::string> warnings_;
  std::size_t first_working_query_ = 0;
  bool has_worked_ = false;
  bool has_given_up_ = false;  ///< A tool that never worked is not worth waiting for again.
};

}  // namespace runbench::launch
