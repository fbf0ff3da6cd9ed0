#pragma once

#include <functional>
#include <map>
#include <optional>

#include "launch/sampler.hpp"
#include "launch/sitting.hpp"
#include "system/secrets.hpp"

namespace runbench::launch {

/// Takes one try of a run from its plan to its stored result.
class Runner {
 public:
  using Slot = store::ResultDirectory::Slot;

  explicit Runner(const Sitting& sitting)
      : sitting_(sitting),
        secrets_(sitting.environment),
        sampler_(*sitting.pool.vendor, sitting.observer) {}

  struct Try {
    Slot slot;
    std::size_t first_device = 0;       ///< Index into the pool.
    std::vector<std::string> warnings;  ///< One for each earlier try.
    std::stop_token stop;
  };

  /// Creates the try's directory. The function that it returns does the rest, on any thread.
  std::function<RunResult()> prepare(const Try& attempt);

  /// The result of the slot's last try, if it had one. Where an earlier runbench died before it
  /// stored that, the logs still tell it, so a job that finished is not run again.
  std::optional<RunResult> settled(Slot slot) const;

 private:
  const Plan& plan_of(Slot slot) const;
  std::string port_for(std::size_t first_device);
  RunResult keep(const store::RunDirectory& directory, RunResult result) const;

  const Sitting& sitting_;
  system::Secrets secrets_;
  Sampler sampler_;
  std::map<std::size_t, int> ports_;  ///< The latest of each device group.
};

}  // namespace runbench::launch
