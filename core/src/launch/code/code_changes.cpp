#include "launch/code/code_changes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "compare/next_step.hpp"
#include "devices/pool.hpp"
#include "formats/text.hpp"
#include "launch/code/external_search.hpp"
#include "launch/code/mentions.hpp"
#include "launch/code/writers.hpp"
#include "launch/provenance/provenance.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;
namespace {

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

/// Tells from a record's directories whether a file that has appeared or gone matters to the jobs.
class InputFolders {
 public:
  explicit InputFolders(const RecordedCode& code) {
    for (const auto& [name, file] : code.files) {
      const fs::path path = name;
      if (file.is_output || file.kind == FileKind::planned) continue;
      if (file.kind == FileKind::script) scripts_.insert(path.parent_path());
      if (!is_code(file.kind)) data_.emplace(path.parent_path(), path.extension());
    }
    for (const auto& [name, place] : code.places) roots_.insert(place);
  }

  bool has_scripts(const fs::path& folder) const { return scripts_.contains(folder); }

  bool is_for_code(const fs::path& folder) const {
    return has_scripts(folder) || roots_.contains(folder);
  }

  bool has_others_like(const fs::path& file) const {
    return data_.contains({file.parent_path(), file.extension()});
  }

  /// Judges a file that is not in the record. If a command names it, it belongs to a new case.
  bool may_use(const fs::path& path, const CodeFile& file) const {
    if (file.kind == FileKind::planned || file.is_named()) return false;
    const fs::path module = path.filename() == "__init__.py" ? path.parent_path() : path;
    return file.is_tracked || (is_code(file.kind) && has_scripts(module.parent_path()));
  }

 private:
  std::set<fs::path> scripts_;
  std::set<fs::path> roots_;
  std::set<std::pair<fs::path, fs::path>> data_;  ///< Each directory with each of its extensions.
};

/// Judges a file that has gone from a directory that is still there. Where a whole directory has
/// gone, it held outputs, or the job will fail without it.
bool may_be_missed(const RecordedFile& file) {
  return file.is_tracked || (file.kind == FileKind::script && !file.is_output);
}

/// Without `jobs`, a run has just ended, and may have written or deleted any of its outputs.
Changes changed_external_files(const ExternalCode& before, const ExternalCode& now, JobTimes* jobs,
                               bool counts_data) {
  const auto was_edited = [&](const RecordedFile& file) {
    return jobs != nullptr && !jobs->include(file.modified);
  };
  Changes changes;
  const InputFolders folders(before);
  for (const auto& [path, file] : now.files) {
    if (file.is_data && (!counts_data || is_log_or_note(path))) continue;
    const auto found = before.files.find(path);
    if (found == before.files.end()) {
      if (folders.may_use(path, file) && was_edited(file)) changes.push_back(path);
      continue;
    }
    const RecordedFile& old = found->second;
    if (old.is_data && old.is_output) continue;
    const bool differs = old.size != file.size || old.checksum != file.checksum;
    if (differs && (old.is_never_output() || was_edited(file))) changes.push_back(path);
  }
  return changes;
}

/// See `changed_external_files` for `jobs`.
Changes deleted_external_files(const ExternalCode& before, const ExternalCode& now,
                               const JobTimes* jobs) {
  Changes changes;
  const InputFolders remaining(now);
  for (const auto& [path, old] : before.files) {
    if (!now.files.contains(path) && (jobs != nullptr ? may_be_missed(old) : old.is_source) &&
        remaining.has_scripts(fs::path(path).parent_path()))
      changes.push_back(path);
  }
  return changes;
}

/// See `changed_external_files` for `jobs`.
Changes external_changes(const ExternalSites& record, const ExternalSites& sites, JobTimes* jobs,
                         bool counts_data = false) {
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
    Changes there = changed_external_files(before, now, jobs, counts_data);
    append(there, deleted_external_files(before, now, jobs));
    if (jobs != nullptr && before.is_unread) there.emplace_back("code that could not be read");
    // As on this machine, a job may compile a module inside a package.
    if (jobs != nullptr || now.installed != before.installed)
      append(there, package_changes(before.pythons, now.pythons));
    append(there, replaced_places(before, now.places));
    for (const std::string& change : there) changes.push_back(fmt::format("{} ({})", change, site));
  }
  return changes;
}

class CodeComparison {
 public:
  CodeComparison(const store::ResultDirectory& directory, const CodeRecord& record,
                 const system::Environment& environment, const CodeFiles& now, CheckPoint when)
      : directory_(directory),
        record_(record),
        environment_(environment),
        now_(now),
        when_(when),
        jobs_(directory.root()) {}

  Changes find_changes(const ExternalSites& external) {
    Changes changes;
    for (const auto& [path, before] : record_.files) {
      if (has_changed(path, before) && !mentions().is_unrelated(path, before))
        changes.push_back(comparison::display_path(path));
    }
    for (const auto& [path, file] : now_.files) {
      if (!record_.files.contains(path) && was_added(path, file) &&
          !mentions().is_unrelated(path, file))
        changes.push_back(comparison::display_path(path));
    }
    Pythons pythons = record_.pythons;
    // A node has only the environments in common with the login node.
    std::erase_if(pythons, [&](const auto& python) {
      const std::string& environment = python.second.environment;
      return is_node() && (environment.empty() || !now_.pythons.contains(python.first) ||
                           now_.pythons.at(python.first).environment != environment);
    });
    append(changes, package_changes(pythons, now_.pythons));
    if (!is_node()) append(changes, replaced_places(record_, now_.places));
    append(changes,
           external_changes(record_.external, external, &jobs_, when_ == CheckPoint::later_call));
    return changes;
  }

 private:
  bool is_node() const { return when_ == CheckPoint::on_node; }

  bool counts(const fs::path& path, const CodeFile& file) const {
    if (file.kind == FileKind::planned || (is_node() && path.native().starts_with("/usr/")))
      return false;
    return !file.is_data || (when_ <= CheckPoint::after_set_up && !logs_.contains(path));
  }

  bool has_changed(const fs::path& path, const RecordedFile& before) {
    const auto found = now_.files.find(path);
    if (!counts(path, before) || (before.is_output && before.kind == FileKind::other) ||
        (found != now_.files.end() && found->second.kind == FileKind::planned))
      return false;
    const auto status = file_status(path);
    if (!status) return was_removed(path, before);
    // A job on the same node would take a read from here for its own.
    if (is_node() && status->size == before.size && status->modified == before.modified)
      return false;
    if (!before.is_never_output() && jobs_.include(status->modified)) return false;
    // Several sweeps may append to one file.
    const bool may_grow = before.kind == FileKind::other && !before.is_tracked &&
                          !before.is_source &&
                          (when_ != CheckPoint::later_call || is_log_or_note(path));
    return !before.starts_the_same(path, *status) || (status->size != before.size && !may_grow);
  }

  bool was_removed(const fs::path& path, const RecordedFile& before) {
    const auto removed = time_of(path.parent_path());
    return removed && before.modified != 0 &&
           (may_be_missed(before) ||
            (!before.is_output && !jobs_.include(*removed) && is_in_a_data_set(path)));
  }

  bool was_added(const fs::path& path, const CodeFile& file) {
    const auto status = counts(path, file) ? file_status(path) : std::nullopt;
    return status && status->changed >= record_.time && !jobs_.include(status->modified) &&
           (folders_.may_use(path, file) || (!file.is_named() && is_in_a_data_set(path)));
  }

  /// A job may read all files of one kind in a directory, as in `conf/*.txt`. People save all kinds
  /// of files in the working directory and beside their scripts, so a file there counts only if a
  /// wildcard in the code matches it.
  bool is_in_a_data_set(const fs::path& file) {
    if (when_ != CheckPoint::later_call || is_named_like_output(file)) return false;
    return folders_.is_for_code(file.parent_path()) ? mentions().matches_wildcard(file)
                                                    : folders_.has_others_like(file);
  }

  const Mentions& mentions() {
    if (!mentions_) mentions_.emplace(record_, directory_.sweep().plan, environment_);
    return *mentions_;
  }

  const store::ResultDirectory& directory_;
  const CodeRecord& record_;
  const system::Environment& environment_;
  const CodeFiles& now_;
  CheckPoint when_;
  JobTimes jobs_;
  InputFolders folders_{record_};
  std::optional<Mentions> mentions_;
  std::set<std::string> logs_ = files_written_by_pipeline();
};

/// This is for a directory without a record, as release 0.1 left it.
Changes changes_since_provenance(const store::ResultDirectory& directory,
                                 const system::Environment& environment, const CodeFiles& code) {
  const Value before = directory.provenance();
  if (before.is_null()) return {};
  const Value now =
      collect_provenance(directory, environment, devices::vendor_of(directory.sweep().accelerator));
  Changes changes;
  if (!before["git"].is_null() && before["git"]["commit"] != now["git"]["commit"])
    changes.emplace_back("the commit");
  if (!before["python"].is_null() && before["python"]["packages"] != now["python"]["packages"])
    changes.emplace_back("the Python packages");

  const bool is_as_committed = before["git"]["dirty"] == false && now["git"]["dirty"] == false;
  JobTimes jobs(directory.root());
  const auto began = time_of(directory.root() / "provenance.json");
  for (const auto& [path, file] : code.files) {
    const bool is_input = file.kind != FileKind::planned &&
                          (file.is_tracked ? !is_as_committed : file.kind != FileKind::other);
    const auto modified = time_of(path);
    const bool is_known_script =
        file.kind == FileKind::script && (file.is_tracked || file.is_named());
    if (is_input && modified > began && (is_known_script || !jobs.include(*modified)))
      changes.push_back(comparison::display_path(path));
  }
  return changes;
}

}  // namespace

Changes changes_since(const std::optional<CodeRecord>& record,
                      const store::ResultDirectory& directory,
                      const system::Environment& environment, const CodeFiles& now,
                      const ExternalSites& external, CheckPoint when) {
  if (record)
    return CodeComparison(directory, *record, environment, now, when).find_changes(external);
  return when == CheckPoint::on_node ? Changes()
                                     : changes_since_provenance(directory, environment, now);
}

Changes code_changes(const store::ResultDirectory& directory,
                     const system::Environment& environment, CheckPoint when) {
  const std::optional<CodeRecord> record = read_code_record(directory);
  if (!record && directory.provenance().is_null()) return {};
  const bool asks_others = record && when != CheckPoint::on_node && !record->external.empty();
  return changes_since(record, directory, environment,
                       find_code(directory, environment, when != CheckPoint::on_node),
                       asks_others ? find_external_code(directory, environment) : ExternalSites(),
                       when);
}

Changes possible_edits(const store::ResultDirectory& directory) {
  const CodeRecord record = read_code_record(directory).value_or(CodeRecord());
  Changes changes;
  for (const auto& [path, file] : record.files) {
    if (file.may_be_edited) changes.push_back(comparison::display_path(path));
  }
  return changes;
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
    known.extend(std::move(now), jobs);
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
