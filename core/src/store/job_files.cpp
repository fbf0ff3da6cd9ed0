#include "store/job_files.hpp"

#include <fmt/format.h>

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

/// What to read with whichever parser recognises it.
struct FolderRequest {
  fs::path folder;
  std::optional<std::int64_t> last_step;
  Value settings;  ///< They go to that parser.
};

std::optional<FileFindings> read_with(const loader::LoadedPlugin& plugin, const RunSource& source,
                                      const FolderRequest& request) {
  const RunDirectory& run = source.directory;
  std::optional<loader::Parser> parser = plain_parser(plugin);
  const std::string name = run.relative() / request.folder.lexically_relative(run.path());
  try {
    const std::optional<SavedRuns> found =
        parser ? parser->find_runs(request.folder) : std::nullopt;
    // The results of another benchmark tool are not the record of one job.
    if (!found || found->runs.empty() || !found->format.empty()) return std::nullopt;
    if (source.explanation != nullptr)
      *source.explanation += fmt::format("\n== {}, read by {}\n", name, plugin.name());
    measure::LogReader reader = source.make_reader({.parsers = {{plugin.name(), request.settings}}},
                                                   name, request.last_step);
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

std::optional<FileFindings> read_recognised(const RunSource& source, const FolderRequest& request) {
  for (const Priority priority : {Priority::high, Priority::normal, Priority::low}) {
    for (const loader::LoadedPlugin& plugin : source.catalog.loaded()) {
      if (plugin.description().priority != priority) continue;
      if (auto read = read_with(plugin, source, request)) return read;
    }
  }
  return std::nullopt;
}

bool is_refused(const measure::Findings& findings) {
  return findings.parser_fault ||
         (findings.declared && findings.declared->kind == FailureKind::no_metrics);
}

}  // namespace

measure::LogReader RunSource::make_reader(Reading own, const std::string& name,
                                          std::optional<std::int64_t> last_step) const {
  own.max_steps = reading.max_steps;
  if (reading.warmup != 0) own.warmup = reading.warmup;
  measure::LogReader reader(own, catalog, name, curves, last_step);
  if (explanation != nullptr) reader.explain_to(*explanation);
  if (thins_curves) reader.thin_curves();
  return reader;
}

fs::path probe_directory(const RunDirectory& run) { return run.output() / system::kProbeFolder; }

bool has_imported_pytorch(const RunDirectory& run) {
  return fs::exists(run.path() / system::kProbeHookFolder / system::kProbeLoadedMarker);
}

bool has_unfinished_python(const RunDirectory& run) {
  std::error_code missing;
  return std::any_of(fs::directory_iterator(run.path() / system::kProbeHookFolder, missing), {},
                     [](const fs::path& file) {
                       return file.filename().native().starts_with(system::kProbeRunningPrefix);
                     });
}

/// The fields that the user chose may be in the tracker's files or in the log.
std::optional<FileFindings> read_tracker_files(const RunSource& source,
                                               std::optional<std::int64_t> last_step) {
  const RunDirectory& run = source.directory;
  const auto is_the_jobs_own = [&](const fs::path& it) { return it != probe_directory(run); };
  std::error_code missing;
  if (!source.reading.automatic ||
      std::none_of(fs::directory_iterator(run.output(), missing), {}, is_the_jobs_own))
    return std::nullopt;
  if (source.has_chosen_parser()) {
    std::optional<FileFindings> read =
        read_recognised(source, {run.output(), last_step, source.reading.parsers.front().settings});
    if (read && !is_refused(read->findings)) {
      read->has_chosen_fields = true;
      return read;
    }
  }
  return read_recognised(source, {run.output(), last_step});
}

std::optional<FileFindings> read_probe_files(const RunSource& source,
                                             std::optional<std::int64_t> last_step) {
  const fs::path folder = probe_directory(source.directory);
  std::error_code missing;
  if (fs::is_empty(folder, missing) || missing) return std::nullopt;
  return read_recognised(source, {folder, last_step});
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
