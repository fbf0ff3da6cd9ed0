#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "dllogger.hpp"
#include "runbench/plugin/parsing.hpp"
#include "runbench/plugin/parsing/field_names.hpp"
#include "timing.hpp"

namespace runbench::tft {

/// Other models log PARAMETER entries all through a run, so the label alone means little.
inline bool opens_tft_run(const Entry& entry) {
  return entry.place == "PARAMETER" && entry.fields.has("sample_data") &&
         entry.fields.has("batch_size");
}

/// Returns the unit of a key under which another model logs its training speed.
inline std::optional<std::string_view> unit_of_training_rate(std::string_view key) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kRates{{
      {"train.total_ips", "samples/s"},
      {"train_throughput", "samples/s"},
      {"throughput_train", "samples/s"},
      {"training_sequences_per_second", "sequences/s"},
      {"train_items_per_sec", "items/s"},
      {"train_frames/s", "frames/s"},
      {"train_tokens/s", "tokens/s"},
      {"tokens/s", "tokens/s"},
      {"train_words/s", "words/s"},
  }};
  const auto* const found = std::ranges::find(kRates, key, [](auto& rate) { return rate.first; });
  return found == kRates.end() ? std::nullopt : std::optional(found->second);
}

/// Reads the DLLogger output of any model, and knows what TFT's keys mean.
///
/// A run writes each entry twice. The console is prompt but rounded. The file is exact, but a job
/// that dies leaves it short. So the console is reported as it comes, and the file then replaces it
/// if it holds as much.
///
/// A launch gives the setting `warmup`, the steps of each epoch that the checkout leaves untimed.
/// With a warm-up that the user chose, the throughput comes from the steps, and not from the
/// closing average.
class TftParser final : public LogParser {
 public:
  explicit TftParser(const Value& settings) : chosen_(settings), warmup_(chosen_.steps()) {
    if (!warmup_ && !settings["warmup"].is_null())
      warmup_ = static_cast<int>(settings["warmup"].integer());
    attempt_.timing = Timing(warmup_.value_or(kWarmupSince2023));
  }

  void parse(std::string_view line, Samples& out) override {
    if (!read_entry(line, entry_)) {
      if (opens_file_entry(line)) ++damaged_lines_;
      return;
    }
    if (attempt_.measurements == 0) form_ = entry_.form;
    if (entry_.form == form_) {
      take(entry_, out);
    } else if (entry_.form == Entry::Form::file) {
      held_lines_.emplace_back(line);
      if (entry_.is_measurement()) ++held_measurements_;
    }
  }

  void finish(Samples& out) override {
    // A failure that is found now would have no line, so a run that diverged keeps the console's
    // values.
    if (held_measurements_ > 0 && held_measurements_ >= attempt_.measurements &&
        !attempt_.has_diverged) {
      restart(out);
      for (const std::string& line : held_lines_) {
        if (read_entry(line, entry_)) take(entry_, out);
      }
    }
    attempt_.timing.finish(out);
    if (chosen_.steps()) {
      add_rate_after_warmup(out);
    } else {
      add_other_rate(out);
    }
    attempt_.warm_clock.add_step_rate(out);
    chosen_.record(out);
    if (attempt_.global_batch)
      out.fact("global_batch_size", fmt::format("{}", *attempt_.global_batch));
    if (damaged_lines_ == 0) return;
    const std::string damaged =
        fmt::format("{} damaged DLLogger record{}", damaged_lines_, damaged_lines_ == 1 ? "" : "s");
    out.warn("left out " + damaged);
    if (damaged_lines_ > std::max<std::size_t>(attempt_.measurements, 1)) {
      out.fail(FailureKind::no_metrics,
               fmt::format("the log has {}, and only {} that could be read", damaged,
                           attempt_.measurements),
               "check whether a terminal wrapped the lines, or several jobs wrote to one file");
    }
  }

  bool detect(std::string_view line) const override {
    if (opens_file_entry(line)) return true;
    Entry entry;
    return read_entry(line, entry) && (scan::contains(line, "DLL ") || opens_tft_run(entry) ||
                                       entry.fields.has("items/s") || entry.fields.has("test_p50"));
  }

 private:
  /// The training speed of a model other than TFT.
  struct OtherRate {
    std::string key;
    std::string unit;
    std::optional<Number> closing;  ///< The model's own figure for the whole run.
    std::int64_t seen = 0;          ///< The steps with a rate, including those of the warm-up.
    double steps = 0;
    double seconds_per_item = 0;  ///< The sum over those steps.

    void add_step(double rate, int warmup) {
      if (!(rate > 0) || seen++ < warmup) return;
      ++steps;
      seconds_per_item += 1 / rate;
    }
  };

  /// What is known of one launch. A log that was appended to holds several.
  struct Attempt {
    Timing timing;
    std::size_t measurements = 0;  ///< The number of steps and summaries.
    double elapsed = 0;
    std::optional<double> global_batch;
    bool has_diverged = false;
    bool is_complete = false;
    bool has_throughput = false;
    OtherRate other_rate;
    StepClock clock;
    StepClock warm_clock;  ///< It times the records that have a speed.
    std::string loss_key;  ///< Other models have names such as `train.loss` and `average_loss`.
    int loss_rank = 2;     ///< As in `scan::Meaning`. The parts of a loss rank no higher than this.
    std::int64_t next_step = 0;
    /// These number steps such as "0,25,5" in order. Only a recent one comes up again.
    std::map<std::string, std::int64_t> numbered;
    std::map<std::string, std::int64_t> numbered_before;
    std::map<std::string, std::string> units;
    std::set<std::string, std::less<>> described;
  };

  void take(const Entry& entry, Samples& out) {
    const bool clock_restarted =
        !entry.is_measurement() && entry.elapsed && entry.elapsed->value < attempt_.elapsed;
    if (attempt_.measurements > 0 && (clock_restarted || opens_tft_run(entry))) restart(out);
    attempt_.elapsed = entry.elapsed.value_or(Number()).value;
    if (entry.is_measurement()) ++attempt_.measurements;
    switch (entry.kind) {
      case Entry::Kind::step: return take_step(entry, out);
      case Entry::Kind::summary: return take_summary(entry, out);
      case Entry::Kind::label: return take_parameters(entry);
      case Entry::Kind::metadata:
        const scan::Field* unit = entry.fields.find("unit");
        attempt_.units[entry.place] = unit != nullptr && unit->is_scalar() ? unit->text : "";
    }
  }

  void take_parameters(const Entry& entry) {
    if (!opens_tft_run(entry)) return;
    // This option came in the same change as the longer warm-up.
    const int warmup = entry.fields.has("disable_benchmark") ? kWarmupSince2023 : kWarmupBefore2023;
    const auto batch = entry.fields["batch_size"];
    const auto gpus = entry.fields["distributed_world_size"];
    if (batch && gpus) attempt_.global_batch = batch->value * gpus->value;
    attempt_.timing = Timing(warmup_.value_or(warmup), attempt_.global_batch);
  }

  void take_step(const Entry& entry, Samples& out) {
    const scan::Record& record = entry.fields;
    const std::int64_t step = number_of(entry.place);
    if (record.size() == 1 && record.has("epoch")) return attempt_.timing.begin_epoch(step);

    // TFT validates under the number of the step that comes next.
    const Samples::Point at{
        .step = step, .phase = record.has("val_items/s") ? Phase::evaluation : Phase::training};
    for (const scan::Field& field : record) {
      const std::string_view key = field.key;
      const std::optional<Number>& number = field.number;
      if (!number) {
        if (key.ends_with("loss") || key == "items/s" || unit_of_training_rate(key))
          out.unreadable(key, field.is_scalar() ? field.text : "");
        continue;
      }
      if (key == "items/s") {
        attempt_.timing.add(step, *number, out);
        continue;
      }
      if (!attempt_.described.contains(key)) describe(key, Summary::median, out);
      out.add(key, *number, at);
      // Unless the user says otherwise, the first step is left out, as it includes start-up.
      if (key == attempt_.other_rate.key)
        attempt_.other_rate.add_step(number->value, chosen_.steps().value_or(1));
    }
    time_speed(entry);
    const std::optional<Number> loss = record[attempt_.loss_key];
    if (!loss) return;
    if (attempt_.loss_key != "loss") out.add("loss", *loss, at);
    if (entry.time && !record.has("items/s")) attempt_.clock.add(entry.place, *entry.time);
    attempt_.has_diverged |= !std::isfinite(loss->value);
  }

  void time_speed(const Entry& entry) {
    const std::optional<double> time = entry.elapsed ? entry.elapsed->value : entry.time;
    if (time && (entry.fields.has("items/s") || entry.fields.has(attempt_.other_rate.key)))
      attempt_.warm_clock.add(entry.place, *time, std::max(warmup_.value_or(0), kWarmupSince2023));
  }

  void take_summary(const Entry& entry, Samples& out) {
    for (const scan::Field& field : entry.fields) {
      const std::string_view key = field.key;
      const std::optional<Number>& number = field.number;
      if (!number) continue;
      if (key != "average_ips") {
        describe(key, Summary::last, out);  // A model's own total beats the median of its steps.
        out.add(key, *number);
        if (key == attempt_.other_rate.key) attempt_.other_rate.closing = number;
      } else if (chosen_.steps()) {
        continue;  // This average has TFT's own warm-up.
      } else if (number->value != 0) {
        attempt_.has_throughput = true;
        out.add("throughput", *number);
      } else {
        out.fail(FailureKind::no_metrics, "average_ips is 0: the run was too short to time a step",
                 kSampleMore);
      }
    }
    attempt_.is_complete = true;
    out.complete();
  }

  /// Plain steps keep their numbers. Once any other kind appears, all are counted in order.
  std::int64_t number_of(const std::string& place) {
    const bool is_plain = attempt_.numbered.empty() && std::ranges::all_of(place, scan::is_digit);
    std::optional<std::int64_t> step = is_plain ? scan::as_step(scan::number(place)) : std::nullopt;
    if (!step) step = count_in_order(place);
    attempt_.next_step = std::max(attempt_.next_step, *step + 1);
    return *step;
  }

  std::int64_t count_in_order(const std::string& place) {
    constexpr std::size_t kRecent = 4096;
    if (const auto earlier = attempt_.numbered_before.find(place);
        earlier != attempt_.numbered_before.end())
      return earlier->second;
    if (attempt_.numbered.size() == kRecent && !attempt_.numbered.contains(place))
      attempt_.numbered_before = std::exchange(attempt_.numbered, {});
    return attempt_.numbered.try_emplace(place, attempt_.next_step).first->second;
  }

  /// Only the unit is taken from the metadata, because TFT's own has a goal of "MIMIMIZE".
  void describe(std::string_view key, Summary summary, Samples& out) {
    const std::string& name = *attempt_.described.emplace(key).first;
    out.describe({.name = name, .unit = attempt_.units[name], .summary = summary, .detail = true});
    attempt_.has_throughput |= key == "throughput";
    note_meaning(name);
  }

  /// A well-known key for the speed outranks one that only its words describe.
  void note_meaning(const std::string& key) {
    using Role = scan::Meaning::Role;
    const scan::Meaning meaning = scan::meaning_of(key);
    OtherRate& rate = attempt_.other_rate;
    if (const auto unit = unit_of_training_rate(key)) {
      if (!unit_of_training_rate(rate.key)) rate = {.key = key, .unit = std::string(*unit)};
    } else if (rate.key.empty() && meaning.role == Role::throughput && !meaning.unit.empty() &&
               !meaning.is_evaluation && scan::names_training(scan::Words(key))) {
      rate = {.key = key, .unit = meaning.unit};
    }
    if (meaning.role != Role::loss || meaning.is_evaluation || attempt_.loss_key == "loss") return;
    if (key == "loss" || meaning.rank > attempt_.loss_rank) {
      attempt_.loss_key = key;
      attempt_.loss_rank = meaning.rank;
    }
  }

  /// A model other than TFT has no `average_ips`, so its own speed is the throughput.
  void add_other_rate(Samples& out) const {
    const OtherRate& rate = attempt_.other_rate;
    if (attempt_.has_throughput) return;
    if (!rate.closing && rate.steps == 0) return attempt_.clock.finish(out);
    out.describe({.name = "throughput", .unit = rate.unit});
    out.add("throughput",
            rate.closing ? *rate.closing : Number{rate.steps / rate.seconds_per_item});
  }

  /// A closing average has its own warm-up, so only the steps can give a speed with another.
  void add_rate_after_warmup(Samples& out) const {
    const OtherRate& other = attempt_.other_rate;
    if (const std::optional<double> rate = attempt_.timing.rate()) {
      out.add("throughput", {*rate});
    } else if (other.steps > 0) {
      out.describe({.name = "throughput", .unit = other.unit});
      out.add("throughput", {other.steps / other.seconds_per_item});
    } else if (attempt_.is_complete || attempt_.has_throughput) {
      out.fail(FailureKind::no_metrics,
               fmt::format("the log has no step with a known speed after a warm-up of {}",
                           *chosen_.steps()),
               "run more steps, or lower or leave out --warmup");
    }
  }

  void restart(Samples& out) {
    attempt_ = {.timing = Timing(warmup_.value_or(kWarmupSince2023))};
    out.begin_attempt();
  }

  ChosenWarmup chosen_;
  std::optional<int> warmup_;
  Attempt attempt_;
  Entry entry_;
  std::optional<Entry::Form> form_;  ///< The form of the first entry.
  /// The file's lines, if the console's came first, and how many of them are measurements.
  std::vector<std::string> held_lines_;
  std::size_t held_measurements_ = 0;
  std::size_t damaged_lines_ = 0;
};

}  // namespace runbench::tft
