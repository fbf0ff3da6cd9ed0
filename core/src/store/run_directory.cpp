#include "store/run_directory.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>

#include "measure/metrics.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "store/stored_document.hpp"
#include "system/bindings.hpp"

namespace runbench::store {
namespace fs = std::filesystem;
namespace {

constexpr const char* kResult = "result.json";
constexpr const char* kPlan = "plan.json";
constexpr const char* kPacked = "packed";

/// A run shorter than this is cheaper to do again than to wait for the disk.
constexpr double kWorthSyncingSeconds = 1;

system::JobExit read_exit(const fs::path& file) {
  try {
    return read_document<system::JobExit>(file);
  } catch (const Error&) {
    return {.ending = system::Ending::cancelled};
  }
}

}  // namespace

void RunDirectory::create(const Plan& plan, const std::string& script, bool packed) const {
  formats::make_directories(path());
  formats::write_new(path() / kPlan, versioned_json(detail::encode(plan)));
  formats::write_new(path() / "command.sh", script, true);
  if (packed) formats::write_new(path() / kPacked, "");
  if (system::refers_to(plan, Word::Kind::run_dir)) formats::make_directories(output());
  for (const File& file : plan.files) {
    formats::make_directories((output() / file.name).parent_path());
    formats::write_new(output() / file.name, file.text, file.text.starts_with("#!"));
  }
}

bool RunDirectory::was_packed() const { return fs::exists(path() / kPacked); }

Plan RunDirectory::plan() const { return read_document<Plan>(path() / kPlan); }

bool RunDirectory::was_planned_as(const Plan& plan) const {
  const fs::path file = path() / kPlan;
  return fs::exists(file) && formats::read_text(file) == versioned_json(detail::encode(plan));
}

void RunDirectory::store(const RunResult& result) const {
  const bool costly =
      value_of(result.metrics, measure::kWallTime).value_or(0) >= kWorthSyncingSeconds;
  write_document(path() / kResult, result,
                 costly ? formats::Durability::machine : formats::Durability::process);
}

std::optional<RunResult> RunDirectory::stored() const {
  if (!fs::exists(path() / kResult)) return std::nullopt;
  return read_document<RunResult>(path() / kResult);
}

std::vector<system::JobExit> RunDirectory::exits(const Plan& plan) const {
  std::vector<system::JobExit> found;
  for (const Command& command : plan.commands) {
    found.push_back(read_exit(exit_file(command)));
    if (!found.back().succeeded()) break;
  }
  return found;
}

bool RunDirectory::sampler_died() const {
  return read_exit(sampler_exit_file()).ending != system::Ending::cancelled;
}

bool RunDirectory::is_in_use(const Plan& plan) const {
  return std::ranges::any_of(plan.commands, [&](const Command& command) {
    const formats::Descriptor file(::open(log(command).c_str(), O_RDWR | O_CLOEXEC));
    return file && ::flock(file.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  });
}

}  // namespace runbench::store
