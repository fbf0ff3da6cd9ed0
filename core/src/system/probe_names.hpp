// The names that the core shares with the in-job probe. launch/probe/python/__init__.py says what
// the variables mean.
#pragma once

namespace runbench::system {

/// The name of every other variable starts with this one.
constexpr const char* kProbeMode = "RUNBENCH_PROBE";
constexpr const char* kProbeDirectory = "RUNBENCH_PROBE_DIRECTORY";
constexpr const char* kProbeMaxSteps = "RUNBENCH_PROBE_MAX_STEPS";
constexpr const char* kProbeLoss = "RUNBENCH_PROBE_LOSS";
constexpr const char* kProbeProfile = "RUNBENCH_PROBE_PROFILE";
constexpr const char* kProbeSeed = "RUNBENCH_PROBE_SEED";
/// A plan sets it to any value, and `attach_probe` replaces that with the number of the run.
constexpr const char* kProbePairSeed = "RUNBENCH_PROBE_PAIR_SEED";

constexpr const char* kProbeOff = "off";  ///< The mode in which the hook is not attached.

constexpr const char* kProbeHookFolder = "probe-hook";  ///< It is in the run's own directory.
/// This file of that folder exists once a process on this machine has imported PyTorch.
constexpr const char* kProbeLoadedMarker = "loaded";
/// Its files with this prefix stand for the Python programs in pipelines that have not exited.
constexpr const char* kProbeRunningPrefix = "running-";
constexpr const char* kProbeFolder = "runbench-probe";  ///< It is in `{run_dir}`.
/// This file of that folder says why the probe has turned itself off.
constexpr const char* kProbeOffMarker = "off";
/// This one exists once the probe has ended a process for `max_steps`.
constexpr const char* kProbeCappedMarker = "capped";

}  // namespace runbench::system
