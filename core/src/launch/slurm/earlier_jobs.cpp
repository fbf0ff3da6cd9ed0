#include "launch/slurm/earlier_jobs.hpp"

#include <fmt/format.h>

#include "formats/text.hpp"
#include "store/directory_lock.hpp"
#include "store/stored_document.hpp"
#include "system/process.hpp"
#include "system/wait_until.hpp"

namespace runbench::slurm {
namespace fs = std::filesystem;
namespace {

/// The tickets of the runs that have no result yet.
std::vector<Ticket> open_tickets_in(const fs::path& root) {
  std::vector<Ticket> tickets;
  std::error_code ignored;
  for (const fs::path& runs : fs::directory_iterator(root / "runs", ignored)) {
    for (const fs::path& run : fs::directory_iterator(runs, ignored)) {
      const store::RunDirectory found(run.parent_path(), run.filename());
      if (fs::exists(found.ticket_file()) && !found.has_result())
        tickets.push_back(ticket_of(found));
    }
  }
  return tickets;
}

}  // namespace

Ticket ticket_of(const store::RunDirectory& directory) {
  try {
    return store::read_document<Ticket>(directory.ticket_file());
  } catch (const Error&) {
    return {};
  }
}

std::optional<Entry> EarlierJobs::find(const Ticket& ticket) {
  if (ticket.name.empty()) return std::nullopt;
  const std::string clusters = ticket.clusters.value_or(client_.clusters());
  if (!by_clusters_.contains(clusters)) {
    system::wait_until([&] { return !system::is_locked(root_ / kJournal); },
                       std::chrono::minutes(5));
    by_clusters_.emplace(clusters, client_.list_available(clusters));
  }
  const Client::PartialListing& listing = by_clusters_.at(clusters);
  if (listing.jobs.contains(ticket.name)) return listing.jobs.at(ticket.name);
  if (listing.silence) throw Error(*listing.silence);
  return std::nullopt;
}

void check_has_no_jobs(const fs::path& directory) {
  const Client client(system::current_environment());
  std::vector<Entry> live;
  for (const fs::path& root : store::result_directories_in(directory)) {
    EarlierJobs earlier(client, root);
    for (const Ticket& ticket : open_tickets_in(root)) {
      if (const auto job = earlier.find(ticket); job && !job->has_ended()) live.push_back(*job);
    }
  }
  if (live.empty()) return;
  // The variable would send the id of a local job to other clusters.
  const std::string prefix = system::variable("SLURM_CLUSTERS") ? "env -u SLURM_CLUSTERS " : "";
  std::vector<std::string> commands;
  for (const auto& argv : cancel_commands(live))
    commands.push_back(prefix + formats::join(argv, " "));
  throw Error(fmt::format("Slurm still has {} for '{}'", formats::counted(live.size(), "job"),
                          directory.string()),
              "'runbench resume' collects them; or end them: " + formats::join(commands, "; "));
}

}  // namespace runbench::slurm
