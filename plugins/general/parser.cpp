#include "parser.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "pieces.hpp"

namespace runbench::general {
namespace {

/// It tells a comparison that the log has a speed which needs a flag to be read.
constexpr const char* kUnreadSpeedFact = "unread_speed";

constexpr std::int64_t kKeptRecordsOfAStream = 2000;
constexpr std::size_t kMostKeptRecords = 20'000;

const char* metric_name(Quantity quantity) {
  return kDescribedNames.at(static_cast<std::size_t>(quantity));
}

std::string flag_for(Quantity quantity, const std::string& field) {
  const bool is_plain = std::ranges::all_of(
      field, [](char c) { return scan::is_word(c) || c == '/' || c == '.' || c == '-'; });
  return fmt::format("--field {0}{1}={2}{0}", is_plain ? "" : "'", metric_name(quantity), field);
}

}  // namespace

void GeneralParser::parse(std::string_view line, Samples& out) {
  while (!line.empty()) read(take_piece(line), out);
}

bool GeneralParser::detect(std::string_view line) const {
  bool is_training = false;
  while (!line.empty()) is_training |= detector_.shows_training(take_piece(line));
  return is_training;
}

void GeneralParser::read(std::string_view line, Samples& out) {
  const LineKind& kind = reader_.read(line, entry_);
  const Stream* stream = nullptr;
  // A bar shows stale values or `nan` before its first step.
  if (!kind.key.empty() && !(kind.layout.is_bar && entry_[Quantity::step] == 0))
    stream = streams_.add(kind, entry_);
  if (stream != nullptr) take(stream, out);

  const bool is_step = stream != nullptr && stream == choice_.steps;
  if (!is_step && entry_[Quantity::peak_memory] > memory_) {
    const Slot& field = *kind.layout.find(Quantity::peak_memory);
    // A message that says only `memory` often gives the size of the device.
    if (field.rank > 1 || entry_[Quantity::step]) {
      memory_ = entry_.values[Quantity::peak_memory]->value;
      memory_field_ = field;
    }
  }
  follows_traceback_ = !is_step && (follows_traceback_ || scan::contains(line, "Traceback ("));
  follows_termination_ &= !is_step;
  if (line.ends_with("Terminated")) {
    // The shell's report is about a helper if training has reached its end.
    follows_termination_ = choice_.steps == nullptr || reader_.format().done ||
                           !reported_.position.is_surely_at_end(choice_.steps->is_bar);
    if (!follows_termination_) take(nullptr, out);
  }
  if (closes_run(line, kind.layout.is_closing && !is_step)) take(nullptr, out);
}

/// A script that catches an error around its loop prints its usual last words too, and so does a
/// shell script whose trainer was killed.
bool GeneralParser::closes_run(std::string_view line, bool has_closing_words) const {
  if (const Regex& done = reader_.format().done) return matches(done, line);
  return has_closing_words && !follows_termination_ &&
         !(follows_traceback_ && reported_.position.is_before_end());
}

void GeneralParser::take(const Stream* stream, Samples& out) {
  if (streams_.choice() != choice_) {
    const Choice old = std::exchange(choice_, streams_.choice());
    // Records that were not kept cannot be reported again.
    const bool is_final = old.steps != nullptr && old.steps == choice_.steps &&
                          old.steps->entries > kKeptRecordsOfAStream;
    if (!is_final) {
      if (old.steps != nullptr) out.discard();
      reported_ = {};
      for (const Record& record : history_) report(record.stream, record.entry, out);
    }
  }
  if ((stream == nullptr || stream->entries <= kKeptRecordsOfAStream) &&
      history_.size() < kMostKeptRecords)
    history_.push_back({stream, entry_});
  report(stream, entry_, out);
}

void GeneralParser::report(const Stream* stream, const Entry& entry, Samples& out) {
  if (stream == nullptr) return set_complete(reported_.position.step() >= 0, out);
  if (stream == choice_.loss && choice_.has_titled_evaluations && entry.is_in_titled_pass) return;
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
  add_once(Quantity::peak_memory, "peak_memory", entry.values[Quantity::peak_memory], {}, out);
  add_once(Quantity::grad_norm, "grad_norm", entry.values[Quantity::grad_norm], {}, out);
  add_once(Quantity::reward, "reward", entry.values[Quantity::reward], {}, out);
}

/// Returns whether the record belongs to the current step.
bool GeneralParser::advance(const Entry& entry, Samples& out) {
  using enum Position::Move;
  const Position::Move move = reported_.position.advance(entry, choice_.has_unmarked_evaluations);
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
void GeneralParser::follow_epochs(const Entry& entry, Samples& out) {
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
void GeneralParser::report_loss(const Entry& entry, bool may_replace, Samples& out) {
  const std::optional<Number>& loss = entry.values[Quantity::loss];
  std::optional<Number>& earlier = reported_.at_step[Quantity::loss];
  if (entry.has_unreadable_loss && !earlier) out.unreadable("loss", "null");
  if (!loss) return;
  const bool has_diverged = !std::isfinite(loss->value);
  if (earlier && !has_diverged && (!may_replace || earlier->value == loss->value)) return;
  earlier = loss;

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

void GeneralParser::report_speed(const Entry& entry, Samples& out) {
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
  // A speed with a counter of its own may come many times for each loss.
  const bool is_new =
      std::exchange(reported_.count_of_speed, entry[Quantity::step]) != entry[Quantity::step];
  if (std::exchange(reported_.has_speed_at_step, true) && !is_new) return;
  reported_.at_step[Quantity::throughput] = reported_.at_step[Quantity::step_time] = std::nullopt;
  if (time && choice_.unit == AssumedUnit::milliseconds) time->value /= 1000;
  if (time && (time->value <= 0 || choice_.unit == AssumedUnit::unknown)) time.reset();
  if (throughput && !reported_.latest[Quantity::throughput]) {
    for (const char* name : {"throughput", "first_throughput"})
      out.describe(
          {.name = name, .unit = stream.slots[Quantity::throughput]->unit, .detail = true});
  }
  // The first record includes start-up, so its speed is a detail of its own.
  const bool is_first = reported_.timed_steps++ == 0 && !has_warmup_;
  if (is_first) out.describe({.name = "first_step_time", .unit = "ms", .detail = true});
  // A speed on a line of its own does not show that training advanced.
  const Phase phase = &stream == choice_.steps ? Phase::training : Phase::evaluation;
  add_once(Quantity::throughput, is_first ? "first_throughput" : "throughput", throughput,
           {.phase = phase, .time = clock_beside(Quantity::throughput, entry)}, out);
  add_once(Quantity::step_time, is_first ? "first_step_time" : "step_time", time,
           {.phase = phase, .time = clock_beside(Quantity::step_time, entry)}, out);
  reported_.launch = entry.launch;
}

/// The core looks for pauses between the timestamps of a speed. So this returns none if the time
/// since the last record cannot be set against the speed.
std::optional<double> GeneralParser::clock_beside(Quantity speed, const Entry& entry) const {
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
void GeneralParser::report_elapsed_time(const Entry& entry, Samples& out) {
  const Quantity reading = choice_.stopwatch->reading();
  if (!entry[reading]) return;
  const double seconds = *entry[reading] / (reading == Quantity::time ? 1000 : 1);
  if (reading == Quantity::clock && !reported_.first_clock) reported_.first_clock = seconds;
  out.describe({.name = "elapsed_time", .unit = "s", .summary = Summary::last, .detail = true});
  out.add("elapsed_time", {seconds - reported_.first_clock.value_or(0)},
          {.step = reported_.position.step(), .time = seconds});
}

void GeneralParser::report_epoch_time(const Entry& entry, Samples& out) const {
  if (const std::optional<double> milliseconds = entry[Quantity::time]; milliseconds > 0)
    out.add("epoch_time", {*milliseconds / 1000},
            {.step = reported_.position.step(), .phase = Phase::evaluation});
}

void GeneralParser::add_once(Quantity quantity, std::string_view metric,
                             std::optional<Number> value, Samples::Point at, Samples& out) {
  if (!value || reported_.at_step[quantity]) return;
  reported_.latest[quantity] = reported_.at_step[quantity] = value;
  at.step = std::max<std::int64_t>(reported_.position.step(), 0);
  out.add(metric, *value, at);
}

void GeneralParser::set_complete(bool is_complete, Samples& out) {
  if (is_complete) {
    out.complete();
  } else if (reported_.is_complete) {
    out.reopen();
  }
  reported_.is_complete = is_complete;
}

void GeneralParser::finish(Samples& out) {
  if (memory_field_) out.add("peak_memory", {memory_});
  report_only_speed(out);
  report_running_means(out);
  report_sources(out);
  warn_of_unclear_time(out);
  refuse_unclear_fields(out);
  refuse_sparse_speed(out);
  refuse_unclear_end(out);
  if (const Regex& done = reader_.format().done;
      done && !reported_.is_complete && !reader_.has_recognised_trainer())
    out.cut_short("no line matches the description's closing pattern");
}

/// A log that gives its speed in every record, and then `nan` or `null` for most of the run, does
/// not show how fast that run was.
void GeneralParser::refuse_sparse_speed(Samples& out) const {
  constexpr std::int64_t kFewestMissing = 5;
  const std::int64_t records = reported_.position.records();
  const std::int64_t missing =
      std::max(reported_.longest_without_speed, records - reported_.record_of_speed);
  if (choice_.speed != choice_.steps || !reported_.has_consecutive_speeds ||
      missing < kFewestMissing || 2 * missing <= records)
    return;
  out.fail(FailureKind::no_metrics,
           fmt::format("{} of the {} records in a row have no readable speed", missing, records),
           "have the job print its speed as a plain number, or leave the speed out with --field "
           "throughput=none or --field step_time=none");
}

void GeneralParser::refuse_unclear_end(Samples& out) const {
  const std::int64_t records = reported_.position.records_like_evaluation();
  if (records < 2) return;
  out.discard();
  out.fail(FailureKind::no_metrics,
           fmt::format("the last {} records may be an evaluation or a second epoch: their count "
                       "begins again, and their losses are all higher than before",
                       records),
           "add --field step=none to count them as training, or have the job mark its "
           "evaluation with a word such as 'val'");
}

void GeneralParser::warn_of_unclear_time(Samples& out) const {
  const Stream* speed = choice_.speed;
  if (speed == nullptr || !speed->has(speed->duration())) return;
  const std::string& name = speed->slots[speed->duration()]->name;
  if (speed->duration() == Quantity::time && choice_.time_scope == TimeScope::unknown) {
    out.fact(kUnreadSpeedFact, "yes");
    out.warn(fmt::format(
        "'{}' may cover one step or all the steps since the last record, so it gives no step time; "
        "add {} to take it as it is printed",
        name, flag_for(Quantity::step_time, name)));
  } else if (choice_.unit == AssumedUnit::unknown) {
    out.fact(kUnreadSpeedFact, "yes");
    out.warn(
        fmt::format("'{}' has no unit, so it gives no step time; add --field step_time.unit=s or "
                    "--field step_time.unit=ms",
                    name));
  }
}

/// A run with one record, such as one epoch of Keras, has no speed but its first.
void GeneralParser::report_only_speed(Samples& out) const {
  if (choice_.steps != nullptr && choice_.steps->has_stuck_counter()) {
    if (choice_.speed != nullptr) out.fact(kUnreadSpeedFact, "yes");
    return out.warn(
        "the step counter never advances, so the log gives no speed; add --field step=none to "
        "count each record as a step");
  }
  for (const Quantity quantity : {Quantity::throughput, Quantity::step_time}) {
    if (const std::optional<Number>& only = reported_.latest[quantity];
        only && reported_.timed_steps == 1 && !has_warmup_)
      out.add(metric_name(quantity), *only,
              {.step = reported_.position.step(), .phase = Phase::evaluation});
  }
}

/// The median of a running mean hides a late slowdown, but its last value covers the whole run.
void GeneralParser::report_running_means(Samples& out) const {
  for (const Quantity quantity : {Quantity::throughput, Quantity::step_time}) {
    const std::optional<Number>& last = reported_.latest[quantity];
    if (!last || !reader_.format().rules[quantity].is_running_mean) continue;
    const bool is_rate = quantity == Quantity::throughput;
    const std::string name = fmt::format("sustained_{}", metric_name(quantity));
    out.describe({.name = name,
                  .unit = is_rate ? choice_.speed->slots[quantity]->unit : "ms",
                  .better = is_rate ? Better::higher : Better::lower,
                  .detail = true});
    out.add(name, *last);
  }
}

void GeneralParser::report_sources(Samples& out) const {
  const auto report_field = [&](Quantity metric, const Stream* stream, Quantity field) {
    if (stream == nullptr || !stream->has(field)) return false;
    out.fact(fmt::format("field.{}", metric_name(metric)),
             field == Quantity::clock ? "timestamps" : stream->slots[field]->name);
    return true;
  };
  report_field(Quantity::loss, choice_.loss, Quantity::loss);
  report_field(Quantity::throughput, choice_.speed, Quantity::throughput);
  if (choice_.epoch_timer != nullptr)
    out.fact("field.epoch_time", choice_.epoch_timer->slots[Quantity::time]->name);
  if (choice_.stopwatch != nullptr) {
    report_field(Quantity::step_time, choice_.stopwatch, choice_.stopwatch->reading());
  } else if (choice_.speed == nullptr) {
    if (!report_field(Quantity::step_time, choice_.loss, Quantity::time))
      report_field(Quantity::step_time, choice_.loss, Quantity::clock);
  } else if (!report_field(Quantity::step_time, choice_.speed, Quantity::step_time) &&
             choice_.has_usable_time()) {
    report_field(Quantity::step_time, choice_.speed, Quantity::time);
  }
  if (!report_field(Quantity::peak_memory, choice_.steps, Quantity::peak_memory) && memory_field_)
    out.fact("field.peak_memory", memory_field_->name);
}

void GeneralParser::refuse_unclear_fields(Samples& out) const {
  for (std::size_t i = 0; i < kDescribedNames.size(); ++i) {
    const auto quantity = static_cast<Quantity>(i);
    const FieldRule& rule = reader_.format().rules[quantity];
    if (!rule.is_required || reader_.has_seen(quantity)) continue;
    const bool needs_unit =
        reader_.names().contains(rule.names.front()) && quantity == Quantity::peak_memory;
    out.fail(
        FailureKind::no_metrics,
        fmt::format("the log has no {} '{}' for {}", needs_unit ? "unit in the field" : "field",
                    fmt::join(rule.names, "' or '"), metric_name(quantity)),
        needs_unit ? "give it, as in --field peak_memory.unit=MiB"
        : reader_.names().empty()
            ? ""
            : fmt::format("its fields include {}", fmt::join(reader_.names(), ", ")));
  }
  const std::vector<std::string> unknown = reader_.unknown_loss().candidates();
  const bool lacks_loss = !unknown.empty() && reader_.format().rules[Quantity::loss].names.empty();
  const std::vector<std::string> losses = lacks_loss ? unknown : streams_.ambiguous_losses();
  if (losses.empty()) return;
  std::vector<std::string> flags;
  for (const std::string& name : losses) flags.push_back(flag_for(Quantity::loss, name));
  if (!reported_.at_step[Quantity::loss] || std::isfinite(reported_.at_step[Quantity::loss]->value))
    out.discard();
  out.fail(FailureKind::no_metrics,
           fmt::format("{}: {}",
                       lacks_loss ? "the log's last launch has no field that is known as a loss"
                                  : "the log has several training losses and no total",
                       fmt::join(losses, ", ")),
           fmt::format("choose one with {}", fmt::join(flags, " or ")));
}

}  // namespace runbench::general
