// Slurm chooses the nodes of each run, so two runs of one case may be on different hardware.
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

/// Returns the facts of the case's first usable run, with the hardware of all its usable runs.
std::map<std::string, std::string> facts_of(const CaseResult& result);

/// Returns why the speeds and the memory of two cases cannot be compared, if Slurm gave them unlike
/// nodes. Cases for which the user chose different nodes are meant to compare the hardware.
std::optional<std::string> unlike_hardware(const CaseResult& one, const CaseResult& other);

}  // namespace runbench::measure
