#include "parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/log_time.hpp"
#include "formats/quantity.hpp"

namespace runbench::torchtitan {
namespace {

using scan::contains;

/// Ranks log a step within moments of each other, so further apart they are of different launches.
constexpr double kRankSkewSeconds = 1;

bool is_throughput(std::string_view key) { return key == "tps" || key == "wps"; }

std::string_view metric_of(std::string_view key) {
  if (key == "memory") return "peak_memory";
  return is_throughput(key) ? "throughput" : key;
}

/// Whether the key is that of a column, whose unreadable values must not go unnoticed.
bool is_main_key(std::string_view key) {
  return key == "loss" || key == "memory" || is_throughput(key);
}

/// What a pipeline stage other than the last prints for the loss.
bool is_placeholder(Number loss) { return loss.value < 0 && std::isfinite(loss.value); }

}  // namespace

TitanParser::TitanParser(const Value& settings) : recipe_check_(settings), warmup_(settings) {}

bool TitanParser::detect(std::string_view line) const {
  const bool is_record = contains(line, "step:") && contains(line, "iB(") &&
                         (contains(line, "tps:") || contains(line, "wps:"));
  return is_record || contains(line, "[titan] ") || contains(line, "torchtitan.train") ||
         contains(line, "torchtitan/train.py");
}

void TitanParser::parse(std::string_view line, Samples& out) {
  if (!read_records(line, out)) read_context(line, out);
}

/// Fields are taken by key, since forks add their own. Ranks may glue several records together.
bool TitanParser::read_records(std::string_view line, Samples& out) {
  const std::size_t start = detail::find(line, "step:");
  if (start == std::string_view::npos) return false;
  bool is_validation = false;
  fields_.clear();
  formats::for_each_key(line.substr(start), [&](std::string_view key, std::string_view rest) {
    const std::optional<Number> number = formats::number_in(rest, key == "memory" ? "GiB" : "");
    if (!number && (rest.empty() || !is_main_key(key))) return;
    if (key == "step") {
      add_record(line, is_validation, out);
      fields_.clear();
      const std::string_view before = scan::trimmed({line.data(), key.data()});
      is_validation = before.ends_with("validate") || before.ends_with("validation");
    }
    fields_.push_back({key, rest, number});
  });
  add_record(line, is_validation, out);
  return !fields_.empty();
}

void TitanParser::add_record(std::string_view line, bool is_validation, Samples& out) {
  const auto step = !fields_.empty() && fields_.front().key == "step"
                        ? scan::as_step(fields_.front().number)
                        : std::nullopt;
  if (!step) return;
  const auto loss = std::ranges::find(fields_, "loss", &Field::key);
  if (std::ranges::none_of(fields_, is_throughput, &Field::key)) {
    // A terminal may have wrapped the record before its speed.
    if (!is_validation && loss != fields_.end() &&
        std::ranges::count(fields_, "memory", &Field::key) > 0)
      out.unreadable("throughput");
    return;
  }
  if (is_validation) {
    if (loss != fields_.end() && loss->number && !is_placeholder(*loss->number))
      out.add("validation_loss", *loss->number, {*step, scan::rank(line), Phase::evaluation});
    return;
  }

  const auto time = formats::logged_time({line.data(), fields_.front().key.data()});
  advance(*step, time, out);
  add_fields({*step, scan::rank(line), Phase::training, time}, out);
  if (loss == fields_.end() && attempt_.has_loss) out.unreadable("loss");
  if (attempt_.planned_steps && *step >= *attempt_.planned_steps) {
    attempt_.is_complete = true;
    out.complete();
  }
}

[[gnu::flatten]] void TitanParser::add_fields(Samples::Point at, Samples& out) {
  Samples::Point timed = at;
  if (at.step == attempt_.first_step) timed.phase = Phase::warmup;
  for (const auto& [key, rest, number] : fields_) {
    if (!number) out.unreadable(metric_of(key), formats::first_word(rest));
    if (!number || key == "step" || (key == "loss" && is_placeholder(*number))) continue;
    attempt_.has_loss |= key == "loss";
    const bool is_timed = key != "loss" && key != "memory" && key != "grad_norm";
    out.add(metric_of(key), *number, is_timed ? timed : at);
  }
}

/// A lower step may also be that of a rank whose output lags. Logs may be joined in any order.
bool TitanParser::is_of_another_launch(std::int64_t step, std::optional<double> time) const {
  if (!attempt_.step || step >= *attempt_.step) return false;
  if (!time) return step == 1;
  if (*time > attempt_.latest_time + kRankSkewSeconds) return true;
  if (!attempt_.opening_time) return false;
  const double later = *time - *attempt_.opening_time;
  return ((step == 1 || step >= attempt_.opening_step) && later < -kRankSkewSeconds) ||
         (step <= attempt_.opening_step && later > kRankSkewSeconds);
}

void TitanParser::advance(std::int64_t step, std::optional<double> time, Samples& out) {
  if (is_of_another_launch(step, time)) {
    const std::string recipe = attempt_.recipe;
    restart(out);
    attempt_.recipe = recipe;
    attempt_.first_step = step;
  }
  attempt_.latest_time = std::max(attempt_.latest_time, time.value_or(0));
  if (attempt_.step && step <= *attempt_.step) return;
  if (!attempt_.step) {
    recipe_check_.check(attempt_.recipe, out);  // By now it has been set up, or never will be.
    attempt_.opening_step = step;
    attempt_.opening_time = time;
  }
  attempt_.step = step;
}

void TitanParser::read_context(std::string_view line, Samples& out) {
  if (contains(line, "Starting job: ") || contains(line, "torchtitan version: ") ||
      contains(line, "+ torchrun ")) {
    note_start(out);
  } else if (contains(line, "ChildFailedError") || contains(line, "Process group destroyed")) {
    attempt_.has_ended = true;
  } else if (scan::trimmed(line).ends_with("Training completed")) {
    attempt_.is_complete = true;
    out.complete();
  } else if (const auto recipe = linear_recipe_in(line)) {
    attempt_.recipe = *recipe;
  } else if (const auto of_experts = expert_recipe_in(line)) {
    if (attempt_.recipe == kUnquantised) attempt_.recipe = *of_experts;
  } else if (const auto why = scan::after(line, " - Failed to swap to Float8Linear")) {
    out.fail(FailureKind::usage, fmt::format("Failed to swap to Float8Linear{}", *why),
             "float8 needs torchao and an SM89 GPU or later");
  } else if (contains(line, "CUDA memory allocation retries")) {
    out.warn("CUDA had to retry allocations: memory is nearly full, which slows training");
  } else if (contains(line, "Peak flops undefined for")) {
    out.warn("torchtitan does not know this GPU's peak FLOPS, so mfu is meaningless");
  } else if (contains(line, "Ran out of data")) {
    out.cut_short("the data ran out before the last step");
  } else if (contains(line, "Train")) {
    if (const auto first = scan::as_step(scan::field(line, "Training starts at step")))
      attempt_.first_step = *first;
    if (const auto total = scan::as_step(scan::field(line, "total steps")))
      attempt_.planned_steps = total;
  }
}

/// Every rank announces a launch, so only some announcements begin a new one.
void TitanParser::note_start(Samples& out) {
  if (!attempt_.has_started || attempt_.has_ended || attempt_.step) restart(out);
  attempt_.has_started = true;
}

void TitanParser::restart(Samples& out) {
  attempt_ = {};
  out.begin_attempt();
}

void TitanParser::finish(Samples& out) {
  warmup_.record(out);
  if (attempt_.step && !attempt_.has_loss) {
    out.warn(
        "the ranks in this log print only a placeholder loss; set LOG_RANK to one of the last "
        "pipeline stage");
  }
  if (attempt_.planned_steps && !attempt_.is_complete) {
    out.cut_short(fmt::format("the log stops at step {} of {}", attempt_.step.value_or(0),
                              *attempt_.planned_steps));
  }
}

}  // namespace runbench::torchtitan
