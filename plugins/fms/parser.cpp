#include "parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/quantity.hpp"
#include "metrics.hpp"

namespace runbench::fms {
namespace {

constexpr const char* kSampleRate = "train_samples_per_second";
constexpr const char* kStepRate = "train_steps_per_second";

void add_throughput_in(const char* unit, Number rate, Samples::Point at, Samples& out) {
  Metric throughput = metric_named("throughput");
  throughput.unit = unit;
  out.describe(std::move(throughput));
  out.add("throughput", rate, at);
}

bool is_above_zero(const std::optional<Number>& number) { return number && number->value > 0; }

/// Whether a resumed run's closing record gives a wrong value for the field.
bool is_distorted_by_resuming(const Field& field) {
  return field.name == "train_loss" || field.name == "loss" || field.name == "step_time" ||
         field.name.ends_with("_per_second") || field.name.starts_with("train_speed");
}

}  // namespace

bool TrainerParser::detect(std::string_view line) const {
  if (scan::contains(line, "sft_trainer") || scan::contains(line, "transformers/trainer.py"))
    return true;
  for (Record record; take_record(line, record);) {
    if (record.kind() == Record::Kind::step_without_loss) continue;
    if (record.kind() != Record::Kind::step || record["epoch"] || record["learning_rate"])
      return true;
  }
  return false;
}

void TrainerParser::parse(std::string_view line, Samples& out) {
  resumption_.read_line(line.substr(0, line.find("{'")));
  while (take_record(line, record_)) read(record_, out);
}

void TrainerParser::read(const Record& record, Samples& out) {
  const Record::Kind kind = record.kind();
  if (kind == Record::Kind::step) begin_step(record, out);
  if (const auto why = divergence(record)) out.fail(FailureKind::diverged, *why, kDivergenceHint);
  switch (kind) {
    case Record::Kind::step:
      add_fields(measurements(record), {attempt_.steps}, out);
      return add_step_speed(record, out);
    case Record::Kind::step_without_loss: return out.unreadable("loss", record.unreadable_loss);
    case Record::Kind::evaluation:
      return add_fields(measurements(record), {.step = attempt_.steps, .phase = Phase::evaluation},
                        out);
    case Record::Kind::closing: return add_closing(record, out);
    case Record::Kind::other: break;
  }
}

/// A step after the closing record, or back at the first epoch, belongs to a new launch.
void TrainerParser::begin_step(const Record& record, Samples& out) {
  const double epoch = record["epoch"].value_or(Number{attempt_.epoch}).value;
  if (attempt_.is_closed || (epoch < attempt_.epoch && epoch <= attempt_.first_epoch)) {
    attempt_ = {};
    resumption_.restart_steps();
    out.begin_attempt();
  } else if (epoch < attempt_.epoch) {
    attempt_.has_resumed = true;
    out.count_went_back();
    out.warn(
        "the epoch falls back, as when a job resumes from a checkpoint; the steps of both launches "
        "were counted");
  }
  if (++attempt_.steps == 1) attempt_.first_epoch = epoch;
  attempt_.epoch = epoch;
  const std::optional<Number> learning_rate = record["learning_rate"];
  attempt_.may_have_updated |=
      !learning_rate || learning_rate->value != 0 || is_above_zero(record["grad_norm"]);
  resumption_.add_step(epoch, record["loss"]->value);
}

/// These rates are means since the start, so only the last one is the run's. The token rate of a
/// first record is held back, since the log may yet turn out to be that of a resumed run.
void TrainerParser::add_step_speed(const Record& record, Samples& out) {
  if (const auto rate = record["train_speed(iter/s)"]) attempt_.step_rate = rate;
  if (const auto time = record["train_speed(s/it)"])
    attempt_.step_rate = formats::convert(*time, "s/it", "it/s");
  const std::optional<Number> rate = record[kTokenRate];
  if (!rate) return;
  attempt_.token_rate = rate;
  const double seconds = record["train_runtime"].value_or(Number()).value;
  const TokenCount count{
      record["num_input_tokens_seen"].value_or(Number{rate->value * seconds}).value, seconds};
  const bool is_warmup = attempt_.steps <= warmup_.steps().value_or(0);
  if (is_warmup || !attempt_.first_count || seconds < attempt_.last_count.seconds)
    attempt_.first_count = count;
  attempt_.last_count = count;
  if (warmup_.steps() || seconds <= attempt_.first_count->seconds) return;
  if (!std::exchange(attempt_.has_described_rate, true))
    return add_throughput_in(kWholeJobRateUnit, *rate, {attempt_.steps}, out);
  out.add("throughput", *rate, {attempt_.steps});
}

void TrainerParser::add_closing(const Record& record, Samples& out) {
  // Each node may print the closing record, and the first one decides.
  const bool is_repeat = std::exchange(attempt_.is_closed, true) && !resumption_.is_announced();
  if (!is_repeat && !resumption_.may_have_trained(record)) {
    out.fail(FailureKind::no_metrics, "the Trainer took no step",
             "it may have resumed from the checkpoint of a finished run; use an empty output "
             "directory, or raise the number of steps");
  }
  if (attempt_.steps > 1 && !attempt_.may_have_updated) {
    out.fail(FailureKind::diverged,
             "the learning rate is 0 in every record, so no step changed the model",
             "in fp16 every step may have overflowed; try bf16, or a lower initial loss scale");
  }
  attempt_.has_resumed |= resumption_.has_resumed(record);
  std::vector<Field> fields = measurements(record);
  if (attempt_.has_resumed) {
    out.warn(
        "the job resumed from a checkpoint, which distorts its closing record: the rates there "
        "were left out, and the loss is the mean of this launch's steps");
    std::erase_if(fields, is_distorted_by_resuming);
    if (const auto loss = resumption_.mean_loss(record)) fields.push_back({"loss", {*loss}});
  }
  // The Trainer's own fields stay as it printed them, but this one would pass for a warm speed.
  if (warmup_.steps())
    std::erase_if(fields, [](const Field& field) { return field.name == "step_time"; });
  add_fields(fields, {}, out);
  add_throughput(record, out);
  out.complete();
  resumption_ = {};
}

/// The throughput is a token rate where the log has one, and otherwise the speed that it does have.
void TrainerParser::add_throughput(const Record& closing, Samples& out) const {
  if (warmup_.steps() || attempt_.has_resumed || resumption_.is_announced())
    return add_rate_between_counts(out);
  for (const auto& [rate, unit] :
       {std::pair(closing[kTokenRate], "tokens/s/GPU"),
        std::pair(attempt_.token_rate, kWholeJobRateUnit),
        std::pair(closing[kSampleRate], "samples/s"), std::pair(closing[kStepRate], "steps/s"),
        std::pair(attempt_.step_rate, "steps/s")}) {
    if (is_above_zero(rate)) return add_throughput_in(unit, *rate, {}, out);
  }
}

void TrainerParser::add_rate_between_counts(Samples& out) const {
  const TokenCount first = attempt_.first_count.value_or(TokenCount());
  const TokenCount& last = attempt_.last_count;
  if (last.seconds > first.seconds) {
    const double rate = (last.tokens - first.tokens) / (last.seconds - first.seconds);
    return add_throughput_in(kWholeJobRateUnit, {rate}, {}, out);
  }
  if (!warmup_.steps() || !attempt_.is_closed) return;
  if (attempt_.first_count) {
    out.fail(FailureKind::no_metrics,
             fmt::format("the log has no record after a warm-up of {}", *warmup_.steps()),
             "the warm-up counts logged records; lower it, or lower logging_steps");
  } else {
    out.fail(
        FailureKind::no_metrics,
        "the warm-up cannot be left out, because the records of steps have no token count and time",
        "train with include_num_input_tokens_seen and a recent transformers, or leave out "
        "--warmup");
  }
}

void TrainerParser::add_fields(const std::vector<Field>& fields, Samples::Point at, Samples& out) {
  const double earlier_peak = attempt_.peak_memory;
  for (const auto& [name, number] : fields) {
    const auto [index, is_new] = described_.add(name);
    if (is_new) {
      out.describe(metric_named(name));
      memory_units_.push_back(device_memory_unit(name));
    }
    out.add(name, number, at);
    if (memory_units_[index].empty()) continue;
    const double gibibytes = formats::convert(number, memory_units_[index], "GiB")->value;
    attempt_.peak_memory = std::max(attempt_.peak_memory, gibibytes);
  }
  if (attempt_.peak_memory <= earlier_peak) return;
  const bool has_own_peak = std::ranges::count(fields, "peak_memory", &Field::name) > 0;
  if (!has_own_peak) out.add("peak_memory", {attempt_.peak_memory}, at);
}

void TrainerParser::finish(Samples& out) {
  warmup_.record(out);
  if (attempt_.steps == 0 || attempt_.is_closed) return;
  add_throughput({}, out);
  out.cut_short("the log has no closing record, so its loss is the last step's, not the mean");
}

}  // namespace runbench::fms
