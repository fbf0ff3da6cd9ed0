// Puts the in-job probe into a run. This happens at launch, so the probe's code is no part of a
// stored plan, and a run stays reusable when that code changes.
#pragma once

#include <map>
#include <string>

#include "loader/catalog.hpp"
#include "runbench/plugin/plan.hpp"
#include "store/run_directory.hpp"
#include "system/job_exit.hpp"

namespace runbench::launch {

/// If the plan calls for the probe, this writes the probe's hook into the run's directory, and
/// changes the trainer's variables so that it loads the hook.
void attach_probe(Plan& plan, const store::RunDirectory& directory, loader::Catalog& catalog);

// A trainer on another host cannot see the run's directory. The supervisor there gets the hook's
// files, and sends the probe's files back.

/// Returns the text of each file of the hook, or nothing if the run has no probe.
std::map<std::string, std::string> attached_probe_files(const store::RunDirectory& directory);
void store_probe_piece(const store::RunDirectory& directory, const system::ProbePiece& piece);

}  // namespace runbench::launch
