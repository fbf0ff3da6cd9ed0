#pragma once

#include <functional>
#include <stop_token>

#include "devices/pool.hpp"
#include "runbench/observer.hpp"
#include "store/result_directory.hpp"
#include "suite/config.hpp"
#include "system/environment.hpp"

namespace runbench::launch {

/// What one call of `run` or `resume` works with.
struct Session {
  const store::ResultDirectory& directory;
  suite::Policy policy;
  devices::Pool pool;
  system::Environment environment;
  loader::Catalog& catalog;
  Observer& observer;
  std::stop_token stop;
  bool retry_failed = false;
  /// Whether a case whose runs have all ended falls short of the baseline. Empty if there is none.
  std::function<bool(const PlannedCase&)> fails_its_gates;
};

}  // namespace runbench::launch
