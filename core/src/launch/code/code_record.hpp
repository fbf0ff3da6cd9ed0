// Records the code, data and variables that the runs of one result directory have used.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launch/code/code_files.hpp"

namespace runbench::launch {

class JobTimes;

struct RecordedFile : CodeFile {
  /// No job is expected to write it. This is true of the script or program that a command starts,
  /// and of a tracked script that none of the job's scripts may generate.
  bool is_source = false;
  bool is_output = false;  ///< An earlier job seems to have written it.
  /// It changed during just one run, and there are signs that the job did not write it.
  bool may_be_edited = false;
  bool was_read = false;  ///< Something read it during a run, and had not written it first.
  std::int64_t size = 0;
  std::int64_t modified = 0;             ///< It is 0 for a file that turned up while the jobs ran.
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

  /// Adds what this record lacks.
  void extend(ExternalCode now, JobTimes& jobs);
};

/// The keys are names for messages, such as "node1" or "the container dev".
using ExternalSites = std::map<std::string, ExternalCode>;

using Variables = std::map<std::string, std::string>;

/// A result directory's `code.json`.
struct CodeRecord : RecordedCode {
  std::int64_t time = 0;
  ExternalSites external;
  /// See `variables_read_by`. A record without them says nothing about the variables.
  std::optional<Variables> variables;
};

/// Returns the present texts of the recorded scripts and configuration files, apart from outputs.
std::vector<std::string> texts_in(const RecordedCode& code);

/// Returns the words of all commands, with their variables.
std::vector<std::string> words_in(const SuitePlan& plan);

/// Returns nothing if the file is damaged or missing.
std::optional<CodeRecord> read_code_record(const store::ResultDirectory& directory);

void write_code_record(const store::ResultDirectory& directory, const CodeRecord& record);

/// Adds the code that the jobs would run now to the directory's record. It does nothing if that
/// code differs from the code of the runs so far.
void record_code(const store::ResultDirectory& directory, const system::Environment& environment);

}  // namespace runbench::launch
