// What the parser reports, warns of or refuses once it has seen the whole log.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "reading.hpp"

namespace runbench::general {
namespace {

/// It tells a comparison that the log has a speed which needs a flag to be read.
constexpr const char* kUnreadSpeedFact = "unread_speed";

/// With these, the core checks a time that was read as seconds against the probe or the wall time.
constexpr const char* kUnitlessTimeFact = "unitless_step_time";
constexpr const char* kCustomarySecondsFact = "customary_seconds";
constexpr const char* kUnitlessTotalFact = "unitless_total";

constexpr std::int64_t kFewestMissing = 5;

const char* metric_name(Quantity quantity) {
  return kDescribedNames.at(static_cast<std::size_t>(quantity));
}

std::string flag_for(Quantity quantity, const std::string& field) {
  const bool is_plain = std::ranges::all_of(
      field, [](char c) { return scan::is_word(c) || c == '/' || c == '.' || c == '-'; });
  return fmt::format("--field {0}{1}={2}{0}", is_plain ? "" : "'", metric_name(quantity), field);
}

std::string choice_of_loss(const std::vector<std::string>& names) {
  std::vector<std::string> flags;
  for (const std::string& name : names) flags.push_back(flag_for(Quantity::loss, name));
  return fmt::format("choose one with {}", fmt::join(flags, " or "));
}

}  // namespace

void Reading::finish(Samples& out) {
  report_memory_outside_steps(out);
  report_only_speed(out);
  report_running_means(out);
  report_sources(out);
  warn_of_unclear_time(out);
  refuse_missing_fields(out);
  report_unclear_loss(out);
  refuse_sparse_speed(out);
  refuse_unclear_end(out);
  refuse_unclear_comma(out);
  if (const Regex& done = reader_.format().done;
      done && !reported_.is_complete && !reader_.has_recognised_trainer())
    out.cut_short("no line matches the description's closing pattern");
}

/// The core gets only the highest of these values, so it cannot count the unreadable ones.
void Reading::report_memory_outside_steps(Samples& out) const {
  if (!memory_field_) return;
  out.add("peak_memory", {memory_});
  if (reported_.latest[Quantity::peak_memory] || unreadable_memory_lines_ < kFewestMissing ||
      2 * unreadable_memory_lines_ <= memory_lines_)
    return;
  out.fail(FailureKind::no_metrics,
           fmt::format("the last {} of the {} values of 'peak_memory' could not be read",
                       unreadable_memory_lines_, memory_lines_),
           "have the job print plain numbers, or add --field peak_memory=none");
}

/// A log that gives its speed in every record, and then `nan` or `null` for most of the run, does
/// not show how fast that run was.
void Reading::refuse_sparse_speed(Samples& out) const {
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

void Reading::refuse_unclear_end(Samples& out) const {
  if (choice_.loss == nullptr) return;
  const Passes& passes = choice_.loss->work;
  const Position& position = reported_.position;
  const bool is_cut_short =
      follows_traceback_ || follows_termination_ || follows_kill_ ||
      (settings_.step_cap > 0 && position.step() + 2 * position.gap() >= settings_.step_cap);
  // In a long log, the parser cannot take back the records of an evaluation that it found late.
  const auto [stream, pass] = reported_.pass_of_loss;
  const bool is_too_late = stream != nullptr && stream->work.is_evaluation(pass);
  const bool is_unclear = passes.work() == Work::unclear && !(is_cut_short && passes.is_short());
  const Stream* last = is_unclear || is_too_late ? choice_.loss : streams_.unclear_end();
  if (last == nullptr || has_diverged()) return;
  out.discard();
  const std::int64_t records = last->work.records();
  out.fail(FailureKind::no_metrics,
           fmt::format("the last {} may be an evaluation or more training: the count or the fields "
                       "change, and no word says which it is",
                       records == 1 ? "record" : fmt::format("{} records", records)),
           reader_.format().last_pass == Work::evaluation
               ? "have the job mark its evaluation with a word such as 'val'"
               : "choose with --field last_pass=evaluation or --field last_pass=training");
}

void Reading::refuse_unclear_comma(Samples& out) const {
  const DecimalMarks& marks = reader_.decimal_marks();
  if (marks.doubt().empty() || reader_.format().decimal != DecimalMark::unknown || has_diverged())
    return;
  const bool has_point = marks.doubt()[marks.doubt().find_last_of(".,")] == '.';
  out.discard();
  out.fail(FailureKind::no_metrics,
           fmt::format("'{0}' may have a decimal {1} or a {1} between thousands, and the log's "
                       "other numbers do not show which",
                       marks.doubt(), has_point ? "point" : "comma"),
           kDecimalHint);
}

/// A refusal must not hide this failure.
bool Reading::has_diverged() const {
  const std::optional<Number>& loss = reported_.at_step[Quantity::loss];
  return loss && !std::isfinite(loss->value);
}

void Reading::warn_of_unclear_time(Samples& out) const {
  const Stream* speed = choice_.speed != nullptr ? choice_.speed : choice_.epoch_timer;
  if (speed == nullptr || !speed->has(speed->duration())) return;
  const std::string& name = speed->slots[speed->duration()]->name;
  if (speed == choice_.speed && speed->duration() == Quantity::time &&
      choice_.time_scope == TimeScope::unknown) {
    out.fact(kUnreadSpeedFact, "yes");
    out.warn(fmt::format(
        "'{}' may cover one step or all the steps since the last record, so it gives no step time; "
        "add {} to take it as it is printed",
        name, flag_for(Quantity::step_time, name)));
  } else if (choice_.unit != AssumedUnit::seconds && !is_in_milliseconds_) {
    const bool is_customary = choice_.unit == AssumedUnit::customary_seconds;
    out.fact(is_customary ? kCustomarySecondsFact : kUnitlessTimeFact, name);
    // A counter may count samples, so only the records' own sum can overrule the custom.
    const bool is_by_step = !is_customary && choice_.time_scope == TimeScope::step;
    if (speed->has_steps || speed->has_epochs || is_customary)
      out.fact(kUnitlessTotalFact, fmt::format("{:f}", speed->time_unit().total(is_by_step)));
  }
}

/// A run with one record, such as one epoch of Keras, has no speed but its first.
void Reading::report_only_speed(Samples& out) const {
  if (choice_.steps != nullptr && choice_.steps->has_stuck_counter()) {
    if (choice_.speed != nullptr) out.fact(kUnreadSpeedFact, "yes");
    return out.warn(
        "the step counter never advances, so the log gives no speed; add --field step=none to "
        "count each record as a step");
  }
  for (const Quantity quantity : {Quantity::throughput, Quantity::step_time}) {
    if (const std::optional<Number>& only = reported_.latest[quantity];
        only && reported_.timed_steps == 1 && !settings_.has_warmup)
      out.add(metric_name(quantity), *only,
              {.step = reported_.position.step(), .phase = Phase::evaluation});
  }
}

/// The median of a running mean hides a late slowdown, but its last value covers the whole run.
void Reading::report_running_means(Samples& out) const {
  for (const Quantity quantity : {Quantity::throughput, Quantity::step_time}) {
    const std::optional<Number>& last = reported_.latest[quantity];
    if (!last || !reader_.format().rules[quantity].is_running_mean) continue;
    const bool is_rate = quantity == Quantity::throughput;
    if (is_rate && (choice_.speed == nullptr || !choice_.speed->has(quantity))) continue;
    const std::string name = fmt::format("sustained_{}", metric_name(quantity));
    out.describe({.name = name,
                  .unit = is_rate ? choice_.speed->slots[quantity]->unit : "ms",
                  .better = is_rate ? Better::higher : Better::lower,
                  .detail = true});
    out.add(name, *last);
  }
}

void Reading::report_sources(Samples& out) const {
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

void Reading::refuse_missing_fields(Samples& out) const {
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
}

/// A verdict on the speed alone would pass a run whose loss has risen.
void Reading::refuse_unknown_loss(const std::vector<std::string>& names, Samples& out) const {
  if (names.empty()) return;
  const std::string hint = choice_of_loss(names) + ", or add --field loss=none if none is a loss";
  if (const std::string field = reader_.unknown_loss().diverged_field(); !field.empty())
    return out.fail(FailureKind::diverged,
                    fmt::format("'{}' may be the loss, and its last value is not finite", field),
                    hint);
  out.discard();
  out.fail(FailureKind::no_metrics,
           fmt::format("no field is known as the loss, but one of these may be: {}",
                       fmt::join(names, ", ")),
           hint);
}

void Reading::report_unclear_loss(Samples& out) const {
  std::vector<std::string> names;
  if (reader_.format().rules[Quantity::loss].names.empty())
    names = reader_.unknown_loss().candidates();
  if (choice_.loss == nullptr) return refuse_unknown_loss(names, out);
  const char* cause = "the log may end with another launch, whose loss has no known name";
  if (names.empty()) {
    cause = "the log has several training losses and no total";
    names = streams_.ambiguous_losses();
  }
  if (names.empty()) {
    cause = "one training loss stops, and another goes on in a different kind of record";
    names = streams_.outlasted_losses();
  }
  if (names.empty()) return;
  if (!has_diverged()) out.discard();
  out.fail(FailureKind::no_metrics, fmt::format("{}: {}", cause, fmt::join(names, ", ")),
           choice_of_loss(names));
}

}  // namespace runbench::general
