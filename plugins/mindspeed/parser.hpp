#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "determinism.hpp"
#include "metrics.hpp"
#include "names.hpp"
#include "pauses.hpp"
#include "records.hpp"
#include "runbench/plugin/parsing.hpp"

namespace runbench::mindspeed {

using scan::contains;
using scan::Field;
using scan::Record;

constexpr std::string_view kNoBreakSpace = "\u00a0";

constexpr std::string_view kTimeKey = "elapsed time per iteration (ms)";
constexpr std::string_view kSecondsKey = "elapsed time per iteration (s)";
constexpr std::string_view kRayTimeKey = "timing/all";  ///< This is in seconds too.
constexpr std::string_view kGradNormKey = "grad norm";
constexpr std::string_view kLossScaleKey = "loss scale";
constexpr std::string_view kSkippedKey = "number of skipped iterations";
constexpr std::string_view kNanKey = "number of nan iterations";
constexpr std::string_view kFsdpMemoryKey = "max_memory_allocated(GB)";

/// In older versions of Megatron, the final validation names no iteration.
constexpr std::string_view kOldFinalValidation = "end of training for val data | lm loss value:";

/// The first of these that a record has is its loss. Reinforcement learning has no "lm loss".
constexpr std::array<std::string_view, 6> kLossKeys{"lm loss",       "lm-loss",     "lm_loss",
                                                    "actor/pg_loss", "abs_pg_loss", "loss"};

constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kMetricOfKey{{
    {kTimeKey, kStepTime},
    {"throughput per GPU (TFLOP/s/GPU)", kThroughput},
    {"TFLOPs", kThroughput},
    {kGradNormKey, kGradNorm},
    {"params norm", kParamsNorm},
    {kFsdpMemoryKey, kPeakMemory},
}};

inline std::string_view metric_of(std::string_view key) {
  for (const auto& [known, metric] : kMetricOfKey) {
    if (known == key) return metric;
  }
  return key;
}

inline const Field* loss_of(const Record& record) {
  for (const std::string_view key : kLossKeys) {
    for (const Field& field : record) {
      if (field.key == key && field.number) return &field;
    }
  }
  return nullptr;
}

[[gnu::always_inline]] inline double value_or_zero(const Record& record, std::string_view key) {
  return record[key].value_or(Number()).value;
}

/// Returns the iteration's time in milliseconds, if the record gives it only in seconds.
inline std::optional<Number> time_from_seconds(const Record& record) {
  if (record[kTimeKey]) return std::nullopt;
  const std::optional<Number> seconds =
      record[kRayTimeKey] ? record[kRayTimeKey] : record[kSecondsKey];
  return seconds ? std::optional(Number{seconds->value * 1000}) : std::nullopt;
}

/// Reports the loss, time or throughput of a record that has something else in its place.
inline void report_unreadable(const Record& record, bool has_loss, Samples& out) {
  for (const Field& field : record) {
    if (field.number) continue;
    const bool is_time = field.key == kSecondsKey || field.key == kRayTimeKey;
    const std::string_view metric = is_time ? kStepTime : metric_of(field.key);
    if (metric == kStepTime || metric == kThroughput || metric == kPeakMemory)
      out.unreadable(metric, field.text);
    if (!has_loss && std::ranges::count(kLossKeys, field.key) > 0)
      out.unreadable(kLoss, field.text);
  }
}

inline bool is_counter(std::string_view key) {
  return key == kSkippedKey || key == kNanKey || key.starts_with("consumed ");
}

inline bool is_some_loss(const Field& field) {
  return field.number && contains(field.key, "loss") && field.key != kLossScaleKey;
}

/// A log that was copied from a web page has no-break spaces.
inline std::string with_plain_spaces(std::string_view line) {
  std::string plain;
  for (auto rest = scan::after(line, kNoBreakSpace); rest;
       rest = scan::after(line, kNoBreakSpace)) {
    plain.append(line.data(), rest->data() - kNoBreakSpace.size()) += ' ';
    line = *rest;
  }
  return plain.append(line);
}

inline bool is_closing_line(std::string_view line) {
  return contains(line, "[after training is done]") || contains(line, "[exiting program at iter");
}

inline std::optional<double> time_of(std::string_view record) {
  return scan::last_timestamp(record.substr(0, record.find(kIteration)));
}

/// A short log may have a shorter warm-up, unless the user chose one or the plugin launched the
/// job. The settings that a launched job has stored lack `kShortensWarmup`.
inline bool may_shorten_warmup(const Value& settings) {
  return settings.is_null() ||
         (settings[kShortensWarmup] == true && settings["left_out_steps"].is_null());
}

/// Reads the logs of Megatron and its descendants. Its optional settings, `deterministic` and
/// `rules`, are the options that the job ran with.
class MegatronParser final : public LogParser {
 public:
  explicit MegatronParser(const Value& settings)
      : needs_every_adjustment_(settings["rules"] == "exact"),
        warmup_(settings),
        shortens_warmup_(may_shorten_warmup(settings)),
        adjustments_(settings[kDeterministic].if_boolean()) {}

  void parse(std::string_view line, Samples& out) override {
    std::string copy;
    if (contains(line, kNoBreakSpace)) line = copy = with_plain_spaces(line);

    std::string_view rest = line;
    while (take_iteration(rest, iteration_)) add_iteration(line, out);
    attempt_.pauses.read_line(rest);
    if (const auto loss = scan::field(rest, kOldFinalValidation))
      out.add(kValidationLoss, *loss,
              {.step = steps_.highest().value_or(0), .phase = Phase::evaluation});
    rest = line;
    while (const auto report = take_memory_report(rest))
      memory_[{report->rank, report->iteration}] = *report;
    adjustments_.read_hook_line(line);
    if (is_closing_line(line)) steps_.complete(out);
    is_starting_ |= contains(line, "[before the start of training");
  }

  void finish(Samples& out) override {
    add_memory(out);
    attempt_.pauses.report(out);
    adjustments_.add_facts(out);
    warmup_.record(out);
    if (!steps_.highest()) return;

    if (shortens_warmup_ && attempt_.records > 1 && attempt_.records <= kWarmupRecords)
      shorten_warmup(out);
    if (attempt_.skipped > 0) {
      out.add(kSkipped, {attempt_.skipped});
      out.warn(fmt::format("the optimizer skipped {} of the iterations, as it does on an overflow",
                           attempt_.skipped));
    }
    if (stops_early()) {
      out.cut_short(
          fmt::format("the log stops at iteration {} of {}", *steps_.highest(), *steps_.planned()));
    } else if (skipped_every_iteration()) {
      out.fail(FailureKind::diverged,
               "the optimizer skipped every iteration, so nothing was trained",
               "the gradients overflow in fp16; try bf16, or a lower initial loss scale");
    }
    if (const auto shortfall = adjustments_.shortfall()) {
      // Failing a job that stopped early would hide why it did.
      if (needs_every_adjustment_ && !stops_early()) {
        out.fail(FailureKind::usage, *shortfall, Adjustments::kHint);
      } else {
        out.warn(fmt::format("{} ({})", *shortfall, Adjustments::kHint));
      }
    }
  }

  bool detect(std::string_view line) const override {
    return contains(line, kTimeKey) || contains(line, kSecondsKey) ||
           contains(line, "using world size: ") ||
           (contains(line, "iteration: ") && contains(line, "| actor/pg_loss :"));
  }

 private:
  /// What is known of one pass over the iterations. A log that was appended to holds several, but a
  /// script that saves, stops and resumes goes on counting, and that is one pass.
  struct Attempt {
    std::int64_t interval = 1;  ///< The iterations between the latest two records.
    std::int64_t records = 0;
    double skipped = 0;
    bool has_loss = false;
    Pauses pauses;
  };

  void add_iteration(std::string_view line, Samples& out) {
    const Record& record = iteration_.fields;
    const std::int64_t number = iteration_.number;
    if (const std::optional<Number> validation = record["lm loss value"])
      return out.add(kValidationLoss, *validation, {.step = number, .phase = Phase::evaluation});
    const Field* loss = loss_of(record);
    const std::optional<Number> converted_time = time_from_seconds(record);
    if (loss == nullptr && !converted_time && !record[kTimeKey])
      return report_unreadable(record, false, out);

    const auto update = steps_.observe({.number = number, .total = iteration_.planned}, out);
    if (!update.is_new) return check_divergence(loss, out);
    if (update.has_restarted) {
      attempt_ = {};
      // Other ranks may have reported their memory ahead of this record.
      std::erase_if(memory_, [&](const auto& entry) { return entry.second.iteration != number; });
    }
    if (update.previous) attempt_.interval = number - *update.previous;
    ++attempt_.records;
    // As for the sustained speed, the default warm-up counts iterations and not records.
    const bool is_warmup = warmup_.steps() ? attempt_.records <= *warmup_.steps()
                                           : update.previous.value_or(0) < kWarmupRecords;
    attempt_.pauses.add_record(line, attempt_.interval, is_warmup);
    // The time between two launches is no pause.
    const Samples::Point timed{
        .step = number, .time = std::exchange(is_starting_, false) ? std::nullopt : time_of(line)};
    add_fields(loss, timed, out);
    if (converted_time) out.add(kStepTime, *converted_time, timed);
    report_unreadable(record, loss != nullptr, out);
    check_divergence(loss, out);
    attempt_.has_loss |= loss != nullptr;
    attempt_.skipped += value_or_zero(record, kSkippedKey);
  }

  [[gnu::flatten]] void add_fields(const Field* loss, const Samples::Point& timed, Samples& out) {
    const bool has_overflowed = value_or_zero(iteration_.fields, kSkippedKey) > 0;
    for (const Field& field : iteration_.fields) {
      if (!field.number || is_counter(field.key)) continue;
      const std::string_view metric = &field == loss ? kLoss : metric_of(field.key);
      const bool is_finite = std::isfinite(field.number->value);
      if (metric == kGradNorm && has_overflowed && !is_finite) continue;
      out.add(metric, *field.number, metric == kStepTime ? timed : Samples::Point{timed.step});
      if (is_finite && (metric == kLoss || metric == kGradNorm || metric == kParamsNorm))
        adjustments_.note_printed(metric, field.text);
    }
  }

  /// No trainer of this family prints a NaN loss as such. An iteration that fp16 scaling skipped
  /// has no loss or norm either, and that is healthy.
  void check_divergence(const Field* loss, Samples& out) const {
    const Record& record = iteration_.fields;
    const auto diverged = [&](std::string_view sign) {
      out.fail(FailureKind::diverged, fmt::format("at iteration {}, {}", iteration_.number, sign),
               "try a lower learning rate or a higher precision");
    };
    const double skipped = value_or_zero(record, kSkippedKey);
    const double grad_norm = value_or_zero(record, kGradNormKey);
    const bool expects_loss = record[kLossScaleKey] &&
                              skipped < static_cast<double>(attempt_.interval) &&
                              (attempt_.has_loss || std::ranges::none_of(record, is_some_loss));
    const bool is_fsdp = record.has(kFsdpMemoryKey);

    if (loss == nullptr && expects_loss) {
      diverged("the loss vanished: Megatron leaves out one that is NaN or not above zero");
    } else if (skipped == 0 && !std::isfinite(grad_norm)) {
      diverged("the grad norm is " + Value(grad_norm).text());
    } else if (value_or_zero(record, kNanKey) > 0) {
      diverged("the trainer counts iterations whose loss was NaN");
    } else if (is_fsdp && loss != nullptr && loss->number->value == 0 && grad_norm == 0) {
      diverged("the loss and the grad norm are 0, which is how the FSDP2 trainer prints NaN");
    }
  }

  void shorten_warmup(Samples& out) const {
    for (Metric& metric : described_metrics(1)) {
      if (metric.warmup > 0) out.describe(std::move(metric));
    }
    out.warn(fmt::format("the log has only {} records, so its speed leaves out 1 instead of {}",
                         attempt_.records, kWarmupRecords));
  }

  void add_memory(Samples& out) const {
    std::string ranks;
    for (const auto& [order, report] : memory_) {
      const Samples::Point at{.rank = static_cast<int>(report.rank)};
      out.add(kAllocated, report.allocated, at);
      out.add(kMaxAllocated, report.max_allocated, at);
      out.add(kPeakMemory, {report.max_allocated.value / kMibPerGib}, at);
      ranks += (ranks.empty() ? "" : ",") + std::to_string(report.rank);
    }
    if (!ranks.empty()) out.fact(kMemoryRanks, ranks);
  }

  /// Whether another record was due. The last iteration has none unless the interval divides it.
  bool stops_early() const {
    return !steps_.is_complete() && steps_.planned() >= *steps_.highest() + attempt_.interval;
  }

  /// Each record counts the skipped iterations since the record before it.
  bool skipped_every_iteration() const {
    const std::int64_t first = *steps_.first();
    const std::int64_t in_first_record =
        first == steps_.highest() ? first : std::min(first, attempt_.interval);
    const auto logged = static_cast<double>(*steps_.highest() - first + in_first_record);
    return attempt_.skipped > 0 && (!attempt_.has_loss || attempt_.skipped >= logged);
  }

  bool needs_every_adjustment_;
  ChosenWarmup warmup_;
  bool shortens_warmup_;
  bool is_starting_ = false;  ///< A launch has begun since the latest record.
  Adjustments adjustments_;
  Iteration iteration_;  ///< The record that is being read.
  scan::StepTracker steps_;
  Attempt attempt_;
  /// The key is the rank and the iteration, which is the order of a baseline's entries.
  std::map<std::pair<std::int64_t, std::int64_t>, MemoryReport> memory_;
};

}  // namespace runbench::mindspeed
