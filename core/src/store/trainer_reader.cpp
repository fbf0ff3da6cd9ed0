#include "store/trainer_reader.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/files.hpp"
#include "measure/metrics.hpp"
#include "measure/outcome.hpp"
#include "measure/sources.hpp"
#include "measure/speed.hpp"

namespace runbench::store {
namespace fs = std::filesystem;
namespace {

bool has_steps(const std::optional<FileFindings>& read) { return read && read->findings.steps > 0; }

bool has_capped(const std::optional<FileFindings>& probe) {
  return probe && probe->findings.facts.contains(measure::kMaxStepsFact);
}

std::uintmax_t bytes_in(const fs::path& directory) {
  std::uintmax_t bytes = 0;
  std::error_code missing;
  for (const fs::path& file : fs::directory_iterator(directory, missing))
    bytes += formats::size_of(file);
  return bytes;
}

/// Returns whether the job gave no speed, although one is required or it gave no other figure.
bool lacks_its_speed(const measure::Findings& findings) {
  bool is_expected = false;
  for (const auto& [name, figure] : findings.figures) {
    if (name != measure::kStepTime && !measure::is_rate(name, figure.unit)) continue;
    if (figure.value) return false;
    const auto names_it = [quoted = fmt::format("'{}'", name)](const std::string& lack) {
      return lack.find(quoted) != std::string::npos;
    };
    is_expected |= std::ranges::any_of(findings.missing, names_it) || !has_a_figure(findings);
  }
  return is_expected;
}

/// A job that was ended at the cap is complete, although it lacks what it would have printed later.
/// It still fails if it lacks its speed.
void count_as_complete(measure::Findings& findings, std::int64_t max_steps) {
  findings.facts[measure::kMaxStepsFact] = std::to_string(max_steps);
  findings.complete = true;
  findings.cut_short.reset();
  if (findings.declared && (findings.declared->kind == FailureKind::no_metrics ||
                            measure::only_records_an_exit(*findings.declared)))
    findings.declared.reset();
  if (lacks_its_speed(findings)) return;
  if (!has_a_figure(findings)) findings.figures.clear();
  for (const std::string& lack : std::exchange(findings.missing, {}))
    findings.warnings.push_back(fmt::format("after {} steps, {}", max_steps, lack));
}

}  // namespace

TrainerReader::TrainerReader(RunDirectory directory, const Reading& reading,
                             loader::Catalog& catalog, std::vector<std::string> curves)
    : source_{std::move(directory), reading, catalog, std::move(curves)} {}

std::optional<std::uint64_t> TrainerReader::catch_up() {
  log_.catch_up(false);
  file_reading_.run(false, [&] { read_other_files(); });
  const measure::LogReader& console = *log_.console();
  const std::uint64_t in_logs = console.progress() + log_.bytes_in_files();
  if (files_.has_probe_steps) return in_logs + bytes_in(probe_directory(source_.directory));
  if (console.is_broken()) return std::nullopt;
  return in_logs + static_cast<std::uint64_t>(files_.steps);
}

/// Files other than the probe's are read only while nothing else shows the steps.
void TrainerReader::read_other_files() {
  files_ = {};
  std::optional<FileFindings> read = read_probe_files(source_);
  if (read) {
    const auto& facts = read->findings.facts;
    files_.is_probe_on = !facts.contains("probe") || facts.at("probe") != "off";
    files_.has_probe_steps = files_.is_probe_on && has_steps(read);
    files_.has_probe_capped = has_capped(read);
  }
  if (!files_.has_probe_steps && !log_.console()->latest_step()) {
    if (source_.reading.max_steps > 0 && !source_.reading.logs.empty()) {
      read = {log_.parser(), log_.read_files_alone()};
    } else if (source_.reading.automatic) {
      read = read_tracker_files(source_);
    }
    if (read) files_.cap = read->findings.cap;
  }
  if (!read) return;
  files_.steps = read->findings.steps;
  for (const char* name : {measure::kThroughput, measure::kStepTime, measure::kLoss})
    files_.figures.insert(read->findings.figures.extract(name));
}

std::optional<std::int64_t> TrainerReader::latest_step() const {
  const auto logged = log_.console() != nullptr ? log_.console()->latest_step() : std::nullopt;
  return files_.has_probe_steps || (!logged && files_.steps > 0) ? files_.steps : logged;
}

Figures TrainerReader::latest_values() const {
  Figures latest = log_.console() != nullptr ? log_.console()->latest_values() : Figures();
  for (const auto& [name, figure] : files_.figures) {
    if (figure.value) latest.emplace(name, figure);
  }
  return latest;
}

/// In a PyTorch job that has taken no step, a count without a loss is that of some preparation.
bool TrainerReader::is_preparing() const {
  return log_.is_guess() && files_.is_probe_on && has_imported_pytorch(source_.directory) &&
         !log_.console()->latest_values().contains(measure::kLoss);
}

std::optional<TrainerReader::ReachedCap> TrainerReader::find_cap(bool has_ended) {
  catch_up();
  // The decision is made only with the parser and the probe's state as they are now.
  if (has_ended || (log_.console()->find_cap() && !files_.has_probe_steps && !is_preparing())) {
    log_.catch_up(true);
    read_other_files();
  }
  if (has_ended) log_.console()->end_file(false);
  CapRecord record{files_.has_probe_capped, log_.parser(), 0, log_.console_bytes()};
  if (record.by_probe) return ReachedCap{record};
  if (files_.has_probe_steps) return std::nullopt;

  const std::optional<measure::CapPoint> in_log = log_.console()->find_cap();
  const std::optional<measure::CapPoint> point = in_log ? in_log : files_.cap;
  if (!point || (in_log && is_preparing())) return std::nullopt;
  record.last_step = point->last_step;
  return ReachedCap{record, point->is_passed, in_log.has_value()};
}

measure::Findings TrainerReader::finish(bool whole) && {
  const std::int64_t max_steps = source_.reading.max_steps;
  const std::optional<CapRecord> cap = recorded_cap(source_.directory);
  // The log's own steps may number its records, which the other files' steps never do.
  const auto last_step =
      cap && !cap->by_probe ? std::optional(std::max(cap->last_step, max_steps)) : std::nullopt;
  std::optional<FileFindings> probe = read_probe_files(source_, last_step);
  std::optional<FileFindings> tracker = read_tracker_files(source_, last_step);
  if (source_.explanation != nullptr && (probe || tracker))
    *source_.explanation += "\n== the log\n";
  measure::Findings findings = log_.finish(whole, cap, has_steps(probe) || has_steps(tracker));

  if (!log_.parser().empty())
    measure::take_as_found(findings, measure::kFromLog + (':' + log_.parser()),
                           log_.is_guess() || (tracker && tracker->has_chosen_fields));
  if (tracker) {
    measure::take_as_found(tracker->findings, measure::kFromTracker + (':' + tracker->parser),
                           true);
    measure::fill_from(std::move(tracker->findings), findings);
  }
  // Any error that the job did not get over would have kept it from the probe's last step.
  const bool has_probe_capped = has_capped(probe);
  findings.ends_in_error &= !has_probe_capped;
  if (probe) measure::fill_from_probe(std::move(probe->findings), findings);
  if (cap || has_probe_capped) {
    count_as_complete(findings, max_steps);
  } else if (max_steps > 0 && findings.steps == 0 && whole) {
    findings.warnings.emplace_back("--max-steps had no effect, because no step was seen");
  }
  return findings;
}

}  // namespace runbench::store
