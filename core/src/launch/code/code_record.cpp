#include "launch/code/code_record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <limits>

#include "compare/next_step.hpp"
#include "devices/pool.hpp"
#include "formats/text.hpp"
#include "launch/code/external_search.hpp"
#include "launch/provenance/provenance.hpp"
#include "store/stored_document.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;

constexpr auto names(detail::Spelling /*tag*/, FileKind /*kind*/) {
  return std::array{"script", "binary", "configuration", "other", "planned"};
}

constexpr auto names(detail::Spelling /*tag*/, Reference /*reference*/) {
  return std::array{"nearby", "mentioned", "named"};
}

void fields(auto& io, RecordedFile& self) {
  RUNBENCH_MEMBERS(kind, reference, size, modified);
  io("source", self.is_source);
  io("tracked", self.is_tracked);
  io("only_built", self.is_only_built);
  io("output", self.is_output);
  io("crc32", self.checksum);
}

RUNBENCH_FIELDS(ExternalCode, files, places, pythons, installed, is_unread);
RUNBENCH_FIELDS(CodeRecord, time, files, places, pythons, external);

namespace {

/// The most bytes that are read for the checksums of all code, and of all other files.
constexpr std::int64_t kCodeBytes = std::int64_t{128} << 20U;
constexpr std::int64_t kOtherBytes = std::int64_t{16} << 20U;
/// One file may take at most a quarter of the bytes that are left.
constexpr std::int64_t kFilesPerBudget = 4;

std::optional<std::int64_t> time_of(const fs::path& file) {
  const auto status = file_status(file);
  return status ? std::optional(status->modified) : std::nullopt;
}

/// Tells when the directory's jobs ran, from the times of their files. Those times outlast a killed
/// runbench, and on a network file system they come from the same clock as the jobs' outputs do.
class JobTimes {
 public:
  explicit JobTimes(fs::path root) : root_(std::move(root)) {}

  bool include(std::int64_t time) {
    if (!spans_) read_spans();
    return std::ranges::any_of(
        *spans_, [&](const Span& span) { return span.start <= time && time <= span.end; });
  }

 private:
  struct Span {
    std::int64_t start = 0;
    std::int64_t end = 0;
  };

  void read_spans() {
    spans_.emplace();
    std::error_code ignored;
    for (const fs::path& tries : fs::directory_iterator(root_ / "runs", ignored)) {
      for (const fs::path& run : fs::directory_iterator(tries, ignored))
        add_span({tries, run.filename()});
    }
  }

  /// A Slurm job starts when its node records its provenance.
  void add_span(const store::RunDirectory& run) {
    const bool is_slurm_job = fs::exists(run.ticket_file());
    const auto start = time_of(is_slurm_job ? run.provenance_file() : run.path() / "plan.json");
    if (!start) return;
    Span span{*start, *start};
    for (const fs::path& file : fs::directory_iterator(run.path())) {
      if (file.extension() == ".log" || file.native().ends_with(".exit.json"))
        span.end = std::max(span.end, time_of(file).value_or(0));
    }
    if (!run.has_result() && !fs::exists(run.exit_file({})) && (is_slurm_job || run.is_in_use()))
      span.end = std::numeric_limits<std::int64_t>::max();
    spans_->push_back(span);
  }

  fs::path root_;
  std::optional<std::vector<Span>> spans_;
};

using Changes = std::vector<std::string>;

void append(Changes& changes, Changes more) {
  std::ranges::move(more, std::back_inserter(changes));
}

/// Returns the programs, directories and images that now stand for something else.
Changes replaced_places(const RecordedCode& before, const std::map<std::string, std::string>& now) {
  Changes changes;
  for (const auto& [name, place] : now) {
    if (before.places.contains(name) && before.places.at(name) != place)
      changes.push_back(place + " in place of " + before.places.at(name));
  }
  return changes;
}

std::set<fs::path> folders_of_scripts(const RecordedCode& code) {
  std::set<fs::path> folders;
  for (const auto& [path, file] : code.files) {
    if (file.kind == FileKind::script && !file.is_output)
      folders.insert(fs::path(path).parent_path());
  }
  return folders;
}

/// Judges a file that is not in the record. If a command names it, it belongs to a new case.
bool may_be_used(const fs::path& path, const CodeFile& file, const std::set<fs::path>& folders) {
  if (file.kind == FileKind::planned || file.is_named()) return false;
  const fs::path module = path.filename() == "__init__.py" ? path.parent_path() : path;
  return file.is_tracked || (is_code(file.kind) && folders.contains(module.parent_path()));
}

/// Judges a file that has gone from a directory that is still there. Where a whole directory has
/// gone, it held outputs, or the job will fail without it.
bool may_be_missed(const RecordedFile& file) {
  return file.is_tracked || (file.kind == FileKind::script && !file.is_output);
}

/// Without `jobs`, a run has just ended, and may have written or deleted any of its outputs.
Changes changed_external_files(const ExternalCode& before, const ExternalCode& now,
                               JobTimes* jobs) {
  const auto was_edited = [&](const RecordedFile& file) {
    return jobs != nullptr && !jobs->include(file.modified);
  };
  Changes changes;
  const std::set<fs::path> folders = folders_of_scripts(before);
  for (const auto& [path, file] : now.files) {
    const auto found = before.files.find(path);
    if (found == before.files.end()) {
      if (may_be_used(path, file, folders) && was_edited(file)) changes.push_back(path);
      continue;
    }
    const RecordedFile& old = found->second;
    const bool differs = old.size != file.size || old.checksum != file.checksum;
    if (differs && (old.is_never_output() || was_edited(file))) changes.push_back(path);
  }
  const std::set<fs::path> remaining = folders_of_scripts(now);
  for (const auto& [path, old] : before.files) {
    if (!now.files.contains(path) && (jobs != nullptr ? may_be_missed(old) : old.is_source) &&
        remaining.contains(fs::path(path).parent_path()))
      changes.push_back(path);
  }
  return changes;
}

/// See `changed_external_files` for `jobs`.
Changes external_changes(const ExternalSites& record, const ExternalSites& sites, JobTimes* jobs) {
  Changes changes;
  for (const auto& [site, now] : sites) {
    if (!record.contains(site)) continue;
    const ExternalCode& before = record.at(site);
    if (now.is_unread && !before.is_unread) {
      throw Error(
          fmt::format("cannot check whether the code has changed, because {} does not answer",
                      site),
          "try again when it does; the earlier runs are kept");
    }
    Changes there = changed_external_files(before, now, jobs);
    if (jobs != nullptr && before.is_unread) there.emplace_back("code that could not be read");
    // As on this machine, a job may compile a module inside a package.
    if (jobs != nullptr || now.installed != before.installed)
      append(there, package_changes(before.pythons, now.pythons));
    append(there, replaced_places(before, now.places));
    for (const std::string& change : there) changes.push_back(fmt::format("{} ({})", change, site));
  }
  return changes;
}

/// Adds what the record lacks.
void extend(ExternalCode& record, ExternalCode now, JobTimes& jobs) {
  for (auto& [path, file] : now.files)
    file.is_output = !file.is_source && jobs.include(file.modified);
  record.files.merge(now.files);
  record.places.merge(now.places);
  record.pythons.merge(now.pythons);
  record.installed = now.installed;
}

/// Compares the code that the jobs would run now with the code of the directory's runs.
class CodeComparison {
 public:
  CodeComparison(const store::ResultDirectory& directory, const CodeFiles& now, CheckPoint when)
      : directory_(directory), now_(now), when_(when), jobs_(directory.root()) {}

  Changes since_record(const CodeRecord& record, const ExternalSites& external) {
    Changes changes;
    for (const auto& [path, before] : record.files) {
      if (has_changed(path, before)) changes.push_back(comparison::display_path(path));
    }
    const std::set<fs::path> folders = folders_of_scripts(record);
    for (const auto& [path, file] : now_.files) {
      if (!record.files.contains(path) && may_be_used(path, file, folders) &&
          was_added(path, record.time))
        changes.push_back(comparison::display_path(path));
    }
    Pythons pythons = record.pythons;
    // A node has only the environments in common with the login node.
    std::erase_if(pythons, [&](const auto& python) {
      const std::string& environment = python.second.environment;
      return is_node() && (environment.empty() || !now_.pythons.contains(python.first) ||
                           now_.pythons.at(python.first).environment != environment);
    });
    append(changes, package_changes(pythons, now_.pythons));
    if (!is_node()) append(changes, replaced_places(record, now_.places));
    append(changes, external_changes(record.external, external, &jobs_));
    return changes;
  }

  /// This is for a directory without a record, as release 0.1 left it.
  Changes since_provenance(const system::Environment& environment) {
    const Value before = directory_.provenance();
    if (before.is_null() || is_node()) return {};
    const Value now = collect_provenance(directory_, environment,
                                         devices::vendor_of(directory_.sweep().accelerator));
    Changes changes;
    if (!before["git"].is_null() && before["git"]["commit"] != now["git"]["commit"])
      changes.emplace_back("the commit");
    if (!before["python"].is_null() && before["python"]["packages"] != now["python"]["packages"])
      changes.emplace_back("the Python packages");

    const bool is_as_committed = before["git"]["dirty"] == false && now["git"]["dirty"] == false;
    const auto began = time_of(directory_.root() / "provenance.json");
    for (const auto& [path, file] : now_.files) {
      const bool is_input = file.kind != FileKind::planned &&
                            (file.is_tracked ? !is_as_committed : file.kind != FileKind::other);
      const auto modified = time_of(path);
      const bool is_known_script =
          file.kind == FileKind::script && (file.is_tracked || file.is_named());
      if (is_input && modified > began && (is_known_script || !jobs_.include(*modified)))
        changes.push_back(comparison::display_path(path));
    }
    return changes;
  }

 private:
  bool is_node() const { return when_ == CheckPoint::on_node; }

  bool has_changed(const fs::path& path, const RecordedFile& before) {
    const auto found = now_.files.find(path);
    if (before.is_output && before.kind == FileKind::other) return false;
    if (before.kind == FileKind::planned || (is_node() && path.native().starts_with("/usr/")) ||
        (before.is_only_built && when_ != CheckPoint::after_set_up) ||
        (found != now_.files.end() && found->second.kind == FileKind::planned))
      return false;
    const auto status = file_status(path);
    std::error_code ignored;
    if (!status) return may_be_missed(before) && fs::exists(path.parent_path(), ignored);
    const bool may_be_a_log =
        before.kind == FileKind::other && !before.is_tracked && !before.is_source;
    if (before.starts_the_same(path, *status) && (status->size == before.size || may_be_a_log))
      return false;
    return before.is_never_output() || !jobs_.include(status->modified);
  }

  bool was_added(const fs::path& path, std::int64_t since) {
    const auto status = file_status(path);
    return status && status->changed >= since && !jobs_.include(status->modified);
  }

  const store::ResultDirectory& directory_;
  const CodeFiles& now_;
  CheckPoint when_;
  JobTimes jobs_;
};

}  // namespace

bool RecordedFile::is_never_output() const {
  if (is_source || is_output) return is_source;
  return kind == FileKind::script || (kind == FileKind::binary && is_named()) ||
         (kind == FileKind::configuration && (is_tracked || is_named()));
}

bool RecordedFile::starts_the_same(const fs::path& path, const FileStatus& now) const {
  return checksum ? checksum == checksum_of(path, size) : modified == now.modified;
}

std::optional<CodeRecord> read_code_record(const store::ResultDirectory& directory) {
  try {
    return store::read_document<CodeRecord>(directory.code_file());
  } catch (const store::NewerFormat&) {
    throw;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void write_code_record(const store::ResultDirectory& directory, const CodeRecord& record) {
  store::write_document(directory.code_file(), record);
}

void record_code(const store::ResultDirectory& directory, const system::Environment& environment) {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  const std::optional<CodeRecord> earlier = read_code_record(directory);
  const auto setup = directory.last_try({});
  CodeFiles found = find_code(directory, environment,
                              setup ? time_of(setup->path() / "plan.json") : std::nullopt);
  ExternalSites external = find_external_code(directory, environment);
  CodeComparison comparison(directory, found, CheckPoint::before_run);
  if (!(earlier ? comparison.since_record(*earlier, external)
                : comparison.since_provenance(environment))
           .empty())
    return;

  CodeRecord record = earlier.value_or(CodeRecord{{}, now.count()});
  JobTimes jobs(directory.root());
  std::int64_t code_budget = kCodeBytes;
  std::int64_t other_budget = kOtherBytes;
  for (const auto& [path, file] : found.files) {
    const auto status = file_status(path);
    if (!status || record.files.contains(path)) continue;
    RecordedFile& entry = record.files[path] = {file};
    entry.size = status->size;
    entry.modified = status->modified;
    entry.is_output =
        !file.is_named() && (earlier || !file.is_tracked) && jobs.include(entry.modified);
    entry.is_source = file.is_main || (file.kind == FileKind::script && file.is_tracked &&
                                       !file.may_be_generated && !entry.is_output);
    std::int64_t& budget = entry.is_never_output() ? code_budget : other_budget;
    if (entry.size > budget / kFilesPerBudget) continue;
    entry.checksum = checksum_of(path, entry.size);
    budget -= entry.size;
  }
  record.places.merge(found.places);
  record.pythons.merge(found.pythons);
  for (auto& [site, code] : external) {
    if (!code.is_unread) extend(record.external[site], std::move(code), jobs);
  }
  write_code_record(directory, record);
}

Changes code_changes(const store::ResultDirectory& directory,
                     const system::Environment& environment, CheckPoint when) {
  const std::optional<CodeRecord> record = read_code_record(directory);
  if (!record && directory.provenance().is_null()) return {};
  const CodeFiles found = find_code(directory, environment);
  CodeComparison comparison(directory, found, when);
  if (!record) return comparison.since_provenance(environment);
  const bool asks_others = when != CheckPoint::on_node && !record->external.empty();
  return comparison.since_record(
      *record, asks_others ? find_external_code(directory, environment) : ExternalSites());
}

Changes package_changes(const Pythons& before, const Pythons& now) {
  std::set<std::string> changes;
  for (const auto& [python, imports] : now) {
    if (!before.contains(python)) continue;
    const system::PythonImports& old = before.at(python);
    std::map<std::string, std::string> differing;
    std::ranges::set_symmetric_difference(old.packages, imports.packages,
                                          std::inserter(differing, differing.end()));
    for (const auto& [name, checksum] : differing) changes.insert("the Python package " + name);
    if (old.sources != imports.sources) changes.insert("Python's search path");
  }
  return {changes.begin(), changes.end()};
}

Changes external_changes_during_run(const store::ResultDirectory& directory,
                                    const system::Environment& environment, CodeRecord& record,
                                    const Plan& plan, const store::RunDirectory& run) {
  if (record.time == 0) return {};  // The directory has no record.
  ExternalSites sites = find_external_code(directory, environment, &plan);
  if (sites.empty()) return {};
  Changes changes = external_changes(record.external, sites, nullptr);
  if (!changes.empty()) return changes;

  JobTimes jobs(directory.root());
  const std::int64_t started = time_of(run.path() / "plan.json").value_or(0);
  for (auto& [site, now] : sites) {
    ExternalCode& known = record.external[site];
    known.is_unread |= now.is_unread;
    // A file that a run has not written is an input from now on.
    for (auto& [path, file] : known.files) {
      const auto found = now.files.find(path);
      if (!file.is_output || found == now.files.end()) continue;
      file = found->second;
      file.is_output = file.modified >= started;
    }
    // The run may have started the container or pulled the image. Other new files are its outputs.
    if (!known.files.empty()) now.files.clear();
    extend(known, std::move(now), jobs);
  }
  write_code_record(directory, record);
  return {};
}

std::string list_changes(const std::vector<std::string>& changes) {
  constexpr std::ptrdiff_t kShown = 3;
  if (std::ssize(changes) <= kShown) return formats::join(changes, ", ");
  return fmt::format("{} and {} more",
                     formats::join({changes.begin(), changes.begin() + kShown}, ", "),
                     std::ssize(changes) - kShown);
}

}  // namespace runbench::launch
