#include "parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "formats/text.hpp"
#include "names.hpp"

namespace runbench::mindspeed {
namespace {

using scan::contains;

constexpr std::string_view kNoBreakSpace = "\u00a0";

constexpr std::string_view kTimeKey = "elapsed time per iteration (ms)";
constexpr std::string_view kSecondsKey = "elapsed time per iteration (s)";
constexpr std::string_view kRayTimeKey = "timing/all";  ///< In seconds too.
constexpr std::string_view kGradNormKey = "grad norm";
constexpr std::string_view kLossScaleKey = "loss scale";
constexpr std::string_view kSkippedKey = "number of skipped iterations";
constexpr std::string_view kNanKey = "number of nan iterations";
constexpr std::string_view kFsdpMemoryKey = "max_memory_allocated(GB)";

/// In older versions of Megatron, the final validation names no iteration.
constexpr std::string_view kOldFinalValidation = "end of training for val data | lm loss value:";

/// The first that a record has is its loss. Reinforcement learning has no language-model loss.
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

std::string_view metric_of(std::string_view key) {
  for (const auto& [known, metric] : kMetricOfKey) {
    if (detail::is_same(known, key)) return metric;
  }
  return key;
}

const Field* loss_of(const Record& record) {
  for (const std::string_view key : kLossKeys) {
    if (const Field* field = record.find(key)) return field;
  }
  return nullptr;
}

[[gnu::always_inline]] inline double value_or_zero(const Record& record, std::string_view key) {
  const Field* field = record.find(key);
  return field != nullptr ? field->number.value : 0;
}

/// The iteration's time in milliseconds, if the record gives it in seconds.
std::optional<Number> time_from_seconds(const Record& record) {
  const Field* seconds = record.find(kRayTimeKey);
  if (seconds == nullptr) seconds = record.find(kSecondsKey);
  return seconds != nullptr ? std::optional(Number{seconds->number.value * 1000}) : std::nullopt;
}

/// Reports the loss, time or throughput of a record that has something else in its place.
void report_unreadable(const Record& record, bool has_loss, Samples& out) {
  for (const Field& field : record.unreadable) {
    const bool is_time = field.key == kSecondsKey || field.key == kRayTimeKey;
    const std::string_view metric = is_time ? kStepTime : metric_of(field.key);
    if (metric == kStepTime || metric == kThroughput || metric == kPeakMemory)
      out.unreadable(metric, field.text);
    if (!has_loss && std::ranges::count(kLossKeys, field.key) > 0)
      out.unreadable(kLoss, field.text);
  }
}

bool is_counter(std::string_view key) {
  return key == kSkippedKey || key == kNanKey || key.starts_with("consumed ");
}

bool is_some_loss(const Field& field) {
  return contains(field.key, "loss") && field.key != kLossScaleKey;
}

bool is_closing_line(std::string_view line) {
  return contains(line, "[after training is done]") || contains(line, "[exiting program at iter");
}

}  // namespace

MegatronParser::MegatronParser(const Value& settings)
    : needs_every_adjustment_(settings["rules"] == "exact"),
      warmup_(settings),
      adjustments_(settings[kDeterministic].if_boolean()) {}

bool MegatronParser::detect(std::string_view line) const {
  return contains(line, kTimeKey) || contains(line, kSecondsKey) ||
         contains(line, "using world size: ") ||
         (contains(line, "iteration: ") && contains(line, "| actor/pg_loss :"));
}

void MegatronParser::parse(std::string_view line, Samples& out) {
  if (contains(line, kNoBreakSpace))  // The log was copied from a web page.
    return parse(formats::replaced(std::string(line), kNoBreakSpace, " "), out);

  std::string_view rest = line;
  while (const Record* record = records_.take(rest)) add_record(*record, out);
  rest = line;
  while (const auto report = take_memory_report(rest))
    memory_[{report->rank, report->iteration}] = *report;

  if (const auto loss = scan::field(line, kOldFinalValidation))
    out.add(kValidationLoss, *loss,
            {.step = attempt_.iteration.value_or(0), .phase = Phase::evaluation});
  adjustments_.read_hook_line(line);
  if (is_closing_line(line)) complete(out);
}

void MegatronParser::add_record(const Record& record, Samples& out) {
  if (const Field* validation = record.find("lm loss value")) {
    out.add(kValidationLoss, validation->number,
            {.step = record.iteration, .phase = Phase::evaluation});
    return;
  }
  const Field* loss = loss_of(record);
  const Field* milliseconds = record.find(kTimeKey);
  const std::optional<Number> time =
      milliseconds != nullptr ? milliseconds->number : time_from_seconds(record);
  if (loss == nullptr && !time) return report_unreadable(record, false, out);
  if (record.iteration == attempt_.iteration)
    return check_divergence(record, loss, out);  // A repeat.

  advance(record, out);
  add_fields(record, loss, out);
  if (time && milliseconds == nullptr) out.add(kStepTime, *time, {record.iteration});
  report_unreadable(record, loss != nullptr, out);
  check_divergence(record, loss, out);
  attempt_.has_loss |= loss != nullptr;
  attempt_.skipped += value_or_zero(record, kSkippedKey);
  if (record.planned && record.iteration >= *record.planned) complete(out);
}

/// A script that saves, stops and resumes goes on counting, and that is one attempt.
void MegatronParser::advance(const Record& record, Samples& out) {
  if (attempt_.iteration && record.iteration < *attempt_.iteration) {
    attempt_ = {};
    out.begin_attempt();
    // Other ranks may have reported their memory ahead of this record.
    std::erase_if(memory_,
                  [&](const auto& entry) { return entry.second.iteration != record.iteration; });
  }
  if (attempt_.iteration) attempt_.interval = record.iteration - *attempt_.iteration;
  if (!attempt_.iteration) attempt_.first_iteration = record.iteration;
  attempt_.iteration = record.iteration;
  attempt_.planned = record.planned;
  attempt_.is_complete = false;
}

[[gnu::flatten]] void MegatronParser::add_fields(const Record& record, const Field* loss,
                                                 Samples& out) {
  const bool has_overflowed = value_or_zero(record, kSkippedKey) > 0;
  for (const Field& field : record.fields) {
    const std::string_view metric = &field == loss ? kLoss : metric_of(field.key);
    const bool is_finite = std::isfinite(field.number.value);
    if (is_counter(field.key) || (metric == kGradNorm && has_overflowed && !is_finite)) continue;
    out.add(metric, field.number, {record.iteration});
    if (is_finite && (metric == kLoss || metric == kGradNorm || metric == kParamsNorm))
      adjustments_.note_printed(metric, field.text);
  }
}

/// No trainer of this family prints a NaN loss as such. An iteration that fp16 scaling skipped has
/// no loss or norm either, and that is healthy.
void MegatronParser::check_divergence(const Record& record, const Field* loss, Samples& out) const {
  const auto diverged = [&](std::string_view sign) {
    out.fail(FailureKind::diverged, fmt::format("at iteration {}, {}", record.iteration, sign),
             "try a lower learning rate or a higher precision");
  };
  const double skipped = value_or_zero(record, kSkippedKey);
  const double grad_norm = value_or_zero(record, kGradNormKey);
  const bool expects_loss =
      record.find(kLossScaleKey) != nullptr && skipped < static_cast<double>(attempt_.interval) &&
      (attempt_.has_loss || std::ranges::none_of(record.fields, is_some_loss));
  const bool is_fsdp = record.find(kFsdpMemoryKey) != nullptr;

  if (loss == nullptr && expects_loss) {
    diverged("the loss vanished: Megatron leaves out one that is NaN or not above zero");
  } else if (skipped == 0 && !std::isfinite(grad_norm)) {
    diverged("the grad norm is " + Value(grad_norm).text());
  } else if (value_or_zero(record, kNanKey) > 0) {
    diverged("the trainer counts iterations whose loss was NaN");
  } else if (is_fsdp && loss != nullptr && loss->number.value == 0 && grad_norm == 0) {
    diverged("the loss and the grad norm are 0, which is how the FSDP2 trainer prints NaN");
  }
}

void MegatronParser::complete(Samples& out) {
  attempt_.is_complete = true;
  out.complete();
}

void MegatronParser::add_memory(Samples& out) const {
  std::vector<std::string> ranks;
  for (const auto& [order, report] : memory_) {
    const Samples::Point at{.rank = static_cast<int>(report.rank)};
    out.add(kAllocated, report.allocated, at);
    out.add(kMaxAllocated, report.max_allocated, at);
    out.add(kPeakMemory, {report.max_allocated.value / kMibPerGib}, at);
    ranks.push_back(std::to_string(report.rank));
  }
  if (!ranks.empty()) out.fact(kMemoryRanks, formats::join(ranks, ","));
}

/// Whether another record was due. The last iteration has none unless the interval divides it.
bool MegatronParser::stops_early() const {
  return !attempt_.is_complete && attempt_.planned &&
         *attempt_.iteration + attempt_.interval <= *attempt_.planned;
}

/// Each record counts the skipped iterations since the record before it.
bool MegatronParser::skipped_every_iteration() const {
  const std::int64_t first = attempt_.first_iteration;
  const std::int64_t in_first_record =
      first == attempt_.iteration ? first : std::min(first, attempt_.interval);
  const auto logged = static_cast<double>(*attempt_.iteration - first + in_first_record);
  return attempt_.skipped > 0 && (!attempt_.has_loss || attempt_.skipped >= logged);
}

void MegatronParser::finish(Samples& out) {
  add_memory(out);
  adjustments_.add_facts(out);
  warmup_.record(out);
  if (!attempt_.iteration) return;

  if (attempt_.skipped > 0) {
    out.add(kSkipped, {attempt_.skipped});
    out.warn(fmt::format("the optimizer skipped {} of the iterations, as it does on an overflow",
                         attempt_.skipped));
  }
  if (stops_early()) {
    out.cut_short(
        fmt::format("the log stops at iteration {} of {}", *attempt_.iteration, *attempt_.planned));
  } else if (skipped_every_iteration()) {
    out.fail(FailureKind::diverged, "the optimizer skipped every iteration, so nothing was trained",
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

}  // namespace runbench::mindspeed
