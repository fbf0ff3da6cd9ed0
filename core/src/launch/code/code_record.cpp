#include "launch/code/code_record.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <limits>

#include "compare/next_step.hpp"
#include "devices/pool.hpp"
#include "formats/text.hpp"
#include "launch/code/provenance.hpp"
#include "store/stored_document.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;

constexpr auto names(detail::Spelling /*tag*/, FileKind /*kind*/) {
  return std::array{"script", "binary", "configuration", "other", "planned"};
}

void fields(auto& io, RecordedFile& self) {
  RUNBENCH_MEMBERS(kind, size, modified);
  io("named", self.is_named);
  io("mentioned", self.is_mentioned);
  io("source", self.is_source);
  io("tracked", self.is_tracked);
  io("only_built", self.is_only_built);
  io("output", self.is_output);
  io("crc32", self.checksum);
}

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

/// A job may write any other file, so a change to that counts only if no job was running.
bool is_never_output(const RecordedFile& file) {
  if (file.is_source || file.is_output) return file.is_source;
  return file.kind == FileKind::script || (file.kind == FileKind::binary && file.is_named) ||
         (file.kind == FileKind::configuration && (file.is_tracked || file.is_named));
}

std::optional<std::int64_t> start_of_set_up(const store::ResultDirectory& directory) {
  const auto setup = directory.last_try({});
  return setup ? time_of(setup->path() / "plan.json") : std::nullopt;
}

class CodeComparison {
 public:
  CodeComparison(const store::ResultDirectory& directory, const system::Environment& environment,
                 const CodeFiles& now, CheckPoint when)
      : directory_(directory),
        environment_(environment),
        when_(when),
        now_(now),
        jobs_(directory.root()) {}

  std::vector<std::string> changes(const std::optional<CodeRecord>& record) && {
    if (record) {
      compare_with(*record);
    } else if (const Value before = directory_.provenance(); !before.is_null() && !is_node()) {
      compare_with_provenance(before);
    }
    return std::move(changes_);
  }

  const std::vector<std::string>& compare_packages(const CodeRecord& record) {
    for (const auto& [name, imports] : now_.pythons) {
      if (record.pythons.contains(name)) compare_pythons(record.pythons.at(name), imports);
    }
    return changes_;
  }

 private:
  bool is_node() const { return when_ == CheckPoint::on_node; }

  void compare_with(const CodeRecord& record) {
    std::set<fs::path> code_folders;
    for (const auto& [path, before] : record.files) {
      if (before.kind == FileKind::script && !before.is_output)
        code_folders.insert(fs::path(path).parent_path());
      if (has_changed(path, before)) changes_.push_back(comparison::display_path(path));
    }
    for (const auto& [path, file] : now_.files) {
      if (!record.files.contains(path) && may_be_used(path, file, code_folders) &&
          was_added(path, record.time))
        changes_.push_back(comparison::display_path(path));
    }
    compare_packages(record);
    for (const auto& [name, place] : now_.places) {
      if (!is_node() && record.places.contains(name) && record.places.at(name) != place)
        changes_.push_back(place + " in place of " + record.places.at(name));
    }
    if (!is_node() && !record.external.empty()) compare_external(record.external);
  }

  void compare_external(const ExternalChecksums& before) {
    const ExternalCode now = find_external_code(directory_, environment_);
    for (const std::string& place : now.unreachable) {
      if (before.contains(place)) {
        throw Error(
            fmt::format("cannot check whether the code has changed, because {} does not answer",
                        place),
            "try again when it does; the earlier runs are kept");
      }
    }
    std::ranges::move(now.changes_since(before), std::back_inserter(changes_));
  }

  void compare_with_provenance(const Value& before) {
    const Value now = collect_provenance(directory_, environment_,
                                         devices::vendor_of(directory_.sweep().accelerator));
    if (!before["git"].is_null() && before["git"]["commit"] != now["git"]["commit"])
      changes_.emplace_back("the commit");
    if (!before["python"].is_null() && before["python"]["packages"] != now["python"]["packages"])
      changes_.emplace_back("the Python packages");

    const bool is_as_committed = before["git"]["dirty"] == false && now["git"]["dirty"] == false;
    const auto began = time_of(directory_.root() / "provenance.json");
    for (const auto& [path, file] : now_.files) {
      const bool is_input = file.kind != FileKind::planned &&
                            (file.is_tracked ? !is_as_committed : file.kind != FileKind::other);
      const auto modified = time_of(path);
      const bool is_known_script =
          file.kind == FileKind::script && (file.is_tracked || file.reference == Reference::named);
      if (is_input && modified > began && (is_known_script || !jobs_.include(*modified)))
        changes_.push_back(comparison::display_path(path));
    }
  }

  bool has_changed(const fs::path& path, const RecordedFile& before) {
    const auto found = now_.files.find(path);
    if (before.is_output && before.kind == FileKind::other) return false;
    if (before.kind == FileKind::planned || (is_node() && path.native().starts_with("/usr/")) ||
        (before.is_only_built && when_ != CheckPoint::after_set_up) ||
        (found != now_.files.end() && found->second.kind == FileKind::planned))
      return false;
    const auto status = file_status(path);
    if (!status) {
      // Where a whole directory has gone, it held outputs, or the job will fail without it.
      std::error_code ignored;
      return (before.is_tracked || (before.kind == FileKind::script && !before.is_output)) &&
             fs::exists(path.parent_path(), ignored);
    }
    const bool may_be_a_log =
        before.kind == FileKind::other && !before.is_tracked && !before.is_source;
    if (before.starts_the_same(path, *status) && (status->size == before.size || may_be_a_log))
      return false;
    return is_never_output(before) || !jobs_.include(status->modified);
  }

  /// Judges a file that is not in the record. If a command names it, it belongs to a new case.
  static bool may_be_used(const fs::path& path, const CodeFile& file,
                          const std::set<fs::path>& code_folders) {
    if (file.kind == FileKind::planned || file.reference == Reference::named) return false;
    const fs::path module = path.filename() == "__init__.py" ? path.parent_path() : path;
    return file.is_tracked || (is_code(file.kind) && code_folders.contains(module.parent_path()));
  }

  bool was_added(const fs::path& path, std::int64_t since) {
    const auto status = file_status(path);
    return status && status->changed >= since && !jobs_.include(status->modified);
  }

  void compare_pythons(const system::PythonImports& before, const system::PythonImports& now) {
    if (is_node() && (now.environment.empty() || now.environment != before.environment)) return;
    std::set<std::string> names;
    for (const auto* side : {&before, &now}) {
      for (const auto& package : side->packages) {
        const auto lacks_it = [&](const auto& all) {
          return !all.contains(package.first) || all.at(package.first) != package.second;
        };
        if (lacks_it(before.packages) || lacks_it(now.packages)) names.insert(package.first);
      }
    }
    for (const std::string& name : names) changes_.push_back("the Python package " + name);
    if (before.sources != now.sources) changes_.emplace_back("Python's search path");
  }

  const store::ResultDirectory& directory_;
  const system::Environment& environment_;
  CheckPoint when_;
  const CodeFiles& now_;
  JobTimes jobs_;
  std::vector<std::string> changes_;
};

}  // namespace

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

void record_code(const store::ResultDirectory& directory, const system::Environment& environment) {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  const std::optional<CodeRecord> earlier = read_code_record(directory);
  CodeFiles found = find_code(directory, environment, start_of_set_up(directory));
  if (!CodeComparison(directory, environment, found, CheckPoint::before_run)
           .changes(earlier)
           .empty())
    return;
  CodeRecord record = earlier.value_or(CodeRecord{now.count()});
  JobTimes jobs(directory.root());
  std::int64_t code_budget = kCodeBytes;
  std::int64_t other_budget = kOtherBytes;
  for (const auto& [path, file] : found.files) {
    const auto status = file_status(path);
    if (!status || record.files.contains(path)) continue;
    RecordedFile& entry =
        record.files[path] = {.kind = file.kind,
                              .is_named = file.reference == Reference::named,
                              .is_mentioned = file.reference == Reference::mentioned,
                              .is_tracked = file.is_tracked,
                              .is_only_built = file.is_only_built,
                              .size = status->size,
                              .modified = status->modified};
    entry.is_output =
        !entry.is_named && (earlier || !entry.is_tracked) && jobs.include(entry.modified);
    entry.is_source = file.is_main || (file.kind == FileKind::script && file.is_tracked &&
                                       !file.is_named_in_python && !entry.is_output);
    std::int64_t& budget = is_never_output(entry) ? code_budget : other_budget;
    if (entry.size > budget / kFilesPerBudget) continue;
    entry.checksum = checksum_of(path, entry.size);
    budget -= entry.size;
  }
  record.places.merge(found.places);
  record.pythons.merge(found.pythons);
  for (auto& [place, checksums] : find_external_code(directory, environment).checksums)
    record.external[place].merge(checksums);
  store::write_document(directory.code_file(), record);
}

std::vector<std::string> code_changes(const store::ResultDirectory& directory,
                                      const system::Environment& environment, CheckPoint when) {
  const std::optional<CodeRecord> record = read_code_record(directory);
  if (!record && directory.provenance().is_null()) return {};
  return CodeComparison(directory, environment, find_code(directory, environment), when)
      .changes(record);
}

std::vector<std::string> package_changes(const store::ResultDirectory& directory,
                                         const system::Environment& environment) {
  return CodeComparison(directory, environment, find_code(directory, environment),
                        CheckPoint::before_run)
      .compare_packages(read_code_record(directory).value_or(CodeRecord()));
}

void mark_as_source(const store::ResultDirectory& directory,
                    const std::vector<std::string>& paths) {
  std::optional<CodeRecord> record = read_code_record(directory);
  if (!record) return;
  for (const std::string& path : paths) {
    record->files[path].is_source = true;
    record->files[path].is_output = false;
  }
  store::write_document(directory.code_file(), *record);
}

std::string list_changes(const std::vector<std::string>& changes) {
  constexpr std::ptrdiff_t kShown = 3;
  if (std::ssize(changes) <= kShown) return formats::join(changes, ", ");
  return fmt::format("{} and {} more",
                     formats::join({changes.begin(), changes.begin() + kShown}, ", "),
                     std::ssize(changes) - kShown);
}

}  // namespace runbench::launch
