#include "logs/skipped_batches.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

namespace runbench::logs {
namespace {

/// A bar is drawn ten times a second, so its count lags behind that of a fast loop.
constexpr std::int64_t kBatchesBetweenDrawings = 5;

bool reports_a_skip(std::string_view line) {
  static const RE2 skip(R"((?i)\bskipping\b|\bskip(?:ped)? (?:this )?(?:batch|step)\b)",
                        RE2::Latin1);
  static const RE2 reason(
      R"((?i)\b(?:nan|inf|non-?finite)\b.*(?:loss|grad)|(?:loss|grad).*\b(?:nan|inf|not finite)\b)"
      R"(|\boom\b|out of memory)",
      RE2::Latin1);
  static const RE2 evaluation(R"((?i)\b(?:val|valid|validation|eval\w*|test\w*)\b)", RE2::Latin1);
  return RE2::PartialMatch(line, skip) && RE2::PartialMatch(line, reason) &&
         !RE2::PartialMatch(line, evaluation);
}

std::optional<std::int64_t> batch_named_in(std::string_view line) {
  static const RE2 counter(R"((?i)\b(?:step|iter|iteration|batch)[ :=#\[]*(\d{1,15}))",
                           RE2::Latin1);
  std::int64_t batch = 0;
  return RE2::PartialMatch(line, counter, &batch) ? std::optional(batch) : std::nullopt;
}

}  // namespace

std::vector<std::string> SkippedBatches::keywords() {
  return {"skipping",      "skip batch",    "skip step",   "skip this",
          "skipped batch", "skipped step ", "skipped this"};
}

void SkippedBatches::Series::add(bool is_in_a_row, std::int64_t line, std::int64_t step) {
  if (length == 0 || !is_in_a_row) *this = {0, std::max(longest_earlier, length), line, step};
  ++length;
}

/// Skips are in a row if their numbers are, where 0 or 1 may begin an epoch. Without numbers, no
/// step may come between them, or a bar must advance about as often as they come.
void SkippedBatches::add(std::string_view line, std::int64_t number, std::int64_t step) {
  if (!reports_a_skip(line)) return;
  const std::optional<std::int64_t> batch = batch_named_in(line);
  if (batch && batch == batch_) return;  // Another rank reports the same skip.
  series_.add(batch && batch_ ? *batch == *batch_ + 1 || *batch <= 1 : step == last_step_, number,
              step);
  const std::int64_t advance = step - series_in_bar_.first_step;
  series_in_bar_.add(advance <= series_in_bar_.length * 11 / 10 + kBatchesBetweenDrawings, number,
                     step);
  last_step_ = step;
  batch_ = batch;
}

/// An epoch's summary or a bar's last drawing may follow the last skip.
std::optional<Failure> SkippedBatches::failure(std::int64_t step, bool steps_are_a_bar) const {
  const Series& last = steps_are_a_bar && !batch_ ? series_in_bar_ : series_;
  const std::int64_t tenth_of_run = std::max(step, batch_.value_or(0)) / 10;
  const std::int64_t least =
      std::max(std::clamp<std::int64_t>(tenth_of_run, 10, 100), 2 * last.longest_earlier + 1);
  const std::int64_t most_later_steps = batch_ || steps_are_a_bar ? last.length / 10 : 0;
  if (last.length < least || step - last_step_ > most_later_steps) return std::nullopt;
  return Failure{.kind = FailureKind::diverged,
                 .message = fmt::format("the job skipped its last {} batches", last.length),
                 .hint =
                     "try a lower learning rate for a loss that is not finite, or a smaller "
                     "batch for a lack of memory",
                 .line = last.first_line};
}

}  // namespace runbench::logs
