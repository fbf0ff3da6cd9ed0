#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runbench/plugin/description.hpp"
#include "runbench/plugin/detail/batch.hpp"
#include "runbench/plugin/failure.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench {

enum class Phase : std::uint8_t {
  training,
  warmup,      ///< A training step whose value the summary leaves out.
  evaluation,  ///< The value belongs to a step, but does not show that training advanced.
};

/// Receives what a parser finds. Everything is attributed to the line being parsed.
///
/// The core itself recognises common errors (out of memory, NCCL, Python exceptions), and a `loss`
/// or `grad_norm` which shows that nothing was trained. So a parser reports only what is particular
/// to its format.
class Samples {
 public:
  /// Where in the run a value was measured.
  struct Point {
    std::int64_t step = -1;  ///< Negative for a value that belongs to no step, such as a total.
    int rank = -1;
    Phase phase = Phase::training;
    /// When the job logged the value, in seconds on any one clock. Unless the parser reports
    /// `step_time` itself, the core computes it from the times of successive training steps.
    std::optional<double> time = std::nullopt;
  };

  explicit Samples(detail::Batch& batch) : batch_(batch) {}

  /// Adds a value. A metric with no description becomes a detail, summarised by its median.
  void add(std::string_view metric, Number number) { add(metric, number, Point()); }
  [[gnu::always_inline]] void add(std::string_view metric, Number number, Point at) {
    const std::uint32_t index = batch_.index_of(metric);
    // The sample is filled in place, because copying a freshly written struct is slow.
    runbench_sample& sample = batch_.samples.emplace_back();
    sample.value = number.value;
    sample.step = at.step;
    sample.line = batch_.line;
    sample.metric = index;
    sample.rank = at.rank;
    sample.digits = static_cast<std::uint8_t>(std::min<std::size_t>(number.digits, UINT8_MAX));
    sample.phase = static_cast<std::uint8_t>(at.phase);
    batch_.times.push_back(at.time.value_or(NAN));
    if (batch_.samples.size() == detail::Batch::kCapacity) batch_.flush();
  }

  /// Reports that a record has `text`, such as `null` or `1,5`, in place of the metric's value. The
  /// text is empty if the record lacks the metric. The core fails a run that has too many of these.
  void unreadable(std::string_view metric, std::string_view text = {}) {
    batch_.index_of(metric);
    batch_.add(Kind::unreadable, std::string(metric)).value = text;
  }

  /// Describes a metric from what the log says. If the plugin or the plan already describes the
  /// metric, only its unit changes.
  void describe(Metric metric) { batch_.add(Kind::metric).metric = std::move(metric); }

  /// Fails the run, whatever its exit status.
  void fail(FailureKind kind, std::string message, std::string hint = {}) {
    detail::Event& event = batch_.add(Kind::failure, std::move(message));
    event.failure = kind;
    event.hint = std::move(hint);
  }
  void warn(std::string message) { batch_.add(Kind::warning, std::move(message)); }

  /// Records how the job ran, such as a mode that took effect. The last value of a name is kept.
  void fact(std::string name, std::string value) {
    batch_.add(Kind::fact, std::move(name)).value = std::move(value);
  }

  /// Reports that the job starts again, as in an appended log. Earlier output is dropped.
  void begin_attempt() { batch_.add(Kind::attempt); }
  /// Drops all earlier output, because the parser now knows that it read the wrong lines.
  void discard() { batch_.add(Kind::discard); }
  /// Reports that the job's own step count went back, although the parser's steps go on rising.
  /// After an error, the core takes this for a restart. A parser that passes on the logged step
  /// numbers need not call it.
  void count_went_back() { batch_.add(Kind::count_back); }
  /// Reports that the job reached its closing line or its planned last step.
  void complete() { batch_.add(Kind::complete); }
  /// Takes `complete` back, as when another epoch follows a finished progress bar.
  void reopen() { batch_.add(Kind::reopen); }
  /// Reports that the log ends early. The run is then incomplete, even if the job exited with 0.
  void cut_short(std::string message) { batch_.add(Kind::cut_short, std::move(message)); }

 private:
  using Kind = detail::Event::Kind;
  detail::Batch& batch_;
};

/// One run that a parser found in a file or directory. It becomes one case of the results. The core
/// gives the lines of `log` to `parse`, and then calls `read_run` and `finish`.
struct SavedRun {
  std::string path;  ///< The file or directory that `read_run` is to read.
  std::string id;    ///< Tells the parser which run is meant, if `path` holds several.
  Value params;      ///< The identity of the case. If it is null, `path` and `id` identify it.
  std::string log;   ///< The job's console output, if that was saved.
  /// The job's standard error, if that was saved separately. The core searches it for the cause of
  /// a failure. Once the run is complete, only the reported death of a process still fails it.
  std::string error_log;
  bool was_started = true;  ///< A run that was only planned is `pending`.
};

/// What a parser found in a file or directory.
struct SavedRuns {
  std::vector<SavedRun> runs;
  /// If the runs are the results of another benchmark tool, the format of this plugin's reporter
  /// that aligns them in a comparison. If it is empty, they are compared like any other logs.
  std::string format;
  Value provenance;  ///< What the files say about the software and the machine.
};

/// Turns one job's output into samples. Each run gets its own instance, used by one thread at a
/// time. Instances run in parallel with each other and with the plugin's launcher and reporters, so
/// they must share no mutable state, not even a static buffer. If the class has a constructor that
/// takes a `Value`, that constructor receives the plan's settings.
class LogParser {
 public:
  virtual ~LogParser() = default;

  /// Receives lines in order, without terminators or colour codes. `line` is valid only during the
  /// call. Skip lines that hold no metric. An exception fails this run and no other.
  virtual void parse(std::string_view /*line*/, Samples& /*out*/) {}

  /// The core calls this once at the end, even if the job was killed. Emit any remaining output.
  virtual void finish(Samples& /*out*/) {}

  /// Returns whether the line certainly has this format. The core asks a parser with null settings.
  virtual bool detect(std::string_view /*line*/) const { return false; }

  /// Lists the runs in a file or directory that the parser reads as a whole, such as a binary event
  /// file or a database. Returns nothing, quickly, for any other path. The core asks a parser with
  /// null settings. Throw `Error` only if the path has this format and cannot be read.
  virtual std::optional<SavedRuns> find_runs(const std::string& /*path*/) const { return {}; }

  /// Reads one of those runs, and returns the trainer's arguments by name, or null if they are
  /// unknown. Samples reach the core in batches meanwhile, so a run may be of any length.
  virtual Value read_run(const SavedRun& /*run*/, Samples& /*out*/) { return {}; }
};

}  // namespace runbench
