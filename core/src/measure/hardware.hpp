// Two runs may have had different hardware: Slurm chooses the nodes of each run, and another
// program may take a share of a device.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runbench/plugin/results.hpp"

namespace runbench::measure {

/// This fact of a Slurm run names the models of its processors and accelerators.
constexpr const char* kHardwareFact = "hardware";
/// This fact holds the options of sbatch by which the user chose among the kinds of node.
constexpr const char* kChosenNodesFact = "chosen_nodes";
/// A run has this fact if another program was computing on one of its devices when it started.
constexpr const char* kSharedDeviceFact = "shared_device";

/// Names the hardware that the run had. Only runs with equal names have comparable speeds.
std::string hardware_name(const RunResult& run);

/// Returns the facts of the case's first usable run, with the hardware and the states of the losses
/// of all its usable runs.
std::map<std::string, std::string> facts_of(const CaseResult& result);

/// Returns why the speeds and the memory of two cases cannot be compared, if Slurm gave them unlike
/// nodes or only some of their runs shared a device. Cases for which the user chose different nodes
/// are meant to compare the hardware.
std::optional<std::string> unlike_hardware(const CaseResult& one, const CaseResult& other);

}  // namespace runbench::measure
