#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>

#include "recipe_check.hpp"
#include "runbench/plugin/parsing.hpp"

namespace runbench::torchtitan {

using scan::contains;
using scan::Field;

inline std::string_view metric_of(std::string_view key) {
  if (key == "memory") return "peak_memory";
  return key == "tps" || key == "wps" ? "throughput" : key;
}

inline bool is_step(const Field& field) { return field.key == "step" && field.number; }

/// A field that ends the line with no value was cut off, and counts as absent.
inline const Field* find_metric(std::span<const Field> fields, std::string_view metric) {
  const auto found = std::ranges::find_if(fields, [&](const Field& field) {
    return metric_of(field.key) == metric && !field.text.empty();
  });
  return found != fields.end() ? &*found : nullptr;
}

/// A pipeline stage other than the last prints a negative number for the loss.
inline bool is_placeholder(Number loss) { return loss.value < 0 && std::isfinite(loss.value); }

/// Reads torchtitan's console output. Its settings are those of `RecipeCheck` and `ChosenWarmup`.
class TitanParser final : public LogParser {
 public:
  explicit TitanParser(const Value& settings) : recipe_check_(settings), warmup_(settings) {}

  void parse(std::string_view line, Samples& out) override {
    if (!read_steps(line, out)) read_message(line, out);
  }

  void finish(Samples& out) override {
    warmup_.record(out);
    if (steps_.highest() && !attempt_.has_loss) {
      out.warn(
          "the ranks in this log print only a placeholder loss; set LOG_RANK to one of the last "
          "pipeline stage");
    }
    steps_.finish(out);
    if (attempt_.has_nan_norm && steps_.is_complete()) {
      out.fail(FailureKind::diverged,
               "the last gradient norm is NaN, and torchtitan has no loss scaling to skip the step",
               "try a lower learning rate or a higher precision");
    }
  }

  bool detect(std::string_view line) const override {
    const bool is_record = contains(line, "step:") && contains(line, "iB(") &&
                           (contains(line, "tps:") || contains(line, "wps:"));
    return is_record || contains(line, "[titan] ") || contains(line, "torchtitan.train") ||
           contains(line, "torchtitan/train.py");
  }

 private:
  /// The fields of one step. The first is `step` itself.
  using Fields = std::span<const scan::Field>;

  /// What is known of one launch. A log that was appended to holds several.
  struct Attempt {
    bool has_started = false;
    bool has_ended = false;
    std::int64_t first_step = 1;  ///< This step's time includes compilation.
    std::string recipe = kUnquantised;
    bool has_loss = false;
    bool has_nan_norm = false;  ///< It describes the latest record.
  };

  /// Ranks that write at the same time put several steps on one line. Inlining the whole toolkit
  /// here makes a long log about a third faster to read.
  [[gnu::flatten]] bool read_steps(std::string_view line, Samples& out) {
    const std::size_t start = line.find("step:");
    if (start == std::string_view::npos) return false;
    scan::read_key_values(line.substr(start), record_, ":");
    const auto first = std::ranges::find_if(record_, is_step);
    for (auto step = first; step != record_.end();) {
      const auto next = std::find_if(step + 1, record_.end(), is_step);
      read_step(line, {step, next}, out);
      step = next;
    }
    return first != record_.end();
  }

  void read_step(std::string_view line, Fields fields, Samples& out) {
    const std::optional<std::int64_t> step = scan::as_step(fields.front().number);
    if (!step) return;
    const std::string_view head = scan::trimmed({line.data(), fields.front().key.data()});
    const bool is_validation = head.ends_with("validate") || head.ends_with("validation");
    const Field* loss = find_metric(fields, "loss");
    if (find_metric(fields, "throughput") == nullptr) {
      // A terminal may have wrapped the line before its speed.
      if (!is_validation && loss != nullptr && find_metric(fields, "peak_memory") != nullptr)
        out.unreadable("throughput");
    } else if (!is_validation) {
      const Samples::Point at{*step, scan::rank(line), Phase::training, scan::last_timestamp(head)};
      add_training_step(fields.subspan(1), at, out);
      if (loss == nullptr && attempt_.has_loss) out.unreadable("loss");
    } else {
      // The time of this record shows the core where torchtitan restarted its timer.
      const Samples::Point at{*step, scan::rank(line), Phase::evaluation,
                              scan::last_timestamp(head)};
      if (const std::optional<Number>& rate = find_metric(fields, "throughput")->number)
        out.add("validation_throughput", *rate, at);
      if (loss != nullptr && loss->number && !is_placeholder(*loss->number))
        out.add("validation_loss", *loss->number, at);
    }
  }

  /// Every field becomes a metric, because forks add their own.
  void add_training_step(Fields fields, Samples::Point at, Samples& out) {
    const auto update = steps_.observe({.number = at.step, .time = at.time}, out);
    if (update.has_restarted) attempt_ = {.first_step = at.step, .recipe = attempt_.recipe};
    // By the first step, the recipe has been set up or never will be.
    if (!update.previous) recipe_check_.check(attempt_.recipe, out);

    const bool is_warmup = at.step == attempt_.first_step;
    for (const Field& field : fields) {
      const std::string_view metric = metric_of(field.key);
      const bool is_loss = metric == "loss";
      const bool is_memory = metric == "peak_memory";
      const std::optional<Number> number = is_memory ? field.in("GiB") : field.number;
      if (number && !(is_loss && is_placeholder(*number))) {
        const bool is_norm = metric == "grad_norm";
        attempt_.has_loss |= is_loss;
        if (is_norm) attempt_.has_nan_norm = std::isnan(number->value);
        const bool is_timed = !is_loss && !is_memory && !is_norm;
        at.phase = is_warmup && is_timed ? Phase::warmup : Phase::training;
        out.add(metric, *number, at);
      } else if (!number && !field.text.empty() &&
                 (is_loss || is_memory || metric == "throughput")) {
        out.unreadable(metric, field.text);
      }
    }
  }

  void read_message(std::string_view line, Samples& out) {
    if (contains(line, "Starting job: ") || contains(line, "torchtitan version: ") ||
        contains(line, "+ torchrun ")) {
      note_start(out);
    } else if (contains(line, "ChildFailedError") || contains(line, "Process group destroyed")) {
      attempt_.has_ended = true;
    } else if (scan::trimmed(line).ends_with("Training completed")) {
      steps_.complete(out);
    } else if (const auto recipe = linear_recipe_in(line)) {
      attempt_.recipe = *recipe;
    } else if (const auto of_experts = expert_recipe_in(line)) {
      if (attempt_.recipe == kUnquantised) attempt_.recipe = *of_experts;
    } else if (contains(line, "CUDA memory allocation retries")) {
      out.warn("CUDA had to retry allocations: memory is nearly full, which slows training");
    } else if (contains(line, "Peak flops undefined for")) {
      out.warn("torchtitan does not know this GPU's peak FLOPS, so mfu is meaningless");
    } else if (contains(line, "Ran out of data")) {
      out.cut_short("the data ran out before the last step");
    } else if (contains(line, "Train")) {
      if (const auto first = scan::as_step(scan::field(line, "Training starts at step")))
        attempt_.first_step = *first;
      if (const auto total = scan::as_step(scan::field(line, "total steps"))) steps_.plan(*total);
      record_size_of_step(line, out);
    }
  }

  /// A comparison needs these to tell a larger step from a pause.
  static void record_size_of_step(std::string_view line, Samples& out) {
    for (std::string name :
         {"local batch size", "gradient accumulation steps", "sequence length"}) {
      const auto size = scan::as_step(scan::field(line, name));
      std::ranges::replace(name, ' ', '_');
      if (size) out.fact(name, std::to_string(*size));
    }
  }

  /// Every rank announces a launch, so only some announcements begin a new one.
  void note_start(Samples& out) {
    if (attempt_.has_started && !attempt_.has_ended && !steps_.highest()) return;
    steps_.restart(out);
    attempt_ = {.has_started = true};
  }

  RecipeCheck recipe_check_;
  ChosenWarmup warmup_;
  scan::Record record_;
  scan::StepTracker steps_{scan::StepTracker::LowerStep::late_rank};
  Attempt attempt_;
};

}  // namespace runbench::torchtitan
