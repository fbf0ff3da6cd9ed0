#include "store/trainer_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "formats/files.hpp"
#include "measure/metrics.hpp"
#include "measure/outcome.hpp"
#include "measure/sources.hpp"
#include "store/detection.hpp"

namespace runbench::store {
namespace fs = std::filesystem;
namespace {

/// A log with fewer steps is taken for a trainer's only if a specific parser recognises it.
constexpr std::int64_t kLeastStepsOfATrainer = 2;

/// An automatic plan has a parser before the launcher's own if the user named fields of the log.
bool has_chosen_parser(const Reading& reading) { return reading.parsers.size() > 1; }

bool is_refused(const measure::Findings& findings) {
  return findings.parser_fault ||
         (findings.declared && findings.declared->kind == FailureKind::no_metrics);
}

bool has_a_figure(const measure::Findings& findings) {
  return std::ranges::any_of(findings.figures,
                             [](const auto& figure) { return figure.second.value.has_value(); });
}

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

/// A job that was ended at the cap is complete, although it lacks what it would have printed later.
/// It still fails if it should have given a speed, and gave no figure at all.
void count_as_complete(measure::Findings& findings, std::int64_t max_steps) {
  findings.facts[measure::kMaxStepsFact] = std::to_string(max_steps);
  findings.complete = true;
  findings.cut_short.reset();
  if (findings.declared && (findings.declared->kind == FailureKind::no_metrics ||
                            measure::only_records_an_exit(*findings.declared)))
    findings.declared.reset();
  if (!has_a_figure(findings)) {
    if (std::ranges::any_of(findings.figures, [](const auto& figure) {
          return figure.first == measure::kThroughput || figure.first == measure::kStepTime;
        }))
      return;
    findings.figures.clear();
  }
  for (const std::string& lack : std::exchange(findings.missing, {}))
    findings.warnings.push_back(fmt::format("after {} steps, {}", max_steps, lack));
}

}  // namespace

std::optional<logs::LogFile> open_kept(const fs::path& log) {
  const fs::path file = as_kept(log);
  if (!fs::is_regular_file(file)) return std::nullopt;
  return file == log ? logs::LogFile(file) : logs::LogFile::saved(file);
}

void TrainerReader::Throttle::run(bool is_forced, const std::function<void()>& work) {
  constexpr int kPartOfTheTime = 100;
  constexpr std::chrono::milliseconds kShortestPause(100);
  const Clock::time_point start = Clock::now();
  if (!is_forced && start < next_) return;
  work();
  next_ = start + std::clamp<Clock::duration>((Clock::now() - start) * kPartOfTheTime,
                                              kShortestPause, std::chrono::seconds(5));
}

TrainerReader::TrainerReader(RunDirectory directory, const Reading& reading,
                             loader::Catalog& catalog, std::vector<std::string> curves)
    : directory_(std::move(directory)),
      reading_(reading),
      catalog_(catalog),
      curves_(std::move(curves)) {}

measure::LogReader TrainerReader::make_reader(Reading reading, const std::string& name,
                                              std::optional<std::int64_t> last_step,
                                              bool is_final) const {
  reading.max_steps = reading_.max_steps;
  if (reading_.warmup != 0) reading.warmup = reading_.warmup;
  measure::LogReader reader(reading, catalog_, name, curves_, last_step);
  if (is_final && explanation_ != nullptr) reader.explain_to(*explanation_);
  if (thins_curves_) reader.thin_curves();
  return reader;
}

MakeReader TrainerReader::maker(std::optional<std::int64_t> last_step, bool is_final) const {
  return [=, this](const Reading& reading, const std::string& name) {
    if (is_final && explanation_ != nullptr)
      *explanation_ += fmt::format("\n== {}, read by {}\n", name, reading.parsers.front().plugin);
    return make_reader(reading, name, last_step, is_final);
  };
}

/// The plan's own parsers stay, since they may look for a closing line.
Reading TrainerReader::reading_of_log() const {
  if (parser_.empty() || has_chosen_parser(reading_)) return reading_;
  Reading reading = default_reading(catalog_.load(parser_));
  std::ranges::copy(reading_.parsers, std::back_inserter(reading.parsers));
  return reading;
}

bool TrainerReader::is_guess() const {
  return !parser_.empty() && !has_chosen_parser(reading_) &&
         catalog_.load(parser_).description().priority == Priority::low;
}

std::string TrainerReader::detect_parser() const {
  if (has_chosen_parser(reading_)) return reading_.parsers.front().plugin;
  std::vector<fs::path> logs;
  for (const std::string& name : reading_.logs) logs.push_back(directory_.output() / name);
  logs.push_back(directory_.log(Command()));
  for (const fs::path& path : logs) {
    std::optional<logs::LogFile> log = open_kept(path);
    if (const loader::LoadedPlugin* plugin = log ? detect_log(*log, catalog_) : nullptr)
      return plugin->name();
  }
  return {};
}

/// Later lines may show that another parser fits better. The log is then read again from its start.
void TrainerReader::detect_while_running(bool is_forced) {
  constexpr std::uintmax_t kSettledBytes = std::uintmax_t{1} << 20U;
  std::uintmax_t bytes = formats::size_of(directory_.log(Command()));
  for (const std::string& name : reading_.logs)
    bytes += formats::size_of(directory_.output() / name);
  if (!reading_.automatic || bytes == detected_bytes_) return;
  const bool has_doubled = bytes >= 2 * detected_bytes_;
  if (!is_forced && !has_doubled && bytes > kSettledBytes) return;
  detection_.run(is_forced || has_doubled, [&] {
    detected_bytes_ = bytes;
    const std::string parser = detect_parser();
    if (std::exchange(parser_, parser) != parser) log_.reset();
  });
}

void TrainerReader::start_log(std::optional<std::int64_t> last_step, bool is_final) {
  log_.emplace(make_reader(reading_of_log(), directory_.log_name(Command()), last_step, is_final));
  console_.reset();
  console_bytes_ = 0;
}

std::optional<std::uint64_t> TrainerReader::catch_up() {
  detect_while_running(false);
  if (!log_) start_log(std::nullopt, false);
  if (const fs::path log = directory_.log(Command()); !console_ && fs::exists(log))
    console_.emplace(log);
  for (auto bytes = console_ ? console_->read() : ""; !bytes.empty(); bytes = console_->read()) {
    has_met_nul_ = has_met_nul_ || bytes.find('\0') != std::string_view::npos;
    console_bytes_ += std::ssize(bytes);
    log_->feed(bytes);
  }
  file_reading_.run(false, [&] { read_other_files(); });
  if (log_->is_broken() && !files_.has_probe_steps) return std::nullopt;
  std::uint64_t progress = log_->progress();
  progress += files_.has_probe_steps ? bytes_in(probe_directory(directory_))
                                     : static_cast<std::uint64_t>(files_.steps);
  for (const std::string& name : reading_.logs)
    progress += formats::size_of(directory_.output() / name);
  return progress;
}

/// The fields that the user chose may be in the tracker's files or in the log.
std::optional<FileFindings> TrainerReader::read_trackers(const MakeReader& make_reader) const {
  if (!reading_.automatic) return std::nullopt;
  if (has_chosen_parser(reading_)) {
    const auto with_fields = [&](Reading reading, const std::string& name) {
      reading.parsers.front().settings = reading_.parsers.front().settings;
      return make_reader(reading, name);
    };
    std::optional<FileFindings> read = read_tracker_files(directory_, catalog_, with_fields);
    if (read && !is_refused(read->findings)) {
      read->has_chosen_fields = true;
      return read;
    }
  }
  return read_tracker_files(directory_, catalog_, make_reader);
}

/// Files other than the probe's are read only while nothing else shows the steps.
void TrainerReader::read_other_files() {
  files_ = {};
  std::optional<FileFindings> read = read_probe_files(directory_, catalog_, maker({}, false));
  if (read) {
    const auto& facts = read->findings.facts;
    files_.is_probe_on = !facts.contains("probe") || facts.at("probe") != "off";
    files_.has_probe_steps = files_.is_probe_on && has_steps(read);
    files_.has_probe_capped = has_capped(read);
  }
  if (!files_.has_probe_steps && !log_->latest_step()) {
    if (reading_.max_steps > 0 && !reading_.logs.empty()) {
      measure::LogReader reader = make_reader(reading_of_log(), {}, {}, false);
      std::vector<std::string> ignored;
      read_log_files(false, reader, ignored);
      read = {parser_, std::move(reader).finish()};
    } else if (reading_.automatic) {
      read = read_trackers(maker({}, false));
    }
    if (read) files_.cap = read->findings.cap;
  }
  if (!read) return;
  files_.steps = read->findings.steps;
  for (const char* name : {measure::kThroughput, measure::kStepTime, measure::kLoss})
    files_.figures.insert(read->findings.figures.extract(name));
}

std::optional<std::int64_t> TrainerReader::latest_step() const {
  const std::optional<std::int64_t> logged = log_ ? log_->latest_step() : std::nullopt;
  return files_.has_probe_steps || (!logged && files_.steps > 0) ? files_.steps : logged;
}

Figures TrainerReader::latest_values() const {
  Figures latest = log_ ? log_->latest_values() : Figures();
  for (const auto& [name, figure] : files_.figures) {
    if (figure.value) latest.emplace(name, figure);
  }
  return latest;
}

/// In a PyTorch job that has taken no step, a count without a loss is that of some preparation.
bool TrainerReader::is_preparing() const {
  return is_guess() && files_.is_probe_on && has_imported_pytorch(directory_) &&
         !log_->latest_values().contains(measure::kLoss);
}

std::optional<TrainerReader::ReachedCap> TrainerReader::find_cap(bool has_ended) {
  catch_up();
  // The decision is made only with the parser and the probe's state as they are now.
  if (has_ended || (log_->find_cap() && !files_.has_probe_steps && !is_preparing())) {
    detect_while_running(true);
    catch_up();
    read_other_files();
  }
  if (has_ended) log_->end_file(false);
  if (files_.has_probe_capped) return ReachedCap{{true, parser_, 0, console_bytes_}};
  if (files_.has_probe_steps) return std::nullopt;

  const std::optional<measure::CapPoint> in_log = log_->find_cap();
  const std::optional<measure::CapPoint> point = in_log ? in_log : files_.cap;
  if (!point || (in_log && is_preparing())) return std::nullopt;
  return ReachedCap{
      {false, parser_, point->last_step, console_bytes_}, point->is_passed, in_log.has_value()};
}

void TrainerReader::read_file(logs::LogFile& file, bool whole, measure::LogReader& reader,
                              std::vector<std::string>& warnings) const {
  for (auto bytes = file.read(); !bytes.empty(); bytes = file.read()) reader.feed(bytes);
  const std::vector<std::string> own = file.warnings();
  reader.end_file(whole && own.empty());
  warnings.insert(warnings.end(), own.begin(), own.end());
}

void TrainerReader::read_log_files(bool whole, measure::LogReader& reader,
                                   std::vector<std::string>& warnings) const {
  for (const std::string& name : reading_.logs) {
    reader.begin_file(fs::path(directory_.relative()) / RunDirectory::kOutput / name);
    if (reader.read_runs_in(directory_.output() / name)) continue;
    if (auto file = open_kept(directory_.output() / name))
      read_file(*file, whole, reader, warnings);
  }
}

measure::Findings TrainerReader::finish_log(bool whole, const std::optional<CapRecord>& cap,
                                            bool has_steps_elsewhere) {
  const bool is_cut = cap && !cap->by_probe;
  if (!log_) start_log(is_cut ? std::optional(cap->last_step) : std::nullopt, true);
  if (!console_) console_ = open_kept(directory_.log(Command()));
  std::vector<std::string> warnings;
  if (console_ && is_cut) {
    auto left = static_cast<std::size_t>(cap->log_bytes);
    for (auto bytes = console_->read(); left > 0 && !bytes.empty(); bytes = console_->read()) {
      log_->feed(bytes.substr(0, left));
      left -= std::min(left, bytes.size());
    }
    log_->end_file(false);
  } else if (console_) {
    read_file(*console_, whole, *log_, warnings);
  } else if (fs::exists(directory_.exit_file(Command()))) {
    warnings.push_back(directory_.log_name(Command()) +
                       " is gone, and there is no compressed copy of it");
  }
  read_log_files(whole && !is_cut, *log_, warnings);
  if (has_steps_elsewhere) log_->note_steps_elsewhere();
  measure::Findings findings = std::move(*log_).finish();
  log_.reset();
  std::ranges::move(warnings, std::back_inserter(findings.warnings));
  return findings;
}

measure::Findings TrainerReader::finish(bool whole) && {
  const std::optional<CapRecord> cap = recorded_cap(directory_);
  const bool is_cut = cap && !cap->by_probe;
  const std::string parser = !reading_.automatic ? "" : is_cut ? cap->parser : detect_parser();
  if (std::exchange(parser_, parser) != parser || reading_.max_steps > 0) log_.reset();

  // The log's own steps may number its records, which the other files' steps never do.
  const auto last_step =
      is_cut ? std::optional(std::max(cap->last_step, reading_.max_steps)) : std::nullopt;
  std::optional<FileFindings> probe =
      read_probe_files(directory_, catalog_, maker(last_step, true));
  std::optional<FileFindings> tracker = read_trackers(maker(last_step, true));
  const bool is_training = has_steps(probe) || has_steps(tracker);
  if (explanation_ != nullptr && (probe || tracker)) *explanation_ += "\n== the log\n";
  measure::Findings findings = finish_log(whole, cap, is_training);
  const bool only_resembles_a_log = is_guess() ? findings.steps < kLeastStepsOfATrainer
                                               : findings.steps == 0 && !has_a_figure(findings);
  if (!parser_.empty() && only_resembles_a_log && !is_training && !cap) {
    parser_.clear();
    findings = finish_log(whole, cap, is_training);
  }

  if (!parser_.empty())
    measure::take_as_found(findings, measure::kFromLog + (':' + parser_),
                           is_guess() || (tracker && tracker->has_chosen_fields));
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
    count_as_complete(findings, reading_.max_steps);
  } else if (reading_.max_steps > 0 && findings.steps == 0 && whole) {
    findings.warnings.emplace_back("--max-steps had no effect, because no step was seen");
  }
  return findings;
}

}  // namespace runbench::store
