#include "slurm/earlier_jobs.hpp"

#include <fmt/core.h>

#include "formats/text.hpp"
#include "store/directory_lock.hpp"
#include "store/stored_document.hpp"
#include "system/patience.hpp"
#include "system/process.hpp"

namespace runbench::slurm {
namespace fs = std::filesystem;
namespace {

/// Of the runs that have no result yet.
std::vector<std::string> job_names_in(const fs::path& root) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const fs::path& runs : fs::directory_iterator(root / "runs", ignored)) {
    for (const fs::path& run : fs::directory_iterator(runs, ignored)) {
      const store::RunDirectory found(run.parent_path(), run.filename());
      if (!fs::exists(found.ticket_file()) || found.has_result()) continue;
      if (std::string name = ticket_of(found).name; !name.empty()) names.push_back(std::move(name));
    }
  }
  return names;
}

}  // namespace

Ticket ticket_of(const store::RunDirectory& directory) {
  try {
    return store::read_document<Ticket>(directory.ticket_file());
  } catch (const Error&) {
    return {};
  }
}

Listing settled_listing(const Client& client, const fs::path& root) {
  system::wait_until([&] { return !system::is_locked(root / kJournal); }, std::chrono::minutes(5));
  return client.list();
}

bool is_live(const Listing& listing, const std::string& name) {
  return listing.contains(name) && !listing.at(name).has_ended();
}

void check_has_no_jobs(const fs::path& directory) {
  std::vector<std::string> ids;
  for (const fs::path& root : store::result_directories_in(directory)) {
    const std::vector<std::string> names = job_names_in(root);
    if (names.empty()) continue;
    const Listing listing = settled_listing(Client(system::current_environment()), root);
    for (const std::string& name : names) {
      if (is_live(listing, name)) ids.push_back(listing.at(name).id);
    }
  }
  if (ids.empty()) return;
  throw Error(fmt::format("Slurm still has {} for '{}'", formats::counted(ids.size(), "job"),
                          directory.string()),
              "'runbench resume' collects them; or end them: scancel " + formats::join(ids, " "));
}

}  // namespace runbench::slurm
