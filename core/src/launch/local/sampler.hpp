#pragma once

#include <memory>
#include <set>
#include <string>

#include "devices/pool.hpp"
#include "runbench/observer.hpp"
#include "store/run_directory.hpp"
#include "system/process.hpp"

namespace runbench::launch {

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
