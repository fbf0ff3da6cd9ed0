#include "parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "errors.hpp"
#include "formats/log_time.hpp"

namespace runbench::graphcore {

using scan::contains;

bool PoplarParser::detect(std::string_view line) const {
  if (contains(line, " POPRUN [") || contains(line, "Graph compilation: 100%") ||
      contains(line, "Total number of instances ") || contains(line, "_memory_allocation_error"))
    return true;
  return contains(line, "throughput:") &&
         std::ranges::any_of(pieces_of(line), [](const Piece& piece) {
           return RecordReader().read(piece) != nullptr;
         });
}

void PoplarParser::parse(std::string_view line, Samples& out) {
  for (const Piece& piece : pieces_of(line)) {
    if (const Record* record = records_.read(piece)) {
      read_record(*record, piece, out);
    } else if (const std::optional<Number> loss = lone_loss_in(piece)) {
      add_once(loss_, *loss, {next_step(piece.instance)}, out);
    } else if (const std::optional<Number> seconds = compile_seconds_in(piece)) {
      out.add("compile_time", *seconds);
    } else if (const auto file = scan::after(piece.text, "Saving checkpoint to: ")) {
      const std::string_view path = scan::trimmed(*file);
      if (notes_checkpoint_ && path.starts_with('/') && path.ends_with(".ckpt"))
        out.fact(kCheckpoint, std::string(path.substr(0, path.rfind('/'))));
    } else {
      read_start(piece, out);
      read_ending(piece.text, out);
    }
  }
}

void PoplarParser::read_record(const Record& record, const Piece& piece, Samples& out) {
  const std::int64_t step = record.step.value_or(next_step(piece.instance));
  const auto previous = attempt_.instance_step.find(piece.instance);
  if (previous != attempt_.instance_step.end() && step < previous->second) restart(out);

  // A bar is drawn several times a step, at first with the throughput of the step before.
  const auto rate = std::ranges::find(record.fields, throughput_, &Field::metric);
  const bool is_stale = record.is_progress_bar && rate != record.fields.end() &&
                        rate->number.value == latest_of(throughput_).value;
  if (is_stale && !record.step) return;

  attempt_.instance_step[piece.instance] = step;
  Samples::Point at{step};
  if (step > attempt_.step)
    at.time = formats::logged_time(piece.text.substr(0, detail::find(piece.text, "throughput:")));
  for (const auto& [metric, number] : record.fields) {
    if (!is_stale || metric != throughput_) add_once(metric, number, at, out);
  }
  if (step <= attempt_.step) return;
  for (const auto& [metric, text] : record.unreadable) out.unreadable(metric, text);
  advance(step, out);
}

void PoplarParser::advance(std::int64_t step, Samples& out) {
  const std::int64_t gap = step - std::max<std::int64_t>(attempt_.step, 0);
  if (attempt_.stride == 0 || gap < attempt_.stride) attempt_.stride = gap;
  attempt_.step = step;
  attempt_.has_traceback = false;
  if (attempt_.schedule.steps && !has_steps_left()) out.complete();
}

std::int64_t PoplarParser::Schedule::steps_per_record() const {
  if (!micro_batches_per_record || micro_batches_per_step.value_or(0) == 0) return 1;
  return std::max<std::int64_t>(*micro_batches_per_record / *micro_batches_per_step, 1);
}

/// The last record's number gives the count, so a record that was damaged in mid-run still counts.
std::int64_t PoplarParser::records_done() const {
  return attempt_.stride == 0 ? 0 : attempt_.step / attempt_.stride;
}

bool PoplarParser::has_steps_left() const {
  const Schedule& schedule = attempt_.schedule;
  return records_done() < schedule.steps.value_or(0) / schedule.steps_per_record();
}

PoplarParser::Latest& PoplarParser::latest_of(std::uint32_t metric) {
  if (metric >= attempt_.latest.size()) attempt_.latest.resize(metric + 1);
  return attempt_.latest[metric];
}

[[gnu::flatten]] void PoplarParser::add_once(std::uint32_t metric, Number number, Samples::Point at,
                                             Samples& out) {
  Latest& latest = latest_of(metric);
  const bool is_first = at.step > latest.step;
  if (is_first) latest = {at.step, number.value};
  if (is_first || !std::isfinite(number.value))  // One instance's NaN is enough.
    out.add(records_.metrics()[metric], number, at);
}

/// Records that bear no number are counted, from 1.
std::int64_t PoplarParser::next_step(int instance) const {
  const auto found = attempt_.instance_step.find(instance);
  return found == attempt_.instance_step.end() ? 1 : found->second + 1;
}

void PoplarParser::read_start(const Piece& piece, Samples& out) {
  if (contains(piece.text, "POPRUN [I] Running command")) {
    if (attempt_.has_ended || attempt_.step >= 0 || !attempt_.announced.empty()) restart(out);
  } else if (const auto instances = scan::field(piece.text, "Total number of instances")) {
    // mpirun keeps each instance's lines in order, but may pass on one's well after another's.
    if (attempt_.has_ended || attempt_.announced.contains(piece.instance) ||
        attempt_.instance_step.contains(piece.instance))
      restart(out);
    attempt_.announced.insert(piece.instance);
    if (!piece.is_interrupted) out.fact("instances", Value(instances->value).text());
  } else if (!piece.is_interrupted) {
    read_schedule(piece.text);
  }
}

void PoplarParser::read_schedule(std::string_view text) {
  Schedule& schedule = attempt_.schedule;
  for (const auto& [label, count] :
       {std::pair("Number of training steps:", &schedule.steps),
        std::pair("Gradient accumulation count:", &schedule.micro_batches_per_step),
        std::pair("Steps per execution:", &schedule.micro_batches_per_record)}) {
    if (const auto value = scan::as_step(scan::field(text, label))) *count = value;
  }
}

void PoplarParser::read_ending(std::string_view text, Samples& out) {
  const std::optional<double> exit_code = exit_code_in(text);
  attempt_.has_ended |= exit_code.has_value();
  if (const std::optional<Failure> error = program_error_in(text)) {
    out.fail(error->kind, error->message, error->hint);
  } else if (const std::optional<Failure> echo = launcher_error_in(text)) {
    // The core names an exception as the cause only if no parser has named another.
    if (attempt_.has_traceback) {
      out.cut_short(echo->message);
    } else {
      out.fail(echo->kind, echo->message, echo->hint);
    }
  } else if (contains(text, "Traceback (most recent call last)")) {
    attempt_.has_traceback = true;
  } else if (exit_code || contains(text, "Finished training.") ||
             contains(text, "- Training Metrics -")) {
    out.complete();
  }
}

void PoplarParser::finish(Samples& out) {
  warmup_.record(out);
  if (!has_steps_left()) return;
  out.cut_short(fmt::format("the log stops at step {} of {}",
                            records_done() * attempt_.schedule.steps_per_record(),
                            *attempt_.schedule.steps));
}

void PoplarParser::restart(Samples& out) {
  attempt_ = {};
  out.begin_attempt();
}

}  // namespace runbench::graphcore
