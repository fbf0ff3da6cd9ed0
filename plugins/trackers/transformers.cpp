#include "transformers.hpp"

#include <utility>

namespace runbench::trackers::transformers {
namespace {

/// The Trainer puts `train/` before each name for TensorBoard and W&B, and nothing otherwise.
const Points* find(const std::string& name, const Recording& recording) {
  for (const std::string& tag : {"train/" + name, name}) {
    if (const auto found = recording.scalars.find(tag); found != recording.scalars.end())
      return &found->second;
  }
  return nullptr;
}

/// After a resumption, the closing record divides the losses of the last launch by the steps of the
/// whole run. Its `train_loss` is then lower than the logged losses allow.
bool was_resumed(const Recording& recording) {
  constexpr double kRounding = 0.02;
  const Points* losses = find("loss", recording);
  const Points* mean = find("train_loss", recording);
  if (losses == nullptr || mean == nullptr) return false;
  double sum = 0;
  std::int64_t previous = 0;
  for (const Point& point : *losses)
    sum += point.value * static_cast<double>(point.step - std::exchange(previous, point.step));
  const double closing_sum = mean->back().value * static_cast<double>(mean->back().step);
  return closing_sum >= 0 && closing_sum < sum * (1 - kRounding);
}

}  // namespace

void correct_meaning(std::string_view tag, const Recording& recording, scan::Meaning& meaning) {
  if (tag.starts_with("train/")) tag.remove_prefix(tag.find('/') + 1);
  if (!tag.starts_with("train_") || find("train_runtime", recording) == nullptr) return;
  if (tag == "train_loss") meaning.rank = 3;  // It is the mean of the whole run.
  // A resumed job divides the work of the whole run by the time of its last launch.
  if (tag.ends_with("_per_second") && was_resumed(recording)) meaning = {};
}

void correct_rates(Recording& recording) {
  constexpr double kRateRounding = 0.0005;
  const Points* runtime = find("train_runtime", recording);
  const Points* rates = find("train_steps_per_second", recording);
  if (runtime == nullptr || rates == nullptr || runtime->size() > 1) return;
  const double printed = rates->back().value;
  const double exact = static_cast<double>(runtime->back().step) / runtime->back().value;
  if (!(exact > 0 && exact < 0.99 * (printed - kRateRounding))) return;
  for (auto& [tag, points] : recording.scalars) {
    if (tag.ends_with("train_samples_per_second") || tag.ends_with("train_steps_per_second"))
      points.back().value *= exact / printed;
  }
}

void check_ending(Recording& recording) {
  const Points* runtime = find("train_runtime", recording);
  const Points* losses = find("loss", recording);
  recording.is_finished |=
      runtime != nullptr && (losses == nullptr || runtime->back().step >= losses->back().step);
  if (recording.is_from_transformers && !recording.missing_end)
    recording.missing_end = "the Trainer logged no closing record, so it had not finished";
}

std::optional<std::int64_t> steps_taken(const Recording& recording) {
  const Points* runtime = find("train_runtime", recording);
  return runtime != nullptr ? std::optional(runtime->back().step) : std::nullopt;
}

}  // namespace runbench::trackers::transformers
