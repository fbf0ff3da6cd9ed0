#pragma once

#include "devices/pool.hpp"
#include "loader/catalog.hpp"
#include "runbench/observer.hpp"
#include "suite/sweep.hpp"
#include "system/environment.hpp"

#include <functional>

namespace runbench::suite {

struct Planned {
  Sweep sweep;
  Config config;  ///< The sweep's config, before the secrets were taken out of its text.
  devices::Pool pool;
  system::Environment environment;  ///< runbench's own environment, plus the suite's secrets.
};

/// Checks a suite and asks its plugin for a plan of each case. It also refuses unused flags.
Planned plan_sweep(const Suite& suite, loader::Catalog& catalog, Observer& observer);

/// Returns the plan to show. It names each case's devices, unless packing chooses them at launch.
SuitePlan preview(Planned planned, Observer& observer);

/// Returns the devices that runbench itself assigns to jobs. Under Slurm there are none.
devices::Pool pool_for(const Policy& policy, const std::string& accelerator);

/// Throws if a case needs more devices than a known pool holds.
void check_devices(const std::vector<PlannedCase>& cases, const devices::Pool& pool);

/// Throws for a flag that no case of the plan would use. The same key in a suite file is accepted,
/// since other commands read that file too.
void refuse_unused_launch_flags(const Planned& planned);

/// Throws for a flag that only a comparison uses. Call it for a run that has no baseline.
void refuse_judging_flags(const Planned& planned, const Description& plugin);

/// Returns the document that `planned` was made from, with absolute paths and an explicit `cwd`. It
/// has no `out`, so running it again does not move earlier results aside.
Value with_absolute_paths(Value document, const Planned& planned, loader::Catalog& catalog);

/// Calls `visit` for each value of a plugin's path options, whether fixed or swept, and for each
/// value of a text option that names a file.
void for_each_path_option(Value& document, const Description& plugin,
                          const std::function<void(Value&)>& visit);

}  // namespace runbench::suite
