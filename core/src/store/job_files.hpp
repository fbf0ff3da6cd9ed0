// Reads what a job leaves in its directory besides its log: tracker files, and the probe's records.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "measure/log_reader.hpp"
#include "store/run_directory.hpp"

namespace runbench::store {

/// Makes a reader with the settings of the run. The text names the file or directory to be read.
using MakeReader = std::function<measure::LogReader(const Reading&, const std::string&)>;

struct FileFindings {
  std::string parser;
  measure::Findings findings;
  bool has_chosen_fields = false;  ///< The files hold the fields that the user named.
};

/// These return nothing unless a parser that is loaded recognises the files.
std::optional<FileFindings> read_tracker_files(const RunDirectory& run,
                                               const loader::Catalog& catalog,
                                               const MakeReader& make_reader);
std::optional<FileFindings> read_probe_files(const RunDirectory& run,
                                             const loader::Catalog& catalog,
                                             const MakeReader& make_reader);

std::filesystem::path probe_directory(const RunDirectory& run);
/// Returns whether the probe has seen the job import PyTorch.
bool has_imported_pytorch(const RunDirectory& run);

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
