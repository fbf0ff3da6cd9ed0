// Keeps the runs of one result directory to one version of the code.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launch/code/code_files.hpp"

namespace runbench::launch {

constexpr const char* kChangedCodeHint = "restore it and resume, or run the suite again";

struct RecordedFile : CodeFile {
  /// No job is expected to write it. This is true of the script or program that a command starts,
  /// and of a tracked script that none of the job's scripts may generate.
  bool is_source = false;
  bool is_output = false;  ///< An earlier job seems to have written it.
  std::int64_t size = 0;
  std::int64_t modified = 0;
  std::optional<std::int64_t> checksum;  ///< Without a checksum, the size and the time decide.

  /// A job may write any other file, so a change to that counts only if no job was running.
  bool is_never_output() const;
  /// Returns whether a local file still has the recorded bytes, whatever follows them.
  bool starts_the_same(const std::filesystem::path& path, const FileStatus& now) const;
};

/// The code on one machine or in one container. The members are as in `CodeFiles`.
struct RecordedCode {
  std::map<std::string, RecordedFile> files;
  std::map<std::string, std::string> places;
  Pythons pythons;
};

/// The code on another host or in a container, with times by this machine's clock. The `places` of
/// a container engine are its images.
struct ExternalCode : RecordedCode {
  std::int64_t installed = 0;  ///< When a Python package was last installed or removed.
  /// It did not answer. In a record, a job has passed there although its code was not known.
  bool is_unread = false;
};

/// The keys are names for messages, such as "node1" or "the container dev".
using ExternalSites = std::map<std::string, ExternalCode>;

/// A result directory's `code.json`.
struct CodeRecord : RecordedCode {
  std::int64_t time = 0;
  ExternalSites external;
};

/// Returns nothing if the file is damaged or missing.
std::optional<CodeRecord> read_code_record(const store::ResultDirectory& directory);

void write_code_record(const store::ResultDirectory& directory, const CodeRecord& record);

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

/// Returns the packages that differ, for each interpreter that both sides have.
std::vector<std::string> package_changes(const Pythons& before, const Pythons& now);

/// Compares the hosts and containers of a run that has passed with the record, and records what the
/// run has shown about them. Throws if one that is in the record no longer answers.
std::vector<std::string> external_changes_during_run(const store::ResultDirectory& directory,
                                                     const system::Environment& environment,
                                                     CodeRecord& record, const Plan& plan,
                                                     const store::RunDirectory& run);

/// Returns a text such as "train.py, model.py, data.py and 3 more".
std::string list_changes(const std::vector<std::string>& changes);

}  // namespace runbench::launch
