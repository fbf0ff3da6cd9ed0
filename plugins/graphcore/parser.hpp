#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "records.hpp"
#include "runbench/plugin/parsing.hpp"
#include "runbench/plugin/parsing/field_names.hpp"

namespace runbench::graphcore {

/// The fact that names the directory of the last checkpoint, and the setting that asks for it.
inline constexpr const char* kCheckpoint = "checkpoint";

using scan::contains;

/// A field with no text is one that another instance cut short.
inline void report_unreadable(const scan::Record& fields, Samples& out) {
  for (const scan::Field& field : fields) {
    if (!field.number && !field.text.empty() &&
        scan::is_any_of(field.key, {kThroughput, "loss", "Loss"}))
      out.unreadable(scan::lower_case(field.key), field.text);
  }
}

/// Every instance prints the whole job's figures, so a metric takes one value at each step, from
/// whichever instance gets it into the log first.
class PoplarParser final : public LogParser {
 public:
  explicit PoplarParser(const Value& settings)
      : notes_checkpoint_(settings[kCheckpoint] == true), warmup_(settings) {}

  void parse(std::string_view line, Samples& out) override {
    while (const std::optional<Piece> piece = take_piece(line)) {
      if (read_step_record(*piece, record_)) {
        read_step(*piece, out);
      } else if (const std::optional<Number> loss = lone_loss_in(*piece)) {
        add_once(series_of("loss"), *loss, {next_step(piece->instance)}, out);
      } else if (const std::optional<Number> seconds = compile_seconds_in(*piece)) {
        out.add("compile_time", *seconds);
      } else if (const auto file = scan::after(piece->text, "Saving checkpoint to: ")) {
        const std::string_view path = scan::trimmed(*file);
        if (notes_checkpoint_ && path.starts_with('/') && path.ends_with(".ckpt"))
          out.fact(kCheckpoint, std::string(path.substr(0, path.rfind('/'))));
      } else {
        read_message(*piece, out);
      }
    }
  }

  void finish(Samples& out) override {
    warmup_.record(out);
    if (!has_steps_left()) return;
    out.cut_short(fmt::format("the log stops at step {} of {}",
                              records_done() * attempt_.schedule.steps_per_record(),
                              *attempt_.schedule.steps));
  }

  bool detect(std::string_view line) const override {
    if (contains(line, " POPRUN [") || contains(line, "Graph compilation: 100%") ||
        contains(line, "Total number of instances ") || contains(line, "_memory_allocation_error"))
      return true;
    StepRecord record;
    while (const std::optional<Piece> piece = take_piece(line)) {
      if (read_step_record(*piece, record)) return true;
    }
    return false;
  }

 private:
  struct Series {
    std::string name;
    std::int64_t step = -1;  ///< The last step that has a value.
    double value = 0;        ///< The value at that step.
    Number candidate;        ///< The last value in the record that is being read.
  };

  /// What TensorFlow 2 BERT says that it will do. It logs one record for each execution.
  struct Schedule {
    std::optional<std::int64_t> steps;
    std::optional<std::int64_t> micro_batches_per_step;
    std::optional<std::int64_t> micro_batches_per_record;

    std::int64_t steps_per_record() const {
      if (!micro_batches_per_record || micro_batches_per_step.value_or(0) == 0) return 1;
      return std::max<std::int64_t>(*micro_batches_per_record / *micro_batches_per_step, 1);
    }
  };

  /// What is known of one launch. A log that was appended to holds several.
  struct Attempt {
    std::set<int> announced;  ///< The instances that have started.
    std::map<std::string, Series, std::less<>> series;
    std::int64_t stride = 0;  ///< The smallest gap between the numbers of two records.
    Schedule schedule;
    bool has_ended = false;
  };

  void read_step(const Piece& piece, Samples& out) {
    if (!record_.step && (has_stale_rate() || is_evaluation(piece))) return;
    const std::int64_t step = record_.step.value_or(next_step(piece.instance));
    const auto update = steps_.observe({step, piece.instance}, out);
    if (update.has_restarted) attempt_ = {};
    if (!update.is_new) return add_fields({step}, out);

    const std::string_view head = piece.text.substr(0, piece.text.find("throughput:"));
    add_fields({.step = step, .time = scan::last_timestamp(head)}, out);
    report_unreadable(record_.fields, out);
    const std::int64_t gap = step - update.previous.value_or(0);
    if (attempt_.stride == 0 || gap < attempt_.stride) attempt_.stride = gap;
    if (attempt_.schedule.steps && !has_steps_left()) out.complete();
  }

  /// A word such as `test` may also be in every line's prefix, so it counts only after a record
  /// without one.
  bool is_evaluation(const Piece& piece) {
    const scan::Words words(piece.text.substr(0, piece.text.find("throughput:")));
    const bool names_it = scan::names_evaluation(words) && !scan::names_training(words);
    has_plain_record_ |= !names_it;
    return names_it && has_plain_record_;
  }

  /// A bar is drawn several times a step, at first with the throughput of the step before.
  bool has_stale_rate() {
    if (!record_.is_progress_bar) return false;
    const std::optional<Number> rate = record_.fields[kThroughput];
    return rate && rate->value == series_of(kThroughput).value;
  }

  /// If a record has a key twice, the last value counts.
  void add_fields(Samples::Point at, Samples& out) {
    const bool skips_rate = has_stale_rate();
    in_record_.clear();
    for (const scan::Field& field : record_.fields) {
      // Keras prints mlm_loss and nsp_loss a second time, with "___cls" in their names.
      if (!field.number || field.key == "Step" || field.key.ends_with("___cls_loss")) continue;
      if (skips_rate && field.key == kThroughput) continue;
      in_record_.emplace_back(&series_of(field.key))->candidate = *field.number;
    }
    for (Series* series : in_record_) add_once(*series, series->candidate, at, out);
  }

  /// A metric's name is its key in lower case.
  Series& series_of(std::string_view key) {
    const auto found = attempt_.series.find(key);
    if (found != attempt_.series.end()) return found->second;
    const std::string name = scan::lower_case(key);
    return attempt_.series.try_emplace(name, Series{name}).first->second;
  }

  /// A value that is not finite always counts, because one instance's NaN is enough.
  static void add_once(Series& series, Number number, Samples::Point at, Samples& out) {
    if (at.step > series.step) {
      series.step = at.step;
      series.value = number.value;
    } else if (std::isfinite(number.value)) {
      return;
    }
    out.add(series.name, number, at);
  }

  /// Records that have no number are counted, from 1.
  std::int64_t next_step(int instance) const { return steps_.latest(instance).value_or(0) + 1; }

  void read_message(const Piece& piece, Samples& out) {
    const std::string_view text = piece.text;
    const std::string_view of_poprun = scan::after(text, "POPRUN [").value_or("");
    if (of_poprun.starts_with("I] Running command")) {
      if (attempt_.has_ended || steps_.highest() || !attempt_.announced.empty()) restart(out);
    } else if (const auto exit_code = scan::field(of_poprun, "terminated with exit code")) {
      attempt_.has_ended = true;
      if (exit_code->value == 0) out.complete();
    } else if (const auto instances = scan::field(text, "Total number of instances")) {
      // mpirun keeps each instance's lines in order, but may pass on one's well after another's.
      if (attempt_.has_ended || attempt_.announced.contains(piece.instance) ||
          steps_.latest(piece.instance))
        restart(out);
      attempt_.announced.insert(piece.instance);
      if (!piece.is_interrupted) out.fact("instances", Value(instances->value).text());
    } else if (contains(text, "Finished training.") || contains(text, "- Training Metrics -")) {
      out.complete();
    } else if (!piece.is_interrupted) {
      read_schedule(text);
    }
  }

  void read_schedule(std::string_view text) {
    Schedule& schedule = attempt_.schedule;
    for (const auto& [label, count] :
         {std::pair("Number of training steps:", &schedule.steps),
          std::pair("Gradient accumulation count:", &schedule.micro_batches_per_step),
          std::pair("Steps per execution:", &schedule.micro_batches_per_record)}) {
      if (const auto value = scan::as_step(scan::field(text, label))) *count = value;
    }
  }

  /// The last record's number gives the count, so a record that was damaged in mid-run still
  /// counts.
  std::int64_t records_done() const {
    return attempt_.stride == 0 ? 0 : *steps_.highest() / attempt_.stride;
  }

  bool has_steps_left() const {
    const Schedule& schedule = attempt_.schedule;
    return records_done() < schedule.steps.value_or(0) / schedule.steps_per_record();
  }

  void restart(Samples& out) {
    steps_.restart(out);
    attempt_ = {};
  }

  bool notes_checkpoint_;
  bool has_plain_record_ = false;
  ChosenWarmup warmup_;
  StepRecord record_;
  std::vector<Series*> in_record_;  ///< The series of each field of `record_`.
  scan::StepTracker steps_;
  Attempt attempt_;
};

}  // namespace runbench::graphcore
