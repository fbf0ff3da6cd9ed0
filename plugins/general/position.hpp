// Places each record in the run. Unlike a parser that knows its format, this must work out from the
// counters alone whether a lower one is a new epoch, a late rank, an evaluation or a restart.
#pragma once

#include <cstdint>
#include <optional>

#include "entries.hpp"

namespace runbench::general {

class Position {
 public:
  enum class Move : std::uint8_t {
    forward,
    repeat,   ///< The record is another rank's copy of the current step, or a redrawn bar.
    aside,    ///< The record belongs to an earlier step, or to an evaluation.
    resume,   ///< The count went back, as after loading a checkpoint. `step` still rises.
    restart,  ///< The job began again.
  };

  Move advance(const Entry& entry);

  /// Returns a number that rises through all epochs, or -1 before the first record.
  std::int64_t step() const { return step_; }
  std::int64_t records() const { return records_; }
  /// Returns the number of steps that the latest record covers.
  std::int64_t gap() const { return gap_; }
  /// Returns how many more it may cover, if it begins an epoch and the log gives no total.
  std::int64_t uncounted() const { return uncounted_; }
  /// Returns whether no further record is due before the planned end.
  bool is_at_end() const;
  /// Returns whether the log also rules out that another epoch follows. A bar may cover only one.
  bool is_surely_at_end(bool is_bar) const {
    return is_at_end() && (latest_.epochs ? first_.epoch.has_value()
                                          : !is_bar && !latest_.epoch && latest_.count == step_);
  }
  /// Returns whether the log has a planned end that it has not reached.
  bool is_before_end() const { return (latest_.total || latest_.epochs) && !is_at_end(); }

 private:
  struct Counters {
    std::optional<std::int64_t> count;
    std::optional<std::int64_t> total;
    std::optional<std::int64_t> epoch;
    std::optional<std::int64_t> epochs;
    std::optional<double> rank;
    std::optional<double> loss;
    std::optional<double> clock;
    std::int64_t launch = 0;
    std::size_t title = 0;
    std::optional<std::int64_t> bare_count;
  };

  Move move_to(const Counters& next, const Entry& entry) const;
  bool begins_third_pass(const Counters& next);
  bool follows_long_pause(const Counters& next) const;
  bool has_first_loss_again(const Counters& next) const;
  Move move_without_count(const Counters& next, bool may_be_launch, bool is_announced) const;
  Move move_with_count(const Counters& next, bool follows_messages) const;
  Move move_back(const Counters& next, bool follows_messages) const;
  void go_to(const Counters& next, bool is_rounded);
  std::int64_t steps_until(const Counters& next) const;
  bool has_finished_pass() const;

  Counters first_;
  Counters latest_;
  std::optional<double> clock_before_;  ///< That of the record before the latest.
  std::int64_t records_ = 0;
  std::int64_t step_ = -1;
  std::int64_t gap_ = 1;
  std::int64_t uncounted_ = 0;
  std::int64_t stride_ = 1;  ///< The latest rise of the count within an epoch, or of the epoch.
  std::optional<std::int64_t> count_seen_;  ///< The latest count, even of a record set aside.
  int repeated_passes_ = 0;                 ///< How often the count began again within this epoch.
  bool counts_from_zero_ = false;
  bool counts_within_epochs_ = false;  ///< The count has gone back as the epoch advanced.
  bool is_alone_in_epoch_ = true;      ///< The latest record is the first of its epoch.
  bool all_have_one_bare_count_ = true;
  bool has_repeats_ = false;
  bool is_in_evaluation_ = false;
};

}  // namespace runbench::general
