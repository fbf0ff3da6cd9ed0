// A log holds several series of records: steps, epoch summaries, timers, unlabelled test bars. This
// file decides which of them give the steps, the loss and the speed.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "stream.hpp"

namespace runbench::general {

struct Choice {
  const Stream* steps = nullptr;  ///< It is one of the next two.
  const Stream* loss = nullptr;
  const Stream* speed = nullptr;
  // At most one of these two is set, and only if nothing else times the steps.
  const Stream* stopwatch = nullptr;    ///< Its time grows through the run, or it has a clock.
  const Stream* epoch_timer = nullptr;  ///< Its time is that of one epoch.
  TimeScope time_scope = TimeScope::step;
  AssumedUnit unit = AssumedUnit::seconds;
  std::int64_t revisions = 0;  ///< Those of the passes of `loss` and `speed`.

  bool has_usable_time() const {
    return time_scope == TimeScope::step || time_scope == TimeScope::since_last_record;
  }
  bool operator==(const Choice&) const = default;
};

class Streams {
 public:
  explicit Streams(Work unclear_work) : unclear_work_(unclear_work) {}

  /// Adds the entry to its stream and returns that, or null if there are too many streams.
  const Stream* add(const LineKind& kind, Entry& entry);

  const Choice& choice() const { return choice_; }
  /// Returns the names of the losses if the choice between them is a guess, and else nothing.
  std::vector<std::string> ambiguous_losses() const;
  /// Returns the names of a later loss and of the chosen one, if training may have gone on with the
  /// former. A loss must have been chosen.
  std::vector<std::string> outlasted_losses() const;
  /// Returns a stream that ends the log, and would give the loss if it were known to be training.
  const Stream* unclear_end() const;

 private:
  const Stream* best_speed() const;
  void choose_timer();
  void choose_loss(Stream& changed);
  AssumedUnit unit_of(const Stream& timed) const;
  void choose(Stream& changed);

  Work unclear_work_;
  std::deque<Stream> streams_;
  Choice choice_;
  std::int64_t position_ = 0;
};

}  // namespace runbench::general
