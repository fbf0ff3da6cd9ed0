// Finding the jobs that an earlier runbench left with Slurm.
#pragma once

#include <filesystem>
#include <string>

#include "slurm/client.hpp"
#include "slurm/ticket.hpp"
#include "store/run_directory.hpp"

namespace runbench::slurm {

/// sbatch's messages, in the result directory. Each sbatch holds a lock on it.
constexpr const char* kJournal = "sbatch.log";

/// A ticket that cannot be read is that of a job which was never submitted.
Ticket ticket_of(const store::RunDirectory& directory);

/// The user's jobs, once no sbatch that outlived its runbench is about to add one.
Listing settled_listing(const Client& client, const std::filesystem::path& root);

bool is_live(const Listing& listing, const std::string& name);

/// Throws if Slurm still has jobs that will write into this directory of a sweep or a search.
void check_has_no_jobs(const std::filesystem::path& directory);

}  // namespace runbench::slurm
