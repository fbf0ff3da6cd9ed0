#include "store/job_files.hpp"

#include <algorithm>
#include <mutex>

#include "measure/metrics.hpp"
#include "store/stored_document.hpp"
#include "suite/options.hpp"
#include "system/probe_names.hpp"

namespace runbench::store {
namespace fs = std::filesystem;

RUNBENCH_FIELDS(CapRecord, by_probe, parser, last_step, log_bytes, delay);

namespace {

constexpr const char* kCapFile = "cap.json";

/// Returns nothing if the plugin has no parser, or one that needs settings.
std::optional<loader::Parser> plain_parser(const loader::LoadedPlugin& plugin) {
  try {
    return plugin.info().parser ? std::optional(plugin.parser({})) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<FileFindings> read_with(const loader::LoadedPlugin& plugin, const RunDirectory& run,
                                      const fs::path& directory, const MakeReader& make_reader) {
  std::optional<loader::Parser> parser = plain_parser(plugin);
  const std::string name = run.relative() / directory.lexically_relative(run.path());
  try {
    const std::optional<SavedRuns> found = parser ? parser->find_runs(directory) : std::nullopt;
    // The results of another benchmark tool are not the record of one job.
    if (!found || found->runs.empty() || !found->format.empty()) return std::nullopt;
    measure::LogReader reader = make_reader({.parsers = {{plugin.name()}}}, name);
    for (const SavedRun& saved : found->runs) reader.read_run(plugin.name(), saved);
    measure::Findings findings = std::move(reader).finish();
    // The job may have gone on after the damage, so the last values that were read are not its
    // last.
    if (findings.facts.contains("end") && findings.facts.at("end") == "damaged")
      throw Error(findings.cut_short.value_or("the files are damaged"));
    return FileFindings{plugin.name(), std::move(findings)};
  } catch (const Error& error) {
    FileFindings unreadable{plugin.name()};
    unreadable.findings.parser_fault = {FailureKind::no_metrics, error.what(), error.hint(), name};
    return unreadable;
  }
}

std::optional<FileFindings> read_recognised(const RunDirectory& run, const fs::path& directory,
                                            const loader::Catalog& catalog,
                                            const MakeReader& make_reader) {
  for (const Priority priority : {Priority::high, Priority::normal, Priority::low}) {
    for (const loader::LoadedPlugin& plugin : catalog.loaded()) {
      if (plugin.description().priority != priority) continue;
      if (auto read = read_with(plugin, run, directory, make_reader)) return read;
    }
  }
  return std::nullopt;
}

}  // namespace

fs::path probe_directory(const RunDirectory& run) { return run.output() / system::kProbeFolder; }

bool has_imported_pytorch(const RunDirectory& run) {
  return fs::exists(run.path() / system::kProbeHookFolder / system::kProbeLoadedMarker);
}

std::optional<FileFindings> read_tracker_files(const RunDirectory& run,
                                               const loader::Catalog& catalog,
                                               const MakeReader& make_reader) {
  std::error_code missing;
  const bool has_files =
      std::any_of(fs::directory_iterator(run.output(), missing), {},
                  [&](const fs::path& it) { return it != probe_directory(run); });
  return has_files ? read_recognised(run, run.output(), catalog, make_reader) : std::nullopt;
}

std::optional<FileFindings> read_probe_files(const RunDirectory& run,
                                             const loader::Catalog& catalog,
                                             const MakeReader& make_reader) {
  std::error_code missing;
  if (fs::is_empty(probe_directory(run), missing) || missing) return std::nullopt;
  return read_recognised(run, probe_directory(run), catalog, make_reader);
}

Reading default_reading(const loader::LoadedPlugin& plugin) {
  // Each job's thread comes here, and a launcher is called by one thread at a time.
  static std::mutex launchers;
  const std::lock_guard lock(launchers);
  Reading reading;
  try {
    reading = plugin.reading(suite::options_for_reading(plugin.description(), {}));
  } catch (const Error&) {
    reading = {};  // The launcher needs options, but its parser has recognised the log without.
  }
  measure::default_to_own_parser(reading, plugin);
  return reading;
}

void record_cap(const RunDirectory& run, const CapRecord& cap) {
  write_document(run.path() / kCapFile, cap);
}

std::optional<CapRecord> recorded_cap(const RunDirectory& run) {
  // NFS remembers that a name was missing until its directory is read again.
  std::error_code missing;
  const bool exists = std::any_of(fs::directory_iterator(run.path(), missing), {},
                                  [](const fs::path& it) { return it.filename() == kCapFile; });
  return exists ? std::optional(read_document<CapRecord>(run.path() / kCapFile)) : std::nullopt;
}

}  // namespace runbench::store
