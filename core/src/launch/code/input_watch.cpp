#include "launch/code/input_watch.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <ctime>
#include <memory>
#include <vector>

#include "launch/code/writers.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;
namespace {

/// After each run, this many entries are listed in the directories whose data the jobs read.
constexpr int kMostListedEntries = 50'000;

std::pair<fs::path, fs::path> kind_of_data(const fs::path& file) {
  return {file.parent_path(), file.extension()};
}

bool differs(const RecordedFile& original, const std::string& path) {
  const auto status = file_status(path);
  return status && (status->size != original.size || !original.starts_the_same(path, *status));
}

std::int64_t access_time(const std::string& path) {
  struct stat status {};
  ::stat(path.c_str(), &status);
  return status.st_atim.tv_sec * 1'000'000'000 + status.st_atim.tv_nsec;
}

/// Linux sets the time of access at the first read or listing after a change. Returns nothing on a
/// file system that does not.
std::optional<bool> was_read_since_change(const fs::path& path) {
  struct stat status {};
  struct statvfs disk {};
  if (::stat(path.c_str(), &status) != 0 || ::statvfs(path.c_str(), &disk) != 0) return false;
  if ((disk.f_flag & (S_ISDIR(status.st_mode) ? ST_NOATIME | ST_NODIRATIME : ST_NOATIME)) != 0)
    return std::nullopt;
  return std::pair(status.st_atim.tv_sec, status.st_atim.tv_nsec) >
         std::pair(status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

/// Lists a directory, and leaves its time of access as it is if the user owns it.
std::vector<fs::path> entries_of(const fs::path& folder, int& entries_left) {
  const int quiet = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOATIME | O_CLOEXEC);
  const auto close = [](DIR* stream) { ::closedir(stream); };
  const std::unique_ptr<DIR, decltype(close)> stream(
      quiet < 0 ? ::opendir(folder.c_str()) : ::fdopendir(quiet), close);
  std::vector<fs::path> entries;
  for (; stream && entries_left > 0; --entries_left) {
    const dirent* entry = ::readdir(stream.get());
    if (entry == nullptr) break;
    if (entry->d_name[0] != '.') entries.push_back(folder / entry->d_name);
  }
  return entries;
}

}  // namespace

std::int64_t file_clock() {
  timespec now{};
  ::clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

InputWatch::InputWatch(CodeRecord& record, std::function<const Mentions&()> mentions)
    : record_(record), mentions_(std::move(mentions)), began_(file_clock()) {
  for (const auto& [path, file] : record_.files) {
    if (file.kind == FileKind::script) code_folders_.insert(fs::path(path).parent_path());
  }
}

void InputWatch::add(const std::string& path) {
  if (Mentions::is_bookkeeping(path)) return;
  File& file = files_[path];
  file.original = record_.files.at(path);
  file.status = file_status(path);
  if (file.original.may_be_edited && file.original.was_read) file.first_change = 0;
}

void InputWatch::run_started(bool is_alone) {
  // Between runs, only runbench and the user read the files.
  is_alone ? static_cast<void>(reads_.take_reads()) : static_cast<void>(take_reads());
  for (auto& [path, file] : files_)
    file.accessed = reads_.add(path) ? std::nullopt : std::optional(access_time(path));
  for (const auto& [kind, set] : sets_) {
    if (!set.sample.empty()) reads_.add(set.sample);
  }
}

bool InputWatch::note_read(const std::string& path) {
  const auto file = files_.find(path);
  if (file == files_.end()) {
    sets_.at(kind_of_data(path)).is_read = true;
    return false;
  }
  file->second.is_read = true;
  return file->second.last_change == 0 && !std::exchange(record_.files.at(path).was_read, true);
}

bool InputWatch::take_reads() {
  bool has_changed = false;
  for (const std::string& path : reads_.take_reads()) has_changed |= note_read(path);
  for (auto& [path, file] : files_) {
    if (file_status(path) != file.status) {
      file.is_read = was_read_since_change(path).value_or(true);
    } else if (file.accessed && file.accessed != access_time(path)) {
      has_changed |= note_read(path);
    }
  }
  return has_changed;
}

bool InputWatch::History::is_mixed_by(const Run& run) {
  if (!std::exchange(is_read, false) || !run.has_passed) return false;
  const bool may_have_written = last_change > run.started;
  is_input |= last_change == 0;
  return first_change && !run.follows_another && (is_input || !may_have_written);
}

bool InputWatch::is_mixed(const std::string& path, File& file, const Run& run) {
  const auto status = file_status(path);
  if (std::exchange(file.status, status) != status) {
    // The time of access shows only one read a day, so the names in the code must tell the rest.
    const bool was_read = record_.files.at(path).was_read ||
                          (file.accessed && run.started > 0 && file.last_change == 0 &&
                           mentions_().is_likely_input(path, file.original));
    file.first_change = was_read && differs(file.original, path)
                            ? std::optional(file.first_change.value_or(run.ended))
                            : std::nullopt;
    file.last_change = run.ended;
  }
  return file.is_mixed_by(run);
}

/// A job that does not list the directory asks for a new file by its name, as for its own cache.
/// Python lists the directories of its modules, and the user may list and read any file once.
bool InputWatch::is_mixed(const Kind& kind, DataSet& set, const Run& run) {
  const fs::path& folder = kind.first;
  const bool has_new_entries = time_of(folder) > began_;
  const std::optional<bool> is_listed = has_new_entries ? was_read_since_change(folder) : true;
  set.is_read &= !has_new_entries || (is_listed == true && !code_folders_.contains(folder));
  const std::int64_t seen = set.newest;
  for (const fs::path& path : entries_of(folder, entries_left_)) {
    if (kind_of_data(path) != kind || record_.files.contains(path)) continue;
    const auto status = file_status(path);
    if (!status || status->changed <= began_ || Mentions::is_bookkeeping(path)) continue;
    const bool is_read = is_listed.value_or(true) && was_read_since_change(path).value_or(true) &&
                         (!has_new_entries || mentions_().is_listed(path));
    if (is_read || (status->changed > set.newest && !set.is_read)) set.sample = path;
    set.is_read |= is_read;
    set.newest = std::max(set.newest, status->changed);
  }
  if (set.newest != seen) {
    set.first_change = set.first_change.value_or(run.ended);
    set.last_change = run.ended;
  }
  // If this run has read a change and mixes nothing, the jobs make such files themselves.
  set.is_output = set.is_read && run.has_passed;
  set.is_read |= !set.first_change;
  return set.is_mixed_by(run);
}

std::map<std::string, std::size_t> InputWatch::run_ended(const Run& run) {
  std::map<std::string, std::size_t> mixed;
  for (auto& [path, file] : files_) {
    if (is_mixed(path, file, run)) mixed[path] = file.first_change.value_or(0);
    if (file.is_input) sets_.try_emplace(kind_of_data(path));
  }
  entries_left_ = kMostListedEntries;
  for (auto& [kind, set] : sets_) {
    if (!set.is_output && is_mixed(kind, set, run))
      mixed[set.sample] = set.first_change.value_or(0);
  }
  return mixed;
}

}  // namespace runbench::launch
