#include "reading.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace runbench::general {
namespace {

constexpr std::int64_t kKeptRecordsOfAStream = 2000;
constexpr std::size_t kMostKeptRecords = 20'000;

}  // namespace

void Reading::read(std::string_view line, Samples& out) {
  const LineKind& kind = reader_.read(line, entry_);
  const Stream* stream = nullptr;
  // A bar shows stale values or `nan` before its first step.
  if (!kind.key.empty() && !(kind.layout.is_bar && entry_[Quantity::step] == 0))
    stream = streams_.add(kind, entry_);
  if (stream != nullptr) take(stream, out);

  const bool is_step = stream != nullptr && stream == choice_.steps;
  if (!is_step) follow_memory(kind.layout);
  follows_traceback_ = !is_step && (follows_traceback_ || scan::contains(line, "Traceback ("));
  follows_termination_ &= !is_step;
  follows_kill_ = !is_step && (follows_kill_ || line.ends_with("Killed") ||
                               scan::contains(line, " CANCELLED AT "));
  if (line.ends_with("Terminated")) {
    // The shell's report is about a helper if training has reached its end.
    follows_termination_ = choice_.steps == nullptr || reader_.format().done ||
                           !reported_.position.is_surely_at_end(choice_.steps->is_bar);
    if (!follows_termination_) take(nullptr, out);
  }
  if (closes_run(line, kind.layout.is_closing && !is_step)) take(nullptr, out);
}

void Reading::follow_memory(const Layout& layout) {
  const std::optional<double> memory = entry_[Quantity::peak_memory];
  if (!memory && !entry_.has_unreadable_memory) return;
  ++memory_lines_;
  unreadable_memory_lines_ = memory ? 0 : unreadable_memory_lines_ + 1;
  if (!memory || *memory <= memory_) return;
  const Slot& field = *layout.find(Quantity::peak_memory);
  // A message that says only `memory` often gives the size of the device.
  if (field.rank > 1 || entry_[Quantity::step]) {
    memory_ = *memory;
    memory_field_ = field;
  }
}

/// A script that catches an error around its loop prints its usual last words too, and so does a
/// shell script whose trainer was killed.
bool Reading::closes_run(std::string_view line, bool has_closing_words) const {
  if (const Regex& done = reader_.format().done) return matches(done, line);
  return has_closing_words && !follows_termination_ &&
         !(follows_traceback_ && reported_.position.is_before_end());
}

void Reading::take(const Stream* stream, Samples& out) {
  if (streams_.choice() != choice_) {
    const Choice old = std::exchange(choice_, streams_.choice());
    // Records that were not kept cannot be reported again.
    const bool is_final = old.steps != nullptr && old.steps == choice_.steps &&
                          old.steps->entries > kKeptRecordsOfAStream;
    if (!is_final) {
      if (old.steps != nullptr) out.discard();
      reported_ = {};
      is_in_milliseconds_ = choice_.unit == AssumedUnit::milliseconds;
      for (const Record& record : history_) report(record.stream, record.entry, out);
    }
  }
  if ((stream == nullptr || stream->entries <= kKeptRecordsOfAStream) &&
      history_.size() < kMostKeptRecords)
    history_.push_back({stream, entry_});
  report(stream, entry_, out);
}

void Reading::report(const Stream* stream, const Entry& entry, Samples& out) {
  if (stream == nullptr) return set_complete(reported_.position.step() >= 0, out);
  if (stream->work.is_evaluation(entry)) return;
  if (stream == choice_.steps) {
    if (!advance(entry, out)) return;
  } else if (reported_.position.step() < 0 && stream != choice_.speed) {
    return;
  }
  if (stream == choice_.loss) {
    if (stream != choice_.steps) follow_epochs(entry, out);
    const bool is_redrawn = stream->is_bar && stream->has_advanced;
    report_loss(entry, is_redrawn || stream->has_stuck_counter() || stream != choice_.steps, out);
  }
  if (stream == choice_.speed) report_speed(entry, out);
  if (stream == choice_.stopwatch) report_elapsed_time(entry, out);
  if (stream == choice_.epoch_timer) report_epoch_time(entry, out);
  if (stream != choice_.steps) return;
  if (entry.has_unreadable_memory || reported_.unreadable_memories > 0)
    report_unreadable_memory(entry, out);
  add_once(Quantity::peak_memory, "peak_memory", entry.values[Quantity::peak_memory], {}, out);
  add_once(Quantity::grad_norm, "grad_norm", entry.values[Quantity::grad_norm], {}, out);
  add_once(Quantity::reward, "reward", entry.values[Quantity::reward], {}, out);
}

/// Steps that never have a memory must not count against one that another line gives.
void Reading::report_unreadable_memory(const Entry& entry, Samples& out) {
  std::int64_t& count = reported_.unreadable_memories;
  if (entry.has_unreadable_memory && !reported_.at_step[Quantity::peak_memory]) ++count;
  if (!reported_.latest[Quantity::peak_memory] && !entry[Quantity::peak_memory]) return;
  for (; count > 0; --count) out.unreadable("peak_memory");
}

/// Returns whether the record belongs to the current step.
bool Reading::advance(const Entry& entry, Samples& out) {
  using enum Position::Move;
  const Position::Move move = reported_.position.advance(entry);
  if (move == aside || move == repeat) return move == repeat;
  if (move == resume) out.count_went_back();
  if (move == restart) {
    out.begin_attempt();
    reported_ = {.position = reported_.position};
  }
  if (const std::int64_t most = reported_.position.uncounted(); most > 0) {
    out.describe({.name = "uncounted_steps", .summary = Summary::max, .detail = true});
    out.add("uncounted_steps", {static_cast<double>(most)},
            {.step = reported_.position.step(), .phase = Phase::evaluation});
  }
  reported_.at_step = {};
  reported_.has_speed_at_step = false;
  set_complete(!reader_.format().done && reported_.position.is_at_end(), out);
  return true;
}

/// A bar that gives the steps may look alike in each of several trainings. Only the epochs of the
/// losses then show where one begins.
void Reading::follow_epochs(const Entry& entry, Samples& out) {
  const std::optional<double> epoch = entry[Quantity::epoch];
  if (!epoch) return;
  if (epoch <= reported_.first_epoch && reported_.epoch > *epoch + 1) {
    out.begin_attempt();
    reported_ = {.position = reported_.position, .record_of_speed = reported_.position.records()};
  }
  reported_.first_epoch = reported_.first_epoch.value_or(*epoch);
  reported_.epoch = epoch;
}

/// Of several ranks the first counts, unless another has diverged. A bar that is drawn again shows
/// a newer loss, and so does a counter that never advances, so `may_replace` is set for those.
void Reading::report_loss(const Entry& entry, bool may_replace, Samples& out) {
  const std::optional<Number>& loss = entry.values[Quantity::loss];
  std::optional<Number>& earlier = reported_.at_step[Quantity::loss];
  if (entry.has_unreadable_loss && !earlier) out.unreadable("loss", "null");
  if (!loss) return;
  const bool has_diverged = !std::isfinite(loss->value);
  // An evaluation may share a step with training's record, but has no learning rate.
  may_replace |= entry.shows_optimiser && !reported_.loss_shows_optimiser;
  reported_.loss_shows_optimiser =
      entry.shows_optimiser || (earlier && reported_.loss_shows_optimiser);
  if (earlier && !has_diverged && (!may_replace || earlier->value == loss->value)) return;
  earlier = loss;
  reported_.pass_of_loss = {choice_.loss, entry.pass};

  Samples::Point at{.step = reported_.position.step()};
  // Two records with the same epoch and no step may well come from two launches.
  const Stream& stream = *choice_.loss;
  const bool has_unknown_gap =
      (entry.has_rounded_step && reported_.position.gap() == 1) ||
      (!stream.has_steps && stream.repeats_an_epoch && reported_.position.records() == 2);
  if (choice_.speed == nullptr && !has_unknown_gap) {
    const std::optional<double> so_far = entry[Quantity::time];
    at.time = so_far ? *so_far / 1000 : entry[Quantity::clock];
  }
  out.add("loss", *loss, at);
}

void Reading::report_speed(const Entry& entry, Samples& out) {
  const Stream& stream = *choice_.speed;
  std::optional<Number> time = entry.values[Quantity::step_time];
  if (!stream.has(Quantity::step_time) && choice_.has_usable_time()) {
    time = entry.values[Quantity::time];
    if (time && choice_.time_scope == TimeScope::since_last_record)
      time->value /= static_cast<double>(reported_.position.gap());
  }
  const std::optional<Number> throughput =
      stream.has(Quantity::throughput) ? entry.values[Quantity::throughput] : std::nullopt;
  if (!time && !throughput) return;
  const std::int64_t records = reported_.position.records();
  const std::int64_t since = records - std::exchange(reported_.record_of_speed, records);
  reported_.has_consecutive_speeds |= since == 1 && records > 1;
  reported_.longest_without_speed = std::max(reported_.longest_without_speed, since - 1);
  const bool is_copy = std::exchange(reported_.has_speed_at_step, true) && !is_further_speed(entry);
  reported_.count_of_speed = entry[Quantity::step];
  reported_.clock_of_speed = entry[Quantity::clock];
  if (is_copy) return;
  reported_.at_step[Quantity::throughput] = reported_.at_step[Quantity::step_time] = std::nullopt;
  if (time && is_in_milliseconds_) time->value /= 1000;
  if (time && time->value <= 0) time.reset();
  if (throughput && !reported_.latest[Quantity::throughput]) {
    for (const char* name : {"throughput", "first_throughput"})
      out.describe(
          {.name = name, .unit = stream.slots[Quantity::throughput]->unit, .detail = true});
  }
  // The first record includes start-up, so its speed is a detail of its own.
  const bool is_first = reported_.timed_steps++ == 0 && !settings_.has_warmup;
  if (is_first) out.describe({.name = "first_step_time", .unit = "ms", .detail = true});
  // A speed on a line of its own does not show that training advanced.
  const Phase phase = &stream == choice_.steps ? Phase::training : Phase::evaluation;
  add_once(Quantity::throughput, is_first ? "first_throughput" : "throughput", throughput,
           {.phase = phase, .time = clock_beside(Quantity::throughput, entry)}, out);
  add_once(Quantity::step_time, is_first ? "first_step_time" : "step_time", time,
           {.phase = phase, .time = clock_beside(Quantity::step_time, entry)}, out);
  reported_.launch = entry.launch;
}

/// A speed with a counter or a clock of its own may come many times for each loss. Ranks print
/// their copies within a few seconds.
bool Reading::is_further_speed(const Entry& entry) const {
  constexpr double kSecondsBetweenRanks = 5;
  const std::optional<double>& clock = reported_.clock_of_speed;
  return reported_.count_of_speed != entry[Quantity::step] ||
         (clock && choice_.speed->records > 2 * choice_.steps->records &&
          entry[Quantity::clock] > *clock + kSecondsBetweenRanks);
}

/// The core looks for pauses between the timestamps of a speed. So this returns none if the time
/// since the last record cannot be set against the speed.
std::optional<double> Reading::clock_beside(Quantity speed, const Entry& entry) const {
  const bool knows_steps =
      !entry.has_rounded_step && (choice_.steps->knows_steps() || speed == Quantity::throughput);
  const bool is_new_launch = entry.follows_start_up || entry.launch != reported_.launch;
  if (!knows_steps || is_new_launch || reader_.format().rules[speed].is_running_mean)
    return std::nullopt;
  const std::optional<double> so_far = entry[Quantity::time];
  if (!entry[Quantity::clock] && so_far && !choice_.speed->is_bar &&
      choice_.time_scope == TimeScope::run_so_far)
    return *so_far / 1000;
  return entry[Quantity::clock];
}

/// The core computes the step time from the times of these samples.
void Reading::report_elapsed_time(const Entry& entry, Samples& out) {
  const Quantity reading = choice_.stopwatch->reading();
  if (!entry[reading]) return;
  const double seconds = *entry[reading] / (reading == Quantity::time ? 1000 : 1);
  if (reading == Quantity::clock && !reported_.first_clock) reported_.first_clock = seconds;
  out.describe({.name = "elapsed_time", .unit = "s", .summary = Summary::last, .detail = true});
  out.add("elapsed_time", {seconds - reported_.first_clock.value_or(0)},
          {.step = reported_.position.step(), .time = seconds});
}

void Reading::report_epoch_time(const Entry& entry, Samples& out) const {
  if (const std::optional<double> milliseconds = entry[Quantity::time]; milliseconds > 0)
    out.add("epoch_time", {*milliseconds / (is_in_milliseconds_ ? 1e6 : 1e3)},
            {.step = reported_.position.step(), .phase = Phase::evaluation});
}

void Reading::add_once(Quantity quantity, std::string_view metric, std::optional<Number> value,
                       Samples::Point at, Samples& out) {
  if (!value || reported_.at_step[quantity]) return;
  reported_.latest[quantity] = reported_.at_step[quantity] = value;
  at.step = std::max<std::int64_t>(reported_.position.step(), 0);
  out.add(metric, *value, at);
}

void Reading::set_complete(bool is_complete, Samples& out) {
  if (is_complete) {
    out.complete();
  } else if (reported_.is_complete) {
    out.reopen();
  }
  reported_.is_complete = is_complete;
}

}  // namespace runbench::general
