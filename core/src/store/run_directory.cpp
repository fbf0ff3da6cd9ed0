#include "store/run_directory.hpp"

#include <algorithm>
#include <charconv>

#include "formats/json.hpp"
#include "formats/text.hpp"
#include "measure/metrics.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin/scanner.hpp"
#include "store/stored_document.hpp"
#include "suite/job_environment.hpp"
#include "system/bindings.hpp"
#include "system/startup_hook.hpp"
#include "system/supervisor.hpp"

namespace runbench::store {
namespace fs = std::filesystem;
namespace {

constexpr const char* kResult = "result.json";
constexpr const char* kPlan = "plan.json";
constexpr const char* kScript = "command.sh";
constexpr const char* kCause = "cause.json";
constexpr const char* kPacked = "packed";
constexpr const char* kSkipped = "skipped";
constexpr const char* kHostsReady = "hosts-ready";

/// Repeating a run that is shorter than this costs less than waiting for the disk.
constexpr double kWorthSyncingSeconds = 1;

system::JobExit read_exit(const fs::path& file) {
  try {
    return read_document<system::JobExit>(file);
  } catch (const NewerFormat&) {
    throw;
  } catch (const Error&) {
    return {.ending = system::Ending::cancelled};
  }
}

constexpr std::string_view kAliasStart = "runs/<hidden>~";

/// An alias gives the directory's position in this list.
std::vector<fs::path> case_directories(const fs::path& root) {
  std::error_code missing;
  std::vector<fs::path> all(fs::directory_iterator(root / "runs", missing), {});
  std::ranges::sort(all);
  return all;
}

/// runbench's own hooks change from one release to the next, and the job stays the same.
Value without_startup_hooks(Value plan) {
  std::erase_if(plan.edit("files").edit_list(), [](const Value& file) {
    return system::is_startup_hook(detail::decode<Plan::File>(file));
  });
  return plan;
}

}  // namespace

std::string alias_of(const fs::path& root, const std::string& case_directory) {
  const std::vector<fs::path> all = case_directories(root);
  return std::string(kAliasStart) +
         std::to_string(std::ranges::find(all, root / case_directory) - all.begin());
}

RunDirectory::RunDirectory(fs::path root, std::string relative)
    : root_(std::move(root)), relative_(std::move(relative)), path_(root_ / relative_) {
  if (!relative_.starts_with(kAliasStart)) return;
  std::string_view rest = std::string_view(relative_).substr(kAliasStart.size());
  const std::optional<std::int64_t> position = scan::as_step(scan::take_number(rest));
  const std::vector<fs::path> all = case_directories(root_);
  if (position && *position < std::ssize(all))
    path_ = all[static_cast<std::size_t>(*position)].string().append(rest);
}

bool RunDirectory::is_profiled() const {
  const std::vector<std::string> parts = formats::split(relative_, "/");
  return parts.size() > 2 && parts[2].starts_with(kProfiled);
}

int RunDirectory::repeat() const {
  const std::vector<std::string> parts = formats::split(relative_, "/");
  int number = 0;
  if (parts.size() > 2) std::from_chars(parts[2].data(), parts[2].data() + parts[2].size(), number);
  return number;
}

RunDirectory RunDirectory::node(int rank) const {
  return rank == 0 ? *this : RunDirectory(root_, relative_ + "/node-" + std::to_string(rank));
}

std::vector<RunDirectory> RunDirectory::other_nodes() const {
  std::vector<RunDirectory> nodes;
  for (int rank = 1; node(rank).exists(); ++rank) nodes.push_back(node(rank));
  return nodes;
}

void RunDirectory::create(const Plan& plan, const std::string& script, bool packed) const {
  formats::make_directories(path());
  formats::write_new(path() / kPlan, json_with_commands(plan));
  formats::write_new(path() / kScript, script, true);
  if (packed) formats::write_new(path() / kPacked, "");
  if (system::refers_to(plan, Word::Kind::run_dir)) formats::make_directories(output());
  for (const Plan::File& file : plan.files) {
    formats::make_directories((output() / file.name).parent_path());
    formats::write_new(output() / file.name, file.text, file.text.starts_with("#!"));
  }
}

void RunDirectory::replace_script(const std::string& script) const {
  fs::remove(path() / kScript);
  formats::write_new(path() / kScript, script, true);
}

bool RunDirectory::was_packed() const { return fs::exists(path() / kPacked); }

Plan RunDirectory::plan() const { return read_document_with_commands<Plan>(path() / kPlan); }

bool RunDirectory::was_planned_as(const Plan& plan) const {
  try {
    const Value stored = system::with_credentials_restored(formats::read_json(path() / kPlan));
    // Release 0.1 found no metrics by itself, but it ran the same job.
    Plan expected = plan;
    expected.reading.automatic &= !stored["reading"]["automatic"].is_null();
    return formats::to_json(without_startup_hooks(stored)) ==
           versioned_json(without_startup_hooks(detail::encode(expected)));
  } catch (const Error&) {
    return false;  // The file is missing or damaged.
  }
}

void RunDirectory::store(const RunResult& result) const {
  const bool costly =
      value_of(result.metrics, measure::kWallTime).value_or(0) >= kWorthSyncingSeconds;
  write_run_file(path() / kResult, result,
                 costly ? formats::Durability::machine : formats::Durability::process);
}

bool RunDirectory::has_result() const { return fs::exists(path() / kResult); }

std::optional<RunResult> RunDirectory::stored() const {
  if (!has_result()) return std::nullopt;
  RunResult result = read_run_file(path() / kResult);
  if (!result.failure) return result;
  try {
    return secrets_in(plan()).redacted_run(result);  // Release 0.1 did not redact it.
  } catch (const Error&) {
    return result;
  }
}

void RunDirectory::record_cause(const Failure& cause) const {
  if (!fs::exists(path() / kCause)) write_document(path() / kCause, cause);
}

std::optional<Failure> RunDirectory::cause() const {
  if (!fs::exists(path() / kCause)) return std::nullopt;
  try {
    return read_document<Failure>(path() / kCause);
  } catch (const Error&) {
    return std::nullopt;  // The logs still give a result.
  }
}

void RunDirectory::create_skipped(const Plan& plan, const std::string& reason) const {
  formats::make_directories(path());
  formats::write_atomically(path() / kSkipped, reason);
  formats::write_new(path() / kPlan, json_with_commands(plan));
}

std::optional<std::string> RunDirectory::skip_reason() const {
  if (!fs::exists(path() / kSkipped)) return std::nullopt;
  return formats::read_text(path() / kSkipped);
}

void RunDirectory::mark_hosts_ready() const { formats::write_new(path() / kHostsReady, ""); }

bool RunDirectory::hosts_were_ready() const { return fs::exists(path() / kHostsReady); }

system::JobExit RunDirectory::exit_of(const Command& command) const {
  return read_exit(exit_file(command));
}

std::vector<system::JobExit> RunDirectory::exits(const Plan& plan) const {
  std::vector<system::JobExit> found;
  for (const Command& command : plan.commands) {
    found.push_back(exit_of(command));
    if (!found.back().succeeded()) break;
  }
  return found;
}

bool RunDirectory::left_survivors(const Plan& plan) const {
  return left_container(plan) || std::ranges::any_of(exits(plan), [](const system::JobExit& exit) {
           return exit.survivors > 0;
         });
}

/// `docker run` passes SIGTERM on to its container, but not SIGKILL. `exec` passes on neither.
bool RunDirectory::left_container(const Plan& plan) const {
  return std::ranges::any_of(plan.commands, [&](const Command& command) {
    const auto engine = suite::detached_container_engine(command.argv);
    if (!engine || !fs::exists(exit_file(command))) return false;
    const system::JobExit exit = exit_of(command);
    const bool was_ended =
        exit.ending != system::Ending::by_itself && exit.ending != system::Ending::not_started;
    return was_ended && (exit.killed > 0 || engine->ends_with("exec"));
  });
}

bool RunDirectory::sampler_died() const {
  return read_exit(sampler_exit_file()).ending != system::Ending::cancelled;
}

bool RunDirectory::is_in_use() const {
  std::error_code ignored;
  return std::any_of(fs::directory_iterator(path(), ignored), {}, [](const fs::path& file) {
    return file.extension() == ".log" && system::is_locked(file);
  });
}

bool RunDirectory::end_orphans(double grace) const {
  bool is_clear = true;
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(path(), ignored)) {
    if (file.extension() == ".log" || file.extension() == ".samples")
      is_clear &= system::end_orphans(file, grace);
  }
  return is_clear;
}

system::Secrets secrets_in(const Plan& plan, const system::Secrets& known) {
  return known.with(detail::encode(plan.commands));
}

fs::path as_kept(const fs::path& file) {
  for (const char* suffix : {"", ".gz", ".xz", ".zst", ".bz2"}) {
    if (fs::path kept = file.string() + suffix; fs::exists(kept)) return kept;
  }
  return file;
}

}  // namespace runbench::store
