#include "resumption.hpp"

#include <cmath>

#include "formats/progress_bar.hpp"
#include "formats/quantity.hpp"

namespace runbench::fms {
namespace {

double value_of(const Record& record, std::string_view name) {
  return record[name].value_or(Number()).value;
}

/// The steps of the whole run, within the rounding of the closing record.
double total_steps(const Record& closing) {
  return value_of(closing, "train_steps_per_second") * value_of(closing, "train_runtime");
}

}  // namespace

void Resumption::read_line(std::string_view line) {
  if (scan::contains(line, "ing training from ")) {
    const std::optional<Number> step = scan::field(line, "global step");
    if (step && step->value > 0) announced_step_ = step->value;
  }
  constexpr std::size_t kMostBars = 100;
  const auto bar = scan::contains(line, "%|") ? formats::progress_bar_in(line) : std::nullopt;
  if (!bar) return;
  if (bar->count == 0) {
    // The bar of an evaluation may have the same total, but it starts while training's is open.
    if (steps_.count == 0) bars_.erase(bar->total);
  } else if (!bars_.contains(bar->total) && bars_.size() < kMostBars) {
    const std::optional<Number> rate = formats::number_in(bar->rate, "it/s");
    bars_[bar->total] = {bar->count, rate && rate->value > 0 ? bar->count / rate->value : 0};
  }
}

void Resumption::add_step(double epoch, double loss) {
  if (steps_.count++ == 0) steps_.first_epoch = epoch;
  if (!steps_.epoch_interval && epoch > steps_.first_epoch)
    steps_.epoch_interval = epoch - steps_.first_epoch;
  steps_.last_epoch = epoch;
  steps_.loss_sum += loss;
}

const Resumption::FirstAdvance* Resumption::training_bar(const Record& closing) const {
  constexpr double kRounding = 0.02;
  const double total = total_steps(closing);
  const auto found = bars_.lower_bound(total * (1 - kRounding));
  return found != bars_.end() && found->first <= total * (1 + kRounding) ? &found->second : nullptr;
}

/// The bar of a resumed run jumps to the checkpoint's step when the first step ends. The bar of a
/// fast run jumps too, but within the 0.1 s that tqdm leaves between two drawings.
std::optional<double> Resumption::resumed_step(const Record& closing) const {
  if (announced_step_) return announced_step_;
  constexpr double kLongestWaitForADrawing = 0.3;
  const FirstAdvance* first = training_bar(closing);
  if (first == nullptr || first->count < 3 || first->seconds < kLongestWaitForADrawing)
    return std::nullopt;
  const double later_seconds = value_of(closing, "train_runtime") - first->seconds;
  const double later_rate = (total_steps(closing) - first->count) / later_seconds;
  const bool has_jumped = later_seconds > 0 && first->count / first->seconds > 2 * later_rate;
  return has_jumped ? std::optional(first->count - 1) : std::nullopt;
}

/// Records come at a steady interval from the start. A log whose start was cut off also lacks the
/// first ones, but its closing loss is not below what its records add up to.
bool Resumption::records_start_late(const Record& closing) const {
  constexpr double kEpochRounding = 0.01;
  constexpr double kLossRounding = 0.02;
  if (!steps_.epoch_interval || steps_.first_epoch <= 1.5 * *steps_.epoch_interval + kEpochRounding)
    return false;
  const double logged_share =
      steps_.last_epoch / std::max(value_of(closing, "epoch"), steps_.last_epoch);
  return value_of(closing, "train_loss") < *mean_loss(closing) * logged_share * (1 - kLossRounding);
}

bool Resumption::has_resumed(const Record& closing) const {
  return resumed_step(closing) || records_start_late(closing);
}

bool Resumption::may_have_trained(const Record& closing) const {
  if (steps_.count > 0 || value_of(closing, "train_loss") != 0 || training_bar(closing) != nullptr)
    return true;
  constexpr double kImpossibleStepRate = 1000;
  return !announced_step_ && value_of(closing, "train_runtime") >= 1 &&
         value_of(closing, "train_steps_per_second") < kImpossibleStepRate;
}

std::optional<double> Resumption::mean_loss(const Record& closing) const {
  if (steps_.count > 0) return steps_.loss_sum / static_cast<double>(steps_.count);
  const double total = std::round(total_steps(closing));
  const double taken = total - resumed_step(closing).value_or(0);
  return taken > 0 ? std::optional(value_of(closing, "train_loss") * total / taken) : std::nullopt;
}

}  // namespace runbench::fms
