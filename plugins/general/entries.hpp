// Turns the lines of a log into entries, which hold the values of one line.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "decimal_mark.hpp"
#include "format.hpp"
#include "launches.hpp"
#include "layout.hpp"
#include "skeleton.hpp"
#include "table.hpp"
#include "unknown_loss.hpp"

namespace runbench::general {

struct Entry {
  ByQuantity<std::optional<Number>> values;
  std::int64_t launch = 0;        ///< How often the log's first messages have come again.
  bool is_among_epochs = false;   ///< Earlier lines have counted from one epoch to a later one.
  bool follows_start_up = false;  ///< A job seems to have begun since the record before.
  bool follows_many_messages = false;  ///< A job prints as many lines when it starts.
  bool follows_evaluation = false;     ///< The log has one since the latest training loss.
  bool follows_evaluation_title = false;
  bool follows_title = false;    ///< It has a total, and is just below one such as `Validating`.
  bool follows_closing = false;  ///< The log has a closing line since the latest training loss.
  bool is_announced_as_evaluation = false;  ///< One has begun, and has given no result yet.
  std::size_t title = 0;                    ///< These four are as in `Layout`.
  std::size_t form = 0;
  bool says_training = false;
  bool shows_optimiser = false;
  bool is_announced_as_training = false;
  bool has_unreadable_loss = false;
  bool has_unreadable_memory = false;
  bool has_rounded_step = false;  ///< The count is one such as `12K`, and has no value.
  std::size_t pass = 0;           ///< `Passes` sets these two.
  bool repeats_epoch = false;

  std::optional<double> operator[](Quantity quantity) const {
    return values[quantity] ? std::optional(values[quantity]->value) : std::nullopt;
  }
};

/// A bundled description, and the texts by which its trainer's logs are recognised.
struct Trainer {
  std::string name;
  std::string marks;  ///< A pattern that matches any of them.
  Value description;
};

struct Trainers {
  std::vector<Trainer> all;
  Regex any_mark;  ///< It rules out a line in one pass.
};

/// What is remembered about all the lines with one skeleton.
struct LineKind {
  Layout layout;
  std::optional<Table> table;  ///< The table that such a line begins.
  /// Lines with the same key are records of one series, whichever other fields they have. The key
  /// is empty if the line has no loss, speed or time.
  std::string key;
  bool has_counter = false;
};

class EntryReader {
 public:
  /// The reader switches to the description of the first of `trainers` that a line shows. `fields`
  /// are the user's choices, which apply over any description.
  EntryReader(Format format, const Trainers* trainers, Value fields);

  /// Reads the line into `entry`. The result is valid until the next call.
  const LineKind& read(std::string_view line, Entry& entry);

  const Format& format() const { return format_; }
  bool has_recognised_trainer() const { return has_recognised_trainer_; }
  /// Returns whether any line had a field for the quantity.
  bool has_seen(Quantity quantity) const { return seen_[quantity]; }
  /// Returns some names of the fields in lines that have a counter or a measurement.
  const std::set<std::string>& names() const { return names_; }
  const UnknownLoss& unknown_loss() const { return unknown_loss_; }
  const DecimalMarks& decimal_marks() const { return marks_; }
  /// Returns the mark that the user or else the log has shown so far.
  DecimalMark decimal_mark() const {
    return format_.decimal != DecimalMark::unknown ? format_.decimal : marks_.mark();
  }
  /// Keeps what another reader has learned about the mark, to read its lines again.
  void take_decimal_marks(const EntryReader& other) { marks_ = other.marks_; }

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  const LineKind& kind_of(std::string_view line);
  LineKind analyse();
  bool recognise_trainer(std::string_view line);
  bool name_groups(std::string_view line);
  void read_values(const Layout& layout, Entry& entry);
  void follow_epochs(std::string_view line, const Layout& layout, Entry& entry);
  void follow_launches(std::string_view line, const LineKind& kind, Entry& entry);
  void follow_records_without_loss(const LineKind& kind, const Entry& entry);
  void follow_evaluations(const Layout& layout, Entry& entry);
  void follow_titles(const LineKind& kind, Entry& entry);
  void use_bare_count(const LineKind& kind, Entry& entry);
  void use_clock_above(const LineKind& kind, Entry& entry);
  void take_heading(const LineKind& kind, const Entry& entry);
  void use_headings(const LineKind& kind, Entry& entry);

  Format format_;
  const Trainers* trainers_;  ///< It is null once the description is settled.
  Value fields_;
  bool has_recognised_trainer_ = false;

  DecimalMarks marks_;
  Skeleton skeleton_;
  std::unordered_map<std::string, LineKind, Hash, std::equal_to<>> kinds_;
  std::size_t remembered_bytes_ = 0;
  std::optional<Table> table_;
  std::string rewritten_;  ///< A table's row or a pattern's groups, as `name: value` pairs.
  ByQuantity<bool> seen_;
  std::set<std::string> names_;

  /// A line with only counters, which the lines below it belong to.
  struct Heading {
    std::optional<Number> count;
    std::optional<Number> total;
  };
  Heading epoch_heading_;
  Heading step_heading_;
  std::optional<Number> clock_of_heading_;  ///< It is kept until the next loss.
  std::optional<Number> clock_above_;       ///< That of the line before, if it had nothing else.
  bool had_clock_above_ = false;
  bool follows_title_ = false;  ///< Only empty bars have come since an evaluation's.
  /// What the bare counts in the records with one key have shown.
  struct BareCounts {
    double latest = -1;
    std::int64_t records = 0;
    bool are_steps = true;
  };
  std::unordered_map<std::string, BareCounts> bare_counts_;
  bool follows_heading_ = false;
  bool is_under_evaluation_ = false;
  bool has_closed_ = false;
  bool is_training_announced_ = false;
  bool has_evaluation_bar_ = false;
  bool has_evaluated_ = false;
  bool is_evaluation_announced_ = false;
  std::optional<double> latest_epoch_;
  bool has_epoch_risen_ = false;
  std::int64_t messages_ = 0;
  Launches launches_;
  std::int64_t launch_ = 0;
  UnknownLoss unknown_loss_;
  bool has_start_up_ = false;
  bool lacks_steps_ = false;  ///< The latest record had no step, which would show a new launch.
  double latest_clock_ = 0;
  double days_ = 0;
};

}  // namespace runbench::general
