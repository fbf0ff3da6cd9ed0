#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "entries.hpp"
#include "position.hpp"
#include "runbench/plugin/log_parser.hpp"
#include "streams.hpp"

namespace runbench::general {

inline constexpr const char* kDecimalHint =
    "choose with --field decimal=comma or --field decimal=point";

/// What the core tells the parser about the run.
struct RunSettings {
  bool has_warmup = false;    ///< The user chose a warm-up, which then covers the first record.
  std::int64_t step_cap = 0;  ///< If it is above 0, the job is ended after that many steps.
};

/// Reads the log of any trainer. It reports values as they come, from the streams that look best so
/// far. If later lines change that choice, it discards its output and reports the right records.
class Reading {
 public:
  Reading(const EntryReader& reader, RunSettings settings)
      : reader_(reader), settings_(settings), streams_(reader.format().last_pass) {}

  const EntryReader& reader() const { return reader_; }
  void read(std::string_view line, Samples& out);
  void finish(Samples& out);

 private:
  struct Record {
    const Stream* stream;  ///< It is null for a closing line.
    Entry entry;
  };

  /// What has been reported under the current choice.
  struct Reported {
    Position position;
    ByQuantity<std::optional<Number>> at_step;  ///< The values of the current step.
    ByQuantity<std::optional<Number>> latest;
    std::optional<double> count_of_speed;
    std::optional<double> clock_of_speed;
    std::int64_t unreadable_memories = 0;  ///< Those that the core has not been told of.
    std::int64_t timed_steps = 0;
    std::int64_t launch = 0;           ///< That of the latest speed.
    std::int64_t record_of_speed = 0;  ///< The number of the latest record that had a speed.
    std::int64_t longest_without_speed = 0;
    bool has_consecutive_speeds = false;
    std::optional<double> first_epoch;  ///< These two are of a loss that has no steps of its own.
    std::optional<double> epoch;
    std::optional<double> first_clock;                   ///< That of the stopwatch.
    std::pair<const Stream*, std::size_t> pass_of_loss;  ///< That of the latest loss.
    bool loss_shows_optimiser = false;                   ///< A loss of the current step did.
    bool is_complete = false;
    bool has_speed_at_step = false;
  };

  void follow_memory(const Layout& layout);
  bool closes_run(std::string_view line, bool has_closing_words) const;
  void take(const Stream* stream, Samples& out);
  void report(const Stream* stream, const Entry& entry, Samples& out);
  void report_unreadable_memory(const Entry& entry, Samples& out);
  bool advance(const Entry& entry, Samples& out);
  void follow_epochs(const Entry& entry, Samples& out);
  void report_loss(const Entry& entry, bool may_replace, Samples& out);
  void report_speed(const Entry& entry, Samples& out);
  bool is_further_speed(const Entry& entry) const;
  std::optional<double> clock_beside(Quantity speed, const Entry& entry) const;
  void report_elapsed_time(const Entry& entry, Samples& out);
  void report_epoch_time(const Entry& entry, Samples& out) const;
  void add_once(Quantity quantity, std::string_view metric, std::optional<Number> value,
                Samples::Point at, Samples& out);
  void set_complete(bool is_complete, Samples& out);
  void report_memory_outside_steps(Samples& out) const;
  void report_sources(Samples& out) const;
  void report_only_speed(Samples& out) const;
  void report_running_means(Samples& out) const;
  void refuse_sparse_speed(Samples& out) const;
  void refuse_unclear_end(Samples& out) const;
  void refuse_unclear_comma(Samples& out) const;
  bool has_diverged() const;
  void warn_of_unclear_time(Samples& out) const;
  void refuse_missing_fields(Samples& out) const;
  void refuse_unknown_loss(const std::vector<std::string>& names, Samples& out) const;
  void report_unclear_loss(Samples& out) const;

  EntryReader reader_;
  RunSettings settings_;
  Entry entry_;
  Streams streams_;
  Choice choice_;
  std::vector<Record> history_;  ///< The first records of each stream.
  Reported reported_;
  bool is_in_milliseconds_ = false;   ///< The reported times without a unit were taken as such.
  std::optional<Slot> memory_field_;  ///< The field with the highest memory outside the steps.
  double memory_ = 0;
  std::int64_t memory_lines_ = 0;
  std::int64_t unreadable_memory_lines_ = 0;  ///< Those since the latest readable one.
  bool follows_traceback_ = false;            ///< The log has one after its latest step.
  bool follows_termination_ = false;          ///< The same for a shell's bare `Terminated`.
  bool follows_kill_ = false;                 ///< The same for a report that the job was killed.
};

}  // namespace runbench::general
