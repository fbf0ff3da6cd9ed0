// Reads what a job leaves in its directory besides its log: tracker files, and the probe's records.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "measure/log_reader.hpp"
#include "store/run_directory.hpp"

namespace runbench::store {

/// A run's directory, and the settings with which its files are read.
struct RunSource {
  RunDirectory directory;
  const Reading& reading;
  loader::Catalog& catalog;
  std::vector<std::string> curves;
  std::string* explanation = nullptr;  ///< See `LogReader::explain_to`.
  bool thins_curves = false;

  /// Returns a reader with the parsers of `own` for the named file. It drops the samples after
  /// `last_step`.
  measure::LogReader make_reader(Reading own, const std::string& name,
                                 std::optional<std::int64_t> last_step = {}) const;
  /// Returns whether the user named fields. An automatic plan then has a parser for them before
  /// the launcher's own.
  bool has_chosen_parser() const { return reading.parsers.size() > 1; }
};

struct FileFindings {
  std::string parser;
  measure::Findings findings;
  bool has_chosen_fields = false;  ///< The files hold the fields that the user named.
};

/// These return nothing unless a parser that is loaded recognises the files. Only an automatic
/// run has tracker files.
std::optional<FileFindings> read_tracker_files(const RunSource& source,
                                               std::optional<std::int64_t> last_step = {});
std::optional<FileFindings> read_probe_files(const RunSource& source,
                                             std::optional<std::int64_t> last_step = {});

std::filesystem::path probe_directory(const RunDirectory& run);
/// Returns whether the probe has seen the job import PyTorch.
bool has_imported_pytorch(const RunDirectory& run);
/// Returns whether a Python program in a shell's pipeline has not exited by itself.
bool has_unfinished_python(const RunDirectory& run);

/// Returns how `parse` would read a saved log with this plugin.
Reading default_reading(const loader::LoadedPlugin& plugin);

/// How a run was ended after `max_steps`. Its log alone cannot tell, since it also depends on what
/// the probe was doing.
struct CapRecord {
  bool by_probe = false;       ///< The probe ended the training, so no sample needs to be dropped.
  std::string parser;          ///< The parser that had been detected, if any.
  std::int64_t last_step = 0;  ///< See `CapPoint`.
  std::int64_t log_bytes = 0;  ///< What the log holds after these bytes is due to the shutdown.
  /// In seconds, how late runbench may have seen the last step. It is absent if that is unknown.
  std::optional<double> delay;
};

void record_cap(const RunDirectory& run, const CapRecord& cap);
std::optional<CapRecord> recorded_cap(const RunDirectory& run);

}  // namespace runbench::store
