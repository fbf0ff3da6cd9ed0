#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "loader/catalog.hpp"
#include "logs/causes.hpp"
#include "logs/line_splitter.hpp"
#include "logs/log_file.hpp"
#include "logs/skipped_batches.hpp"
#include "measure/collector.hpp"
#include "measure/figures.hpp"
#include "measure/printed_plan.hpp"
#include "measure/statements.hpp"
#include "measure/step_cap.hpp"

namespace runbench::measure {

/// A parser's fact of this name and a metric's name says which part of the run that figure covers.
constexpr const char* kScopeFact = "scope.";

/// What the text of a run's logs shows, before its exit status is considered.
struct Findings : Measurements {
  std::int64_t steps = 0;
  std::map<std::string, std::string> facts;
  bool has_timed_steps = false;  ///< The step time was computed from the times of records.
  std::vector<std::string> warnings;
  std::optional<CapPoint> cap;  ///< See `LogReader::find_cap`.

  std::optional<Failure> parser_fault;  ///< A parser threw.
  std::optional<Failure> declared;      ///< A parser reported it, or the loss is not finite.
  /// The error that is the most likely cause if the run has failed.
  std::optional<logs::ErrorMatch> error;
  /// The first failure in mid-training after which the job started again.
  std::optional<Failure> restarted_after;
  /// Why the values show that nothing was trained, or cannot be trusted. A crash takes precedence.
  std::optional<Failure> training_failure;
  /// These two fail the run unless `statements` or the probe explain them. See `TrainingCheck`.
  std::optional<Failure> doubt_about_last_norm;
  std::optional<Failure> doubt_about_zero_norms;
  bool has_falling_loss = false;
  std::optional<Failure> skipped_to_the_end;  ///< For these two, see `logs::SkippedBatches`.
  std::int64_t unordered_skips = 0;
  Statements statements;
  /// Whether the log shows an error that training did not recover from.
  bool ends_in_error = false;
  std::set<std::string> error_sources;  ///< See `CauseFinder::sources`.
  bool has_probe_seen_end = false;      ///< The training process exited normally.

  bool complete = false;
  bool is_end_guessed = false;  ///< Only a parser for unknown formats has found the log complete.
  std::optional<std::string> cut_short;
  std::optional<std::string> stopped_at;  ///< See `PrintedPlan::early_stop`.
  bool is_at_total = false;               ///< See `PrintedPlan::is_carried_out`.
  bool has_own_exit_code = false;         ///< No wrapper can have hidden how the trainer ended.
  /// Whether a parser read the run as a whole, and so knows that it is a run even without figures.
  bool is_saved_run = false;

  std::string console;  ///< The name of the console log, and its last line.
  std::string last_line;
  std::int64_t last_line_number = 0;
};

/// Runs a reading's parsers over a run's logs, as they grow or all at once. The findings do not
/// depend on the sizes of the chunks. An exception from a parser becomes a finding.
class LogReader {
 public:
  /// The first file is the console output, the only one searched for error messages.
  /// `curves` names metrics whose series are kept, besides those that ask for a curve.
  /// With a `last_step`, later steps and errors are left out.
  LogReader(const Reading& reading, loader::Catalog& catalog, std::string console,
            std::vector<std::string> curves = {}, std::optional<std::int64_t> last_step = {});

  /// Makes `finish` append to `text` which lines gave which figures. Call it before the first
  /// bytes.
  void explain_to(std::string& text) { request_.explanation = &text; }
  /// Makes `finish` keep only the points of a long curve that a chart needs.
  void thin_curves() { request_.thins_curves = true; }

  void feed(std::string_view bytes);
  /// Feeds the rest of the file. A second thread reads ahead in a long file, so do not call this
  /// while a job is being timed.
  void feed_with_read_ahead(logs::LogFile& file);
  /// Ends the current file. `whole` says that its writer finished normally.
  void end_file(bool whole);
  void begin_file(const std::string& name);

  /// Makes that plugin's parser read a run that it found, and returns the trainer's settings.
  Value read_run(const std::string& plugin, const SavedRun& run);
  /// Offers a file or directory that the job wrote to the parsers, and returns whether one of them
  /// read it as a whole.
  bool read_runs_in(const std::filesystem::path& path);

  /// Notes that another file shows training steps, even if this log shows none.
  void note_steps_elsewhere() { has_steps_elsewhere_ = true; }

  /// Gives the time for which a launched job ran, which bounds its timestamps.
  void note_wall_time(double seconds) { wall_seconds_ = seconds; }

  /// Returns nothing until the log has reached the reading's `max_steps`.
  std::optional<CapPoint> find_cap() const;
  /// Returns a count that grows with each new training step.
  std::uint64_t progress() const;
  std::optional<std::int64_t> latest_step() const;
  /// Returns the last value of each metric that has one.
  Figures latest_values() const;
  /// Returns whether a parser threw, after which `progress` means nothing.
  bool is_broken() const { return findings_.parser_fault.has_value(); }

  /// `error_log` may name a file with the job's standard error, if that was saved separately.
  Findings finish(const std::string& error_log = {}) &&;

 private:
  struct Source {
    loader::Parser parser;
    Collector collector;
    bool declares_errors = false;
    bool is_general = false;
    std::optional<StepCap> cap;  ///< It is there only if the reading has `max_steps`.

    loader::SampleSink& sink() { return cap ? static_cast<loader::SampleSink&>(*cap) : collector; }
  };

  template <class Call>
  void call_parser(Call call);
  void read(loader::Lines lines);
  void read(loader::Lines lines, loader::Lines candidates);
  void parse(loader::Lines lines);
  void attribute_to(Origin origin);
  void examine(const runbench_line& line);
  void report_progress();
  void read_start_and_end(loader::Lines lines);
  void finish_source(Source& source);
  void add_errors();
  void add_errors_in(const std::string& error_log);
  Progress console_progress() const;

  FigureRequest request_;
  std::deque<Source> sources_;
  logs::LineSplitter splitter_;
  logs::CauseFinder causes_;
  logs::SkippedBatches skips_;
  PrintedPlan plan_;
  std::string file_;
  std::int64_t max_steps_;
  bool has_steps_elsewhere_ = false;
  double wall_seconds_ = 0;
  std::size_t first_lines_ = 0;  ///< How many were searched for settings.
  Findings findings_;
};

}  // namespace runbench::measure
