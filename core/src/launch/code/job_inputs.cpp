#include "launch/code/job_inputs.hpp"

#include <fmt/format.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <fstream>

#include "formats/text.hpp"
#include "launch/code/writers.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;
namespace {

/// The fields of this file end with a NUL byte, because names need not be UTF-8.
constexpr const char* kReadDataFile = "read-data";

/// A job watches this many files besides the recorded ones.
constexpr std::size_t kMostUnrecordedFiles = 50'000;

std::string kind_name(const fs::path& file) {
  return file.parent_path() / ("*" + file.extension().string());
}

/// Cases may each add and read files of their own, so only further files make another version of a
/// directory.
bool are_mixed(const std::string& name, const DataRead& one, const DataRead& other) {
  if (!one.only_change.empty() && one.only_change == other.only_change) return true;
  if (!one.is_left_alone && !other.is_left_alone) return false;
  if (fs::path(name).stem() != "*")
    return one.versions != other.versions || one.versions.size() > 1;
  return std::ranges::includes(one.versions, other.versions) !=
         std::ranges::includes(other.versions, one.versions);
}

std::string change_on_this_node(const FileStatus& status) {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  return fmt::format("{} {}", boot, status.changed);
}

void write_notes(const fs::path& file, const std::map<std::string, DataRead>& notes) {
  std::string text;
  for (const auto& [name, read] : notes) {
    text +=
        fmt::format("{1}{0}{2}{0}{3}{0}{4}{0}", '\0', name, read.is_left_alone, read.only_change,
                    formats::join({read.versions.begin(), read.versions.end()}, "/"));
  }
  formats::write_atomically(file, text);
}

void for_each_note(const fs::path& file, const auto& visit) {
  std::ifstream stream(file);
  for (std::string name; std::getline(stream, name, '\0');) {
    std::array<std::string, 3> fields;
    for (std::string& field : fields) std::getline(stream, field, '\0');
    const std::vector<std::string> versions = formats::split_list(fields[2], "/");
    visit(name, DataRead{{versions.begin(), versions.end()}, fields[0] == "true", fields[1]});
  }
}

/// NFS remembers that a name was missing until its directory is read again.
std::vector<fs::path> note_files_in(const fs::path& results) {
  std::vector<fs::path> files;
  std::error_code missing;
  for (const fs::path& tries : fs::directory_iterator(results / "runs", missing)) {
    for (const fs::path& run : fs::directory_iterator(tries, missing)) {
      std::copy_if(fs::directory_iterator(run, missing), {}, std::back_inserter(files),
                   [](const fs::path& file) { return file.filename() == kReadDataFile; });
    }
  }
  return files;
}

}  // namespace

void JobInputs::Uses::add(char use) {
  constexpr std::size_t kLongest = 6;
  if (order.ends_with(use)) return;
  order += use;
  if (order.size() > kLongest) order.resize(order.size() - 2);
}

JobInputs::JobInputs(const CodeRecord& record, const std::set<fs::path>& folders)
    : record_(record), folders_(folders), events_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)) {
  for (const fs::path& folder : folders_) add_files(folder, true);
  std::set<fs::path> places;
  for (const auto& [path, file] : files_) places.insert(file.target.parent_path());
  for (const fs::path& place : places) {
    const int watch = ::inotify_add_watch(events_.get(), place.c_str(),
                                          IN_OPEN | IN_CLOSE | IN_MOVED_TO | IN_ONLYDIR);
    if (watch >= 0) watched_[watch] = place;
    if (watch < 0) unwatched_.insert(place);
  }
  // The kernel keeps only 16,384 events, and drops the later ones.
  reader_ = std::jthread([this](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(50)))
      take_events();
  });
}

void JobInputs::add_files(const fs::path& folder, bool is_start) {
  std::error_code missing;
  const fs::path place = fs::canonical(folder, missing);
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, missing)) {
    const fs::path& path = entry.path();
    const auto recorded = record_.files.find(path);
    const bool is_data =
        recorded != record_.files.end()
            ? !is_code(recorded->second.kind) && recorded->second.kind != FileKind::planned
            : files_.size() < record_.files.size() + kMostUnrecordedFiles;
    if (!is_data || files_.contains(path) || path.filename().native().starts_with('.') ||
        Mentions::is_bookkeeping(path) || !entry.is_regular_file(missing))
      continue;
    const File& file = files_[path] = {
        is_start ? file_status(path) : std::nullopt,
        entry.is_symlink(missing) ? fs::canonical(path, missing) : place / path.filename()};
    targets_.insert(file.target);
  }
}

void JobInputs::take_events() {
  std::vector<char> buffer(std::size_t{1} << 16U);
  for (ssize_t size = 0; (size = ::read(events_.get(), buffer.data(), buffer.size())) > 0;) {
    inotify_event event{};
    for (const char* at = buffer.data(); at < buffer.data() + size;
         at += sizeof event + event.len) {
      std::memcpy(&event, at, sizeof event);
      if (watched_.contains(event.wd) && (event.len == 0 || (event.mask & IN_ISDIR) == 0))
        take_event(watched_.at(event.wd) / (event.len == 0 ? "" : at + sizeof event), event.mask);
    }
  }
}

/// A file that is still open when another process writes it was read before that.
void JobInputs::take_event(const fs::path& path, unsigned mask) {
  if (uses_.size() > files_.size() + kMostUnrecordedFiles && !uses_.contains(path) &&
      !targets_.contains(path))
    return;
  Uses& uses = uses_[path];
  if ((mask & IN_OPEN) != 0) ++uses.open;
  if ((mask & IN_CLOSE) != 0) uses.open = std::max(uses.open - 1, 0);
  const bool is_write = (mask & (IN_CLOSE_WRITE | IN_MOVED_TO)) != 0;
  if ((mask & IN_CLOSE_NOWRITE) != 0 || (is_write && uses.open > 0)) uses.add('R');
  if (is_write) uses.add('W');
  if (is_write && !targets_.contains(path)) uses_[path.parent_path() / ""].add('W');
}

void JobInputs::stop() {
  reader_ = {};
  take_events();
  for (const fs::path& folder : folders_) add_files(folder, false);
}

std::string JobInputs::version_of(const std::string& path, const FileStatus& status,
                                  bool is_current) const {
  const auto recorded = record_.files.find(path);
  const bool is_recorded = recorded != record_.files.end() &&
                           recorded->second.size == status.size &&
                           (recorded->second.modified == status.modified ||
                            (is_current && recorded->second.starts_the_same(path, status)));
  return is_recorded ? "recorded" : fmt::format("{} {}", status.size, status.modified);
}

/// A change without an event came from another host, at any time. Without a watch, the job may have
/// read any recorded file that it has not written.
std::optional<DataRead> JobInputs::read_of(const std::string& path, const File& file) {
  const auto now = file_status(path);
  const bool is_watched = !unwatched_.contains(file.target.parent_path());
  const bool is_unchanged = now == file.at_start;
  std::string order = uses_[file.target].order;
  if (is_unchanged && (!order.empty() || (!is_watched && record_.files.contains(path))))
    order = "R";
  if (!now || order.find('R') == std::string::npos) return std::nullopt;
  DataRead read{.is_left_alone = order == "R"};
  if (file.at_start && order.front() == 'R')
    read.versions.insert(version_of(path, *file.at_start, is_unchanged));
  if (order.back() == 'R' || read.versions.empty())
    read.versions.insert(version_of(path, *now, true));
  if (order == "RWR" && read.versions.size() > 1) read.only_change = change_on_this_node(*now);
  return read;
}

/// A job that does not list a directory asks for a new file by its name, as for its own cache.
/// Python lists the directories of its modules.
JobInputs::Notes JobInputs::own_notes(const Mentions& mentions) {
  std::set<fs::path> code_folders;
  for (const auto& [path, file] : record_.files) {
    if (file.kind == FileKind::script) code_folders.insert(fs::path(path).parent_path());
  }
  Notes notes;
  std::error_code missing;
  for (const auto& [name, file] : files_) {
    const std::optional<DataRead> read = read_of(name, file);
    if (!read) continue;
    if (file.at_start) notes[name] = *read;  // Several jobs may make one new file at once.
    const fs::path path = name;
    const std::string& listings = uses_[fs::canonical(path.parent_path(), missing) / ""].order;
    if (listings.find('R') == std::string::npos ||
        (code_folders.contains(path.parent_path()) && !mentions.is_listed(path)))
      continue;
    DataRead& kind =
        notes.try_emplace(kind_name(path), DataRead{.is_left_alone = true}).first->second;
    const FileStatus status = file_status(name).value_or(FileStatus());
    if (record_.files.contains(name) || status.changed < record_.time) continue;
    kind.versions.insert(path.filename());
    kind.is_left_alone &= read->is_left_alone;
    if (!file.at_start && listings == "RWR") kind.only_change = change_on_this_node(status);
  }
  for (const auto& [name, file] : files_) {
    const auto kind = file.at_start ? notes.end() : notes.find(kind_name(name));
    if (kind != notes.end() && scan::contains(uses_[file.target].order, "W"))
      kind->second.is_left_alone = false;
  }
  return notes;
}

/// A job writes its note before it reads the others, so that of two jobs that end together, at
/// least one sees the other.
std::vector<std::string> JobInputs::compare_with_other_jobs(const store::RunDirectory& run,
                                                            const Mentions& mentions) {
  const Notes own = own_notes(mentions);
  if (own.empty()) return {};
  const fs::path own_file = run.path() / kReadDataFile;
  write_notes(own_file, own);
  std::set<std::string> mixed;
  for (const fs::path& file : note_files_in(run.root())) {
    std::error_code gone;
    const bool is_superseded = time_of(file) < record_.time;
    if (is_superseded || fs::equivalent(file, own_file, gone)) continue;
    for_each_note(file, [&](const std::string& name, const DataRead& other) {
      if (!own.contains(name) || !are_mixed(name, own.at(name), other)) return;
      const fs::path path = name;
      if (path.stem() != "*") return static_cast<void>(mixed.insert(name));
      for (const std::string& added : std::max(own.at(name).versions, other.versions,
                                               [](auto&a, auto&b) { return a.size() < b.size(); }))
        mixed.insert(path.parent_path() / added);
    });
  }
  if (!mixed.empty()) fs::remove(own_file);
  return {mixed.begin(), mixed.end()};
}

}  // namespace runbench::launch
