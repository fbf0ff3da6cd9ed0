#include "measure/step_cap.hpp"

#include <algorithm>
#include <utility>

#include "runbench/plugin/log_parser.hpp"
#include "runbench/plugin/parsing/progress_bar.hpp"

namespace runbench::measure {

void StepCap::take(std::span<const runbench_sample> samples, std::span<const double> times) {
  for (std::size_t i = 0; i < samples.size(); ++i) {
    if (keeps(samples[i])) {
      collector_.take(samples.subspan(i, 1), times.empty() ? times : times.subspan(i, 1));
    } else if (failure_ && failure_->line == static_cast<std::int64_t>(samples[i].line)) {
      failure_.reset();
    }
  }
}

bool StepCap::keeps(const runbench_sample& sample) {
  if (sample.step < 0) return !is_passed_ || has_ended_;
  const bool is_training = static_cast<Phase>(sample.phase) != Phase::evaluation;
  if (last_step_ && sample.step > *last_step_) {
    is_passed_ |= is_training;
    return false;
  }
  if (is_training) note_step(sample.step);
  kept_line_ = static_cast<std::int64_t>(sample.line);
  pass_on_failure();
  return true;
}

void StepCap::note_step(std::int64_t step) {
  if (step <= highest_) return;
  if (second_ < 0) (first_ < 0 ? first_ : second_) = step;
  highest_ = step;
}

void StepCap::take(const detail::Event& event) {
  using Kind = detail::Event::Kind;
  const bool is_after_cap = is_reached() && (is_passed_ || event.line > kept_line_);
  switch (event.kind) {
    case Kind::failure:
      if (is_after_cap || failure_) return;
      failure_ = event;
      if (!last_step_ || has_ended_) pass_on_failure();
      return;
    case Kind::attempt:
    case Kind::count_back:
      is_passed_ |= is_reached();
      if (is_passed_) return;
      pass_on_failure();
      if (event.kind == Kind::attempt) first_ = second_ = highest_ = -1;
      break;
    case Kind::discard:
      failure_.reset();
      first_ = second_ = highest_ = -1;
      break;
    case Kind::unreadable:
      if (is_after_cap) return;
      break;
    default: break;
  }
  collector_.take(event);
}

void StepCap::pass_on_failure() {
  if (failure_) collector_.take(*std::exchange(failure_, std::nullopt));
}

void StepCap::end_input() {
  pass_on_failure();
  has_ended_ = true;
}

/// The training bar has no label, and is the one that is running when the first step is logged.
void StepCap::follow_bar(std::string_view line) {
  const std::optional<scan::ProgressBar> bar = scan::progress_bar_in(line);
  if (!bar || bar->label.substr(0, bar->label.find('%')).find_first_not_of(" 0123456789") !=
                  std::string_view::npos)
    return;
  if (highest_ < 0 && (bar->total != bar_total_ || bar->is_finished())) {
    bar_total_ = bar->is_finished() ? 0 : bar->total;
    steps_by_count_.clear();
  }
  if (bar_total_ > 0 && bar->total == bar_total_)
    steps_by_count_[static_cast<std::int64_t>(bar->count)] = std::max<std::int64_t>(highest_, 0);
}

std::optional<CapPoint> StepCap::find(std::int64_t max_steps) const {
  // Steps that go 1, 2, 3 may only number the records, as a transformers Trainer's do.
  const bool may_count_records = first_ == 1 && second_ <= 2 && !steps_by_count_.empty();
  if (const std::int64_t count = may_count_records ? steps_by_count_.rbegin()->first : 0;
      count > max_steps && count > highest_) {
    const auto after = steps_by_count_.upper_bound(max_steps);
    const std::int64_t logged = after == steps_by_count_.begin() ? 0 : std::prev(after)->second;
    return CapPoint{std::min(logged, max_steps), true};
  }
  // A first step beyond the cap is that of a resumed job, or of one that logs rarely.
  std::int64_t last = max_steps;
  if (first_ > max_steps) {
    if (second_ < 0) return std::nullopt;
    last += std::max<std::int64_t>(0, first_ - (second_ - first_));
  }
  return highest_ >= last ? std::optional(CapPoint{last, highest_ > last}) : std::nullopt;
}

}  // namespace runbench::measure
