#include "search.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "files.hpp"
#include "runbench/plugin/parsing/text.hpp"
#include "tracker.hpp"

namespace runbench::trackers {
namespace {

/// In order of preference: the formats that record the time of each step come first.
const std::array kTrackers{&kTensorBoard,    &kWandb,        &kMlflowFiles,
                           &kMlflowDatabase, &kTrainerState, &kCsvLog};

constexpr std::size_t kHeadSize = std::size_t{64} << 10U;
constexpr int kDeepestFolder = 8;
constexpr std::size_t kMostEntries = 100'000;

/// runbench and the tools that it replaces mark their result directories with these files.
bool is_result_directory(const fs::path& folder) {
  std::error_code unreadable;
  return std::ranges::any_of(
      std::array{"sweep.json", "ab.json", "bisect.json", "script.json"},
      [&](const char* name) { return fs::exists(folder / name, unreadable); });
}

/// Leaves out software, and the folders in which trackers keep copies of the job's other files.
bool is_worth_entering(const fs::path& folder) {
  const std::string name = folder.filename();
  const fs::path parent = folder.parent_path();
  std::error_code unreadable;
  const bool is_in_mlflow_run =
      fs::exists(parent / "meta.yaml", unreadable) && fs::exists(parent / "metrics", unreadable);
  const bool is_in_wandb_run =
      name == "files" && scan::contains(parent.filename().string(), "run-");
  return !name.starts_with('.') && !is_in_mlflow_run && !is_in_wandb_run &&
         !scan::is_any_of(name, {"site-packages", "node_modules"}) && !is_result_directory(folder);
}

bool has_usual_name(const fs::path& file) {
  const auto is_usual = [&](const Tracker* tracker) { return tracker->has_usual_name(file); };
  return !file.filename().string().starts_with('.') && std::ranges::any_of(kTrackers, is_usual);
}

/// Returns the files below the folder that have the usual name of some tracker's files. A running
/// job may remove a folder meanwhile, such as an old checkpoint.
std::vector<fs::path> candidates_below(const fs::path& root) {
  std::vector<fs::path> files;
  std::size_t entries = 0;
  for (std::vector<std::pair<fs::path, int>> pending{{root, 0}}; !pending.empty();) {
    const auto [folder, depth] = std::move(pending.back());
    pending.pop_back();
    std::error_code gone;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, gone)) {
      if (++entries > kMostEntries) {
        throw Error(fmt::format("'{}' has over {} entries, which is too many to search for runs",
                                root.string(), kMostEntries),
                    "name the folder that holds the tracker's files");
      }
      if (!entry.is_directory(gone)) {
        if (has_usual_name(entry) && entry.is_regular_file(gone)) files.push_back(entry);
      } else if (depth < kDeepestFolder && !entry.is_symlink(gone) && is_worth_entering(entry)) {
        pending.emplace_back(entry, depth + 1);
      }
    }
  }
  std::ranges::sort(files);
  return files;
}

/// A run is named so that the same run in another store pairs with it. The Trainer names a run
/// after its output directory, of which only the last part may reach a shared file.
std::string name_below(const fs::path& root, const Run& run) {
  if (run.name.empty()) return run.place.lexically_relative(root);
  if (!run.name.starts_with('/') && !run.name.starts_with('~')) return run.name;
  return (fs::path(run.name) / "").parent_path().filename();
}

/// The id holds all that `read_tracked_run` needs, so that nothing is searched twice. Its parts end
/// with NUL, which no path has.
std::string id_of(const Tracker& tracker, const Run& run) {
  std::string id = fmt::format("{1}{0}{2}{0}", '\0', tracker.name, run.key);
  for (const fs::path& file : run.files) id.append(file.string()).push_back('\0');
  return id;
}

SavedRuns saved_runs(const std::string& path, const fs::path& root, const Tracker& tracker,
                     const std::vector<Run>& runs) {
  SavedRuns saved;
  std::map<std::string, int> uses;
  for (const Run& run : runs) {
    std::string name = name_below(root, run);
    if (const int use = ++uses[name]; use > 1) name += fmt::format(" ({})", use);
    // A single run is a case like a single log.
    const bool is_alone = runs.size() == 1;
    const Value::Member identity(is_alone ? "log" : "run", is_alone ? path : name);
    saved.runs.push_back(
        {.path = run.place, .id = id_of(tracker, run), .params = Value::Map{identity}});
  }
  return saved;
}

/// Returns the one run that has this name or this tracker's ID.
std::vector<Run> run_named(const std::string& name, const fs::path& file, std::vector<Run> runs) {
  std::vector<std::string> all;
  all.reserve(runs.size());
  for (const Run& run : runs) all.push_back(fmt::format("{} ({})", name_below(file, run), run.key));
  std::erase_if(runs,
                [&](const Run& run) { return run.key != name && name_below(file, run) != name; });
  if (runs.size() == 1) return runs;
  constexpr std::ptrdiff_t kListed = 10;
  throw Error(
      fmt::format("'{}' has {} runs named '{}'", file.string(), runs.size(), name),
      fmt::format("give a run's name or ID; the latest are {}",
                  fmt::join(all.end() - std::min(kListed, std::ssize(all)), all.end(), ", ")));
}

}  // namespace

std::optional<SavedRuns> find_tracked_runs(const std::string& path) {
  const fs::path whole = fs::absolute(path);
  // `mlflow.db/NAME` stands for one of the runs in that file.
  const bool names_a_run = fs::is_regular_file(whole.parent_path());
  const fs::path root = names_a_run ? whole.parent_path() : whole;
  const bool is_folder = fs::is_directory(root);
  if (is_folder ? is_result_directory(root) : !fs::is_regular_file(root)) return std::nullopt;
  const std::vector<fs::path> candidates = is_folder ? candidates_below(root) : std::vector{root};

  for (const Tracker* tracker : kTrackers) {
    std::vector<fs::path> files;
    for (const fs::path& file : candidates) {
      if ((!is_folder || tracker->has_usual_name(file)) &&
          tracker->recognises(file, head_of(file, kHeadSize)))
        files.push_back(file);
    }
    std::vector<Run> runs = tracker->runs_in(files);
    if (names_a_run && !runs.empty()) runs = run_named(whole.filename(), root, std::move(runs));
    if (!runs.empty()) return saved_runs(path, root, *tracker, runs);
    if (!is_folder && !files.empty())
      throw Error(fmt::format("the {} file '{}' holds no metrics", tracker->name, path));
  }
  return std::nullopt;
}

Recording read_tracked_run(const SavedRun& run) {
  std::string_view id = run.id;
  const auto take_part = [&] {
    const std::string_view part = scan::take_while(id, [](char c) { return c != '\0'; });
    id.remove_prefix(id.empty() ? 0 : 1);
    return part;
  };
  const auto* const tracker = std::ranges::find(kTrackers, take_part(), &Tracker::name);
  Run found{.place = run.path, .key = std::string(take_part())};
  while (!id.empty()) found.files.emplace_back(take_part());
  if (tracker == kTrackers.end() || found.files.empty())
    throw Error(fmt::format("'{}' is not a run that this parser found", run.path));

  Recording recording;
  (*tracker)->read(found, recording);
  recording.resolve_repeated_steps();
  return recording;
}

}  // namespace runbench::trackers
