#include "store/trainer_log.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "formats/files.hpp"
#include "store/detection.hpp"

namespace runbench::store {
namespace fs = std::filesystem;
namespace {

/// A log with fewer steps is taken for a trainer's only if a specific parser recognises it.
constexpr std::int64_t kLeastStepsOfATrainer = 2;

/// Returns the warnings about the file itself, such as that it is cut off.
std::vector<std::string> feed_file(logs::LogFile& file, bool whole, measure::LogReader& reader) {
  for (auto bytes = file.read(); !bytes.empty(); bytes = file.read()) reader.feed(bytes);
  std::vector<std::string> warnings = file.warnings();
  reader.end_file(whole && warnings.empty());
  return warnings;
}

void feed_first_bytes(logs::LogFile& file, std::size_t left, measure::LogReader& reader) {
  for (auto bytes = file.read(); left > 0 && !bytes.empty(); bytes = file.read()) {
    reader.feed(bytes.substr(0, left));
    left -= std::min(left, bytes.size());
  }
  reader.end_file(false);
}

}  // namespace

std::optional<logs::LogFile> open_kept(const fs::path& log) {
  const fs::path file = as_kept(log);
  if (!fs::is_regular_file(file)) return std::nullopt;
  return file == log ? logs::LogFile(file) : logs::LogFile::saved(file);
}

void Throttle::run(bool is_forced, const std::function<void()>& work) {
  using Clock = std::chrono::steady_clock;
  constexpr int kPartOfTheTime = 100;
  constexpr std::chrono::milliseconds kShortestPause(100);
  const Clock::time_point start = Clock::now();
  if (!is_forced && start < next_) return;
  work();
  next_ = start + std::clamp<Clock::duration>((Clock::now() - start) * kPartOfTheTime,
                                              kShortestPause, std::chrono::seconds(5));
}

bool has_a_figure(const measure::Findings& findings) {
  return std::ranges::any_of(findings.figures,
                             [](const auto& figure) { return figure.second.value.has_value(); });
}

bool TrainerLog::is_guess() const {
  return !parser_.empty() && !source_.has_chosen_parser() &&
         source_.catalog.load(parser_).description().priority == Priority::low;
}

/// The plan's own parsers stay, since they may look for a closing line.
Reading TrainerLog::reading() const {
  if (parser_.empty() || source_.has_chosen_parser()) return source_.reading;
  Reading reading = default_reading(source_.catalog.load(parser_));
  std::ranges::copy(source_.reading.parsers, std::back_inserter(reading.parsers));
  return reading;
}

std::string TrainerLog::detect_parser() const {
  if (source_.has_chosen_parser()) return source_.reading.parsers.front().plugin;
  std::vector<fs::path> logs;
  for (const std::string& name : source_.reading.logs)
    logs.push_back(source_.directory.output() / name);
  logs.push_back(source_.directory.log(Command()));
  for (const fs::path& path : logs) {
    std::optional<logs::LogFile> log = open_kept(path);
    if (const loader::LoadedPlugin* plugin = log ? detect_log(*log, source_.catalog) : nullptr)
      return plugin->name();
  }
  return {};
}

/// Another parser must read the log from its start.
void TrainerLog::use_parser(const std::string& parser) {
  if (std::exchange(parser_, parser) != parser) reader_.reset();
}

void TrainerLog::start_reading(std::optional<std::int64_t> last_step) {
  reader_.emplace(source_.make_reader(reading(), source_.directory.log_name(Command()), last_step));
  console_.reset();
  console_bytes_ = 0;
}

/// Later lines may show that another parser fits better. A long log is detected again only each
/// time that it has doubled.
void TrainerLog::detect_again(bool is_decisive) {
  constexpr std::uintmax_t kLongLogBytes = std::uintmax_t{1} << 20U;
  const std::uintmax_t bytes =
      formats::size_of(source_.directory.log(Command())) + bytes_in_files();
  const bool is_due = is_decisive || bytes >= 2 * detected_bytes_;
  if (bytes == detected_bytes_ || (!is_due && bytes > kLongLogBytes)) return;
  detection_.run(is_due, [&] {
    detected_bytes_ = bytes;
    use_parser(detect_parser());
  });
}

void TrainerLog::catch_up(bool is_decisive) {
  if (source_.reading.automatic) detect_again(is_decisive);
  if (!reader_) start_reading(std::nullopt);
  if (const fs::path log = source_.directory.log(Command()); !console_ && fs::exists(log))
    console_.emplace(log);
  if (!console_) return;
  for (auto bytes = console_->read(); !bytes.empty(); bytes = console_->read()) {
    has_met_nul_ = has_met_nul_ || bytes.find('\0') != std::string_view::npos;
    console_bytes_ += std::ssize(bytes);
    reader_->feed(bytes);
  }
}

std::uintmax_t TrainerLog::bytes_in_files() const {
  std::uintmax_t bytes = 0;
  for (const std::string& name : source_.reading.logs)
    bytes += formats::size_of(source_.directory.output() / name);
  return bytes;
}

std::vector<std::string> TrainerLog::read_files(bool whole, measure::LogReader& reader) const {
  std::vector<std::string> warnings;
  for (const std::string& name : source_.reading.logs) {
    const fs::path path = source_.directory.output() / name;
    reader.begin_file(fs::path(source_.directory.relative()) / RunDirectory::kOutput / name);
    if (reader.read_runs_in(path)) continue;
    if (auto file = open_kept(path))
      std::ranges::copy(feed_file(*file, whole, reader), std::back_inserter(warnings));
  }
  return warnings;
}

measure::Findings TrainerLog::read_files_alone() const {
  measure::LogReader reader = source_.make_reader(reading(), {});
  read_files(false, reader);
  return std::move(reader).finish();
}

measure::Findings TrainerLog::read_to_end(bool whole, const std::optional<CapRecord>& cut,
                                          bool has_steps_elsewhere) {
  const RunDirectory& directory = source_.directory;
  if (!reader_) start_reading(cut ? std::optional(cut->last_step) : std::nullopt);
  if (!console_) console_ = open_kept(directory.log(Command()));
  std::vector<std::string> warnings;
  if (console_ && cut) {
    feed_first_bytes(*console_, static_cast<std::size_t>(cut->log_bytes), *reader_);
  } else if (console_) {
    warnings = feed_file(*console_, whole, *reader_);
  } else if (fs::exists(directory.exit_file(Command()))) {
    warnings.push_back(directory.log_name(Command()) +
                       " is gone, and there is no compressed copy of it");
  }
  std::ranges::copy(read_files(whole && !cut, *reader_), std::back_inserter(warnings));
  reader_->note_wall_time(directory.exit_of(Command()).wall_seconds);
  if (has_steps_elsewhere) reader_->note_steps_elsewhere();
  measure::Findings findings = std::move(*reader_).finish();
  reader_.reset();
  std::ranges::move(warnings, std::back_inserter(findings.warnings));
  return findings;
}

measure::Findings TrainerLog::finish(bool whole, const std::optional<CapRecord>& cap,
                                     bool has_steps_elsewhere) {
  const std::optional<CapRecord> cut = cap && !cap->by_probe ? cap : std::nullopt;
  if (source_.reading.automatic) use_parser(cut ? cut->parser : detect_parser());
  if (source_.reading.max_steps > 0) reader_.reset();  // It may have read beyond the cap.
  measure::Findings findings = read_to_end(whole, cut, has_steps_elsewhere);
  const bool is_a_trainers = is_guess() ? findings.steps >= kLeastStepsOfATrainer
                                        : findings.steps > 0 || has_a_figure(findings);
  if (parser_.empty() || is_a_trainers || has_steps_elsewhere || cap) return findings;
  parser_.clear();
  return read_to_end(whole, cut, has_steps_elsewhere);
}

}  // namespace runbench::store
