// Keeps the runs of one result directory to one version of the code.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launch/code/code_files.hpp"
#include "launch/code/external_code.hpp"

namespace runbench::launch {

constexpr const char* kChangedCodeHint = "restore it and resume, or run the suite again";

struct RecordedFile {
  FileKind kind = FileKind::other;
  bool is_named = false;      ///< A command names it.
  bool is_mentioned = false;  ///< No command names it, but a script does.
  /// No job is expected to write it. This is true of the script or program that a command starts,
  /// and of a tracked script whose path is in none of the job's Python scripts.
  bool is_source = false;
  bool is_tracked = false;
  bool is_only_built = false;
  bool is_output = false;  ///< An earlier job seems to have written it.
  std::int64_t size = 0;
  std::int64_t modified = 0;
  std::optional<std::int64_t> checksum;  ///< Without a checksum, the size and the time decide.

  bool is_only_nearby() const { return !is_named && !is_mentioned && !is_tracked; }
  /// Returns whether the file still has the recorded bytes, whatever follows them.
  bool starts_the_same(const std::filesystem::path& path, const FileStatus& now) const;
};

/// A result directory's `code.json`. The members are as in `CodeFiles`.
struct CodeRecord {
  std::int64_t time = 0;
  std::map<std::string, RecordedFile> files;
  std::map<std::string, std::string> places;
  std::map<std::string, system::PythonImports> pythons;
  ExternalChecksums external;
};

/// Returns nothing if the file is damaged or missing.
std::optional<CodeRecord> read_code_record(const store::ResultDirectory& directory);

/// Adds the code that the jobs would run now to the directory's record. It does nothing if that
/// code differs from the code of the runs so far.
void record_code(const store::ResultDirectory& directory, const system::Environment& environment);

/// When the code is compared with its record.
enum class CheckPoint {
  before_run,
  after_set_up,  ///< The small files that the earlier set-up wrote count too.
  on_node,       ///< A Slurm node's system software may differ from the login node's.
};

/// Returns the files, programs and Python packages that differ from the record, apart from what the
/// jobs themselves wrote. Without a record, it compares the provenance and the times of files.
std::vector<std::string> code_changes(const store::ResultDirectory& directory,
                                      const system::Environment& environment,
                                      CheckPoint when = CheckPoint::before_run);

/// Returns the part of those changes that concerns the installed Python packages.
std::vector<std::string> package_changes(const store::ResultDirectory& directory,
                                         const system::Environment& environment);

/// Records that these files are no outputs, so that a change to them counts whenever it was made.
void mark_as_source(const store::ResultDirectory& directory, const std::vector<std::string>& paths);

/// Returns a text such as "train.py, model.py, data.py and 3 more".
std::string list_changes(const std::vector<std::string>& changes);

}  // namespace runbench::launch
