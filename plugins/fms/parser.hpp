#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "hidden_nan.hpp"
#include "metrics.hpp"
#include "plan_check.hpp"
#include "resumption.hpp"
#include "runbench/plugin/parsing.hpp"
#include "stages.hpp"
#include "training_bar.hpp"

namespace runbench::fms {

using scan::Field;
using scan::Record;

constexpr const char* kSampleRate = "train_samples_per_second";
constexpr const char* kStepRate = "train_steps_per_second";

inline void add_throughput_in(const char* unit, Number rate, Samples::Point at, Samples& out) {
  Metric throughput = metric_named("throughput");
  throughput.unit = unit;
  out.describe(std::move(throughput));
  out.add("throughput", rate, at);
}

inline bool is_above_zero(const std::optional<Number>& number) {
  return number && number->value > 0;
}

/// Three decimals are too few for a low rate. Such a rate is the exact rate of steps times the
/// whole number of items in a step, if that product rounds to the printed value.
inline Number unrounded(const Field& field, double step_rate) {
  constexpr double kLowestPreciseRate = 0.1;
  const double printed = field.number->value;
  const double exact = step_rate * (field.key == kStepRate ? 1 : std::round(printed / step_rate));
  const bool fits = printed < kLowestPreciseRate && std::abs(exact - printed) <= kRateRounding;
  return fits ? Number{exact} : *field.number;
}

/// Whether a resumed run's closing record gives a wrong value for the field.
inline bool is_distorted_by_resuming(const Field& field) {
  return field.key == "train_loss" || field.key == "loss" || field.key == "step_time" ||
         field.key.ends_with("_per_second") || field.key.starts_with("train_speed");
}

/// Finds text such as `loss: 2.5`.
inline bool has_plain_loss(std::string_view line) {
  const std::size_t name = line.find("oss");
  if (name == std::string_view::npos) return false;
  const std::size_t value = line.find_first_not_of(" :=", name + 3);
  return value != std::string_view::npos && scan::is_digit(line[value]);
}

/// Reads the output of a transformers Trainer. That holds no step numbers, so step n is the nth
/// record with a loss.
class TrainerParser : public LogParser {
 public:
  explicit TrainerParser(const Value& settings = {}) : warmup_(settings) {}

  void parse(std::string_view line, Samples& out) override {
    const std::string_view before_record = line.substr(0, line.find("{'"));
    resumption_.read_line(before_record);
    bar_.read_line(before_record);
    while (scan::take_python_dict(line, record_)) read(record_, out);
  }

  void finish(Samples& out) override {
    warmup_.record(out);
    if (const auto why = attempt_.hidden_nan.evidence(); why && steps_.is_complete())
      out.fail(FailureKind::diverged, *why, HiddenNanCheck::kHint);
    if (!steps_.is_complete() || attempt_.has_resumed) add_step_time_of_bar(out);
    if (steps_.is_complete()) stages_.report(out);
    if (step() == 0 || steps_.is_complete()) return;
    add_throughput({}, out);
    out.cut_short("the log has no closing record, so its loss is the last step's, not the mean");
  }

  bool detect(std::string_view line) const override {
    if (scan::contains(line, "sft_trainer") || scan::contains(line, "transformers/trainer.py"))
      return true;
    // A script with a loop of its own may use the Trainer only to evaluate.
    constexpr int kLossesOfOwnLoop = 10;
    if (!scan::contains(line, "{'") && has_plain_loss(line)) ++plain_losses_;
    for (Record record; scan::take_python_dict(line, record);) {
      const RecordKind kind = kind_of(record);
      if (kind == RecordKind::closing) return true;
      if (kind == RecordKind::evaluation && plain_losses_ < kLossesOfOwnLoop) return true;
      // The Trainer prints the loss first. Other scripts' records may hold a speed of any name.
      if (kind == RecordKind::step && record.begin()->key == "loss" &&
          (record["epoch"] || record["learning_rate"]))
        return true;
    }
    return false;
  }

 protected:
  /// Returns whether the latest launch has printed its closing record.
  bool is_closed() const { return steps_.is_complete(); }
  /// Returns whether any record has given a number for this field.
  bool has_logged(std::string_view name) const { return memory_units_.contains(name); }

 private:
  /// The tokens of the whole run and the seconds of this launch, as a step's record gives them.
  struct TokenCount {
    double tokens = 0;
    double seconds = 0;
  };

  /// What is known of one launch. A log that was appended to holds several.
  struct Attempt {
    double epoch = 0;
    bool has_resumed = false;
    bool may_have_updated = false;  ///< A record has a learning rate or a new gradient norm.
    std::optional<double> norm;
    std::optional<Number> token_rate;  ///< The latest that a step's record gave.
    std::optional<Number> step_rate;   ///< The same for the rate of steps.
    std::optional<Number> liger_rate;  ///< The same for the token rate of Liger Kernel's callback.
    std::optional<TokenCount> first_count;
    TokenCount last_count;
    bool has_described_rate = false;
    double peak_memory = 0;
    HiddenNanCheck hidden_nan;
    PlanCheck plan;
  };

  void read(const Record& record, Samples& out) {
    const RecordKind kind = kind_of(record);
    if (kind == RecordKind::step) begin_step(record, out);
    if (const auto why = divergence(record, kind))
      out.fail(FailureKind::diverged, *why, kDivergenceHint);
    switch (kind) {
      case RecordKind::step: add_fields(record, {step()}, out); return add_step_speed(record, out);
      case RecordKind::step_without_loss: return out.unreadable("loss", record.text("loss"));
      case RecordKind::evaluation:
        attempt_.hidden_nan.add_evaluation(record);
        attempt_.plan.add_evaluation(record);
        return add_fields(record, {.step = step(), .phase = Phase::evaluation}, out);
      case RecordKind::closing: return add_closing(record, out);
      case RecordKind::other: break;
    }
  }

  std::int64_t step() const { return steps_.highest().value_or(0); }

  void begin_step(const Record& record, Samples& out) {
    const double epoch = record["epoch"].value_or(Number{attempt_.epoch}).value;
    const auto update = steps_.count(epoch, out);
    if (update.has_restarted) {
      attempt_ = {};
      resumption_.restart_steps();
    } else if (update.has_resumed) {
      attempt_.has_resumed = true;
      out.warn(
          "the epoch falls back, as when a job resumes from a checkpoint; the steps of both "
          "launches were counted");
    }
    attempt_.epoch = epoch;
    attempt_.hidden_nan.add_step(record);
    const std::optional<Number> learning_rate = record["learning_rate"];
    // While DeepSpeed skips steps, it repeats one meaningless norm.
    const double norm = value_of(record, "grad_norm");
    const bool has_new_norm = norm > 0 && norm != attempt_.norm.value_or(norm);
    attempt_.norm = norm;
    attempt_.may_have_updated |= !learning_rate || learning_rate->value != 0 || has_new_norm;
    resumption_.add_step(epoch, record["loss"]->value);
    bar_.add_step();
    attempt_.plan.add_step(record);
  }

  void add_step_time_of_bar(Samples& out) const {
    const std::optional<double> milliseconds = bar_.step_time();
    if (!milliseconds || warmup_.steps()) return;
    out.add("step_time", {*milliseconds});
    out.fact("field.step_time", "timestamps");  // The probe's more exact times outrank these.
  }

  /// These rates are means since the start, so only the last one is the run's. The token rate of a
  /// first record is held back, since the log may yet turn out to be that of a resumed run.
  void add_step_speed(const Record& record, Samples& out) {
    if (const auto rate = record["train_speed(iter/s)"]) attempt_.step_rate = rate;
    if (const auto time = record["train_speed(s/it)"])
      attempt_.step_rate = scan::convert(*time, "s/it", "it/s");
    if (const auto rate = record["avg_tokens_per_second"]) attempt_.liger_rate = rate;
    const std::optional<Number> rate = record[kTokenRate];
    if (!rate) return;
    attempt_.token_rate = rate;
    const double seconds = record["train_runtime"].value_or(Number()).value;
    const TokenCount count{
        record["num_input_tokens_seen"].value_or(Number{rate->value * seconds}).value, seconds};
    const bool is_warmup = step() <= warmup_.steps().value_or(0);
    if (is_warmup || !attempt_.first_count || seconds < attempt_.last_count.seconds)
      attempt_.first_count = count;
    attempt_.last_count = count;
    if (warmup_.steps() || seconds <= attempt_.first_count->seconds) return;
    if (!std::exchange(attempt_.has_described_rate, true))
      return add_throughput_in(kWholeJobRateUnit, *rate, {step()}, out);
    out.add("throughput", *rate, {step()});
  }

  /// A Trainer that stops early, as for `EarlyStoppingCallback`, still divides the planned work by
  /// its time. Only its bar counts the steps here. The core withholds the rates after a sign of a
  /// stop, unless the probe or a tracker has counted them.
  void correct_rates(Record& closing, Samples& out) {
    const auto steps = bar_.steps(closing);
    const auto sign = attempt_.plan.sign_of_stop(closing);
    if (!steps || (steps->may_lack_steps && sign)) {
      out.fact("planned_rates", attempt_.plan.shows_end(closing) ? "true" : "unconfirmed");
      if (sign) {
        out.fact("early_stop", *sign);
        stages_.refuse();
      }
      return;
    }
    const double step_rate = steps->planned / value_of(closing, "train_runtime");
    const double share = steps->taken / steps->planned;
    for (Field& field : closing) {
      if (!field.number || !field.key.ends_with("_per_second")) continue;
      field.number = unrounded(field, step_rate);
      if (share < 1) field.number = Number{field.number->value * share};
    }
    if (share < 1) {
      out.warn(fmt::format(
          "training stopped after {:.0f}% of its planned steps, so its rates were reduced to match",
          100 * share));
    }
  }

  void add_closing(const Record& record, Samples& out) {
    resumption_.set_first_advance(bar_.first_advance(record));
    // Each node may print the closing record, and the first one decides.
    const bool is_repeat = steps_.is_complete() && !resumption_.is_announced();
    if (!is_repeat && !resumption_.may_have_trained(record)) {
      out.fail(FailureKind::no_metrics, "the Trainer took no step",
               "it may have resumed from the checkpoint of a finished run; use an empty output "
               "directory, or raise the number of steps");
    }
    if (step() > 1 && !attempt_.may_have_updated) {
      out.fail(FailureKind::diverged,
               "the learning rate is 0 in every record, so no step changed the model",
               "in fp16 every step may have overflowed; try bf16, or a lower initial loss scale");
    }
    attempt_.has_resumed |= resumption_.has_resumed(record);
    Record figures = record;
    if (!attempt_.has_resumed) correct_rates(figures, out);
    add_derived_figures(figures);
    for (Field& field : figures) {
      // The Trainer's own fields stay as it printed them, but `step_time` would pass for a warm
      // speed.
      if ((attempt_.has_resumed && is_distorted_by_resuming(field)) ||
          (warmup_.steps() && field.key == "step_time"))
        field.number.reset();
    }
    if (attempt_.has_resumed) {
      out.warn(
          "the job resumed from a checkpoint, which distorts its closing record: the rates there "
          "were left out, and the loss is the mean of this launch's steps");
      if (const auto loss = resumption_.mean_loss(record))
        figures.add("loss").number = Number{*loss};
      out.fact("scope.loss", resumption_.scope_of_loss(record));
    }
    add_fields(figures, {}, out);
    steps_.complete(out);
    add_throughput(figures, out);
    resumption_ = {};
    bar_.end_launch();
  }

  /// The throughput is a token rate where the log has one, and otherwise the speed that it does
  /// have.
  void add_throughput(const Record& closing, Samples& out) {
    if (warmup_.steps() || attempt_.has_resumed || resumption_.is_announced())
      return add_rate_between_counts(out);
    for (const auto& [rate, unit] :
         {std::pair(closing[kTokenRate], "tokens/s/GPU"),
          std::pair(attempt_.token_rate, kWholeJobRateUnit),
          std::pair(closing[kSampleRate], "samples/s"), std::pair(closing[kStepRate], "steps/s"),
          std::pair(attempt_.step_rate, "steps/s"),
          std::pair(attempt_.liger_rate, kWholeJobRateUnit)}) {
      if (!is_above_zero(rate)) continue;
      stages_.add(unit, rate->value, value_of(closing, "train_runtime"));
      return add_throughput_in(unit, *rate, {}, out);
    }
  }

  void add_rate_between_counts(Samples& out) const {
    const TokenCount first = attempt_.first_count.value_or(TokenCount());
    const TokenCount& last = attempt_.last_count;
    if (last.seconds > first.seconds) {
      const double rate = (last.tokens - first.tokens) / (last.seconds - first.seconds);
      return add_throughput_in(kWholeJobRateUnit, {rate}, {}, out);
    }
    if (!warmup_.steps() || !steps_.is_complete()) return;
    if (attempt_.first_count) {
      out.fail(FailureKind::no_metrics,
               fmt::format("the log has no record after a warm-up of {}", *warmup_.steps()),
               "the warm-up counts logged records; lower it, or lower logging_steps");
    } else {
      out.fail(FailureKind::no_metrics,
               "the warm-up cannot be left out, because the records of steps have no token count "
               "and time",
               "train with include_num_input_tokens_seen and a recent transformers, or leave out "
               "--warmup");
    }
  }

  void add_fields(const Record& record, Samples::Point at, Samples& out) {
    const double earlier_peak = attempt_.peak_memory;
    for (const Field& field : record) {
      // In a step's record these two are running totals, which must not pass for the closing ones.
      const bool is_total = field.key == kTokenRate || field.key == "train_runtime";
      if (!field.number || field.key.empty() || (is_total && at.step >= 0)) continue;
      auto known = memory_units_.find(field.key);
      if (known == memory_units_.end()) {
        out.describe(metric_named(field.key));
        known = memory_units_.emplace(field.key, device_memory_unit(field.key)).first;
      }
      out.add(field.key, *field.number, at);
      if (known->second.empty()) continue;
      const double gibibytes = scan::convert(*field.number, known->second, "GiB")->value;
      attempt_.peak_memory = std::max(attempt_.peak_memory, gibibytes);
    }
    if (attempt_.peak_memory > earlier_peak && !record["peak_memory"])
      out.add("peak_memory", {attempt_.peak_memory}, at);
  }

  ChosenWarmup warmup_;
  Attempt attempt_;
  Resumption resumption_;
  Stages stages_;
  TrainingBar bar_;
  mutable int plain_losses_ = 0;  ///< How many lines with one `detect` has seen.
  scan::Record record_;
  scan::StepTracker steps_;
  /// This has every key so far, with its unit if it gives device memory, or else with "".
  std::map<std::string, std::string, std::less<>> memory_units_;
};

}  // namespace runbench::fms
