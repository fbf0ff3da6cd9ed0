#include "measure/training_check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "formats/credentials.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "measure/metrics.hpp"
#include "runbench/plugin/parsing/units.hpp"

namespace runbench::measure {
namespace {

constexpr const char* kHiddenNanHint =
    "the trainer may be hiding a NaN loss, or every label may be masked; check the labels, and try "
    "a lower learning rate or a higher precision. A policy's loss may be 0 if a metric named "
    "'reward' is read too";

constexpr const char* kZeroNormHint =
    "check that the loss depends on parameters that require a gradient. If the trainer prints 0 "
    "because it does not clip gradients, turn clipping on, or train until the loss falls";

/// Trainers round the loss to about four decimals, so a loss below this may be printed as 0.
constexpr double kLossNearZero = 1e-3;

bool mentions(std::string_view name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return scan::contains(name, word); });
}

bool is_evaluation_metric(std::string_view name) {
  return std::ranges::any_of(formats::words_of_name(name), [](const std::string& word) {
    return word.starts_with("val") ? !word.starts_with("value")
                                   : word.starts_with("eval") || word.starts_with("test");
  });
}

Failure failure_at(const TrainingCheck::Place& at, FailureKind kind, std::string message,
                   std::string hint) {
  return {kind, std::move(message), std::move(hint), std::string(at.file), at.line};
}

}  // namespace

bool is_gradient_norm(std::string_view metric) {
  const std::string lower = formats::lower_case(metric);
  return lower.ends_with("grad_norm") || lower.ends_with("gradient_norm") || lower == "gnorm";
}

void TrainingCheck::LossHistory::add(double value, const Place& at) {
  Signs& signs = value == 0 ? zero_signs : value_signs;
  (std::signbit(value) ? signs.has_negative : signs.has_positive) = true;
  if (at.step < 0 && latest_step >= 0) {
    closing = value;
    closing_place = at;
    return;
  }
  steps_without.end();
  // Several ranks may log a step, and those of an early pipeline stage may print 0 for it.
  const bool is_new_step = std::exchange(latest_step, at.step) != at.step || at.step < 0;
  steps += is_new_step ? 1 : 0;
  if (is_new_step) movement.add(value);
  if (value == 0) {
    if (is_new_step) zeros.extend(at);
    return;
  }
  const double size = std::abs(value);
  if (peak == 0) recent.fill(size);
  recent = {recent[1], zeros.length > 0 && is_new_step ? 0 : recent[2], size};
  peak = std::max(peak, size);
  if (!is_new_step && zeros.length > 0) --zeros.length;
  zeros.end();
}

/// Returns whether the loss had come so close to 0 that rounding explains the zeros which follow.
bool TrainingCheck::LossHistory::had_decayed() const {
  std::array sorted = recent;
  std::ranges::sort(sorted);
  const double level = std::min(recent.back(), sorted[1]);
  const bool is_far_below_peak = level <= 10 * kLossNearZero && level <= peak / 10;
  const bool is_falling_fast = level <= 100 * kLossNearZero && level <= recent.front() / 2;
  return level <= kLossNearZero || is_far_below_peak || is_falling_fast;
}

inline TrainingCheck::Track& TrainingCheck::track(std::uint32_t metric, std::string_view name) {
  const bool is_known = metric < tracks_.size() && tracks_[metric].role != Role::unseen;
  return is_known ? tracks_[metric] : add_track(metric, name);
}

TrainingCheck::Track& TrainingCheck::add_track(std::uint32_t metric, std::string_view name) {
  if (metric >= tracks_.size()) tracks_.resize(metric + 1);
  Track& found = tracks_[metric];
  constexpr std::size_t kMostLosses = 32;  // Each step visits them all.
  const std::string lower = formats::lower_case(name);
  has_rewards_ |= mentions(lower, {"reward", "advantage", "pg_", "policy"});
  has_preferences_ |= mentions(lower, {"chosen", "rejected"});
  found.role = Role::other;
  if (is_gradient_norm(name)) {
    found.role = Role::grad_norm;
  } else if (lower.ends_with("loss_scale") || lower.ends_with("grad_scale")) {
    found.role = Role::loss_scale;
  } else if (lower == "reward") {
    found.role = Role::reward;
  } else if (lower.ends_with(kLoss) && !is_evaluation_metric(lower) &&
             (name == kLoss || losses_.size() < kMostLosses)) {
    found.role = Role::loss;
    losses_[metric].first = name;
  }
  return found;
}

void TrainingCheck::add(std::uint32_t metric, std::string_view name, double value,
                        const Place& at) {
  Track& seen = track(metric, name);
  ++seen.readable;
  latest_ = at;
  if (seen.role == Role::grad_norm) add_grad_norm(value, at);
  if (seen.role == Role::reward) reward_.add(value);
  if (seen.role == Role::loss_scale) has_loss_scale_ |= value > 1;
  if (seen.role != Role::loss) return;
  if (std::isnormal(value)) step_of_sound_loss_ = std::max(step_of_sound_loss_, at.step);
  LossHistory& loss = losses_[metric].second;
  loss.add(value, at);
  if (at.step < 0) return;
  loss.metrics_before = tracks_.size();
  if (const auto gaps = gaps_.find(metric); gaps != gaps_.end()) gaps->second.streak.end();
}

void TrainingCheck::add_grad_norm(double value, const Place& at) {
  if (!std::isfinite(value)) return bad_norms_.extend(at);
  ++finite_norms_;
  norm_.add(std::abs(value));
  bad_norms_.end();
  if (value == 0) return zero_norms_.extend(at);
  zero_norms_.end();
}

void TrainingCheck::add_evaluation(double loss, const Place& at) {
  if (std::isnormal(loss) && at.step >= sound_evaluation_.step) sound_evaluation_ = at;
  evaluations_.add(loss);
}

/// A metric that first appears after the last loss belongs to a later stage, such as a test.
void TrainingCheck::count_step(std::uint32_t metric) {
  ++steps_;
  for (auto& [index, named] : losses_) {
    LossHistory& loss = named.second;
    if (index != metric && metric < loss.metrics_before) loss.steps_without.extend(latest_);
  }
}

void TrainingCheck::add_unreadable(std::uint32_t metric, std::string_view name,
                                   std::string_view text, const Place& at) {
  const Track& seen = track(metric, name);
  Gaps& gaps = gaps_[metric];
  const bool follows_a_value = std::exchange(gaps.readable_before, seen.readable) < seen.readable;
  if (follows_a_value) gaps.streak.end();
  gaps.streak.extend(at);
  if (gaps.count++ == 0) gaps.name = name;
  const bool is_first_garbled = !scan::is_placeholder(text) && gaps.garbled++ == 0;
  if (is_first_garbled || gaps.example.empty())
    gaps.example = formats::shortened(formats::valid_utf8(text), 40);
}

/// The loss of policy-gradient training, as in GRPO, has a mean of 0 and takes either sign.
/// Preference training, as in DPO, also logs rewards, but its loss is an ordinary one.
bool TrainingCheck::is_policy_loss(const LossHistory& loss) const {
  return (has_rewards_ && !has_preferences_) || loss.value_signs.are_mixed();
}

/// Returns whether a healthy run could have printed the zeros with which this loss ends.
bool TrainingCheck::is_zero_explained(const LossHistory& loss) const {
  if (is_policy_loss(loss)) {
    // A policy has no gradient if all its samples get one reward, which may also be the highest.
    // Where rewards are rare, such plateaus come and go, so the last must be far longer than
    // others.
    const std::int64_t longest_plateau = 5 * (zero_norms_.longest_earlier + 1);
    return zero_norms_.length < longest_plateau || !reward_.has_fallen_below(0.5);
  }
  if (loss.peak == 0) {
    const double closing = std::abs(loss.closing.value_or(0));
    return loss.zero_signs.are_mixed() || (closing > 0 && closing < kLossNearZero);
  }
  const bool has_converged = bad_norms_.length == 0 && norm_.latest > 0 && norm_.latest <= 0.01 &&
                             norm_.has_fallen_below(0.01);
  return loss.had_decayed() || has_converged;
}

std::optional<Failure> TrainingCheck::zero_loss_failure(const std::string& name,
                                                        const LossHistory& loss) const {
  const bool ends_at_zero = loss.zeros.persists(1) || (loss.steps > 0 && loss.closing == 0);
  if (!ends_at_zero || is_zero_explained(loss)) return std::nullopt;
  return failure_at(
      loss.zeros.length > 0 ? loss.zeros.start : loss.closing_place, FailureKind::diverged,
      loss.peak == 0
          ? fmt::format("the {} is 0 throughout, so nothing was trained", name)
          : fmt::format("the {} jumps from {} to 0 and stays there", name, loss.recent.back()),
      kHiddenNanHint);
}

bool TrainingCheck::has_falling_loss() const {
  return evaluations_.falls_every_time() || std::ranges::any_of(losses_, [](const auto& loss) {
           const Movement& movement = loss.second.second.movement;
           return movement.clearly_falls() || movement.falls_every_time() ||
                  movement.starts_far_higher();
         });
}

/// Some trainers print a gradient norm of 0 when they do not clip. Their losses then show that they
/// train, unless the loss is a policy loss, which has no trend.
std::optional<Failure> TrainingCheck::flat_loss_failure(const LossHistory& loss) const {
  constexpr double kFewestEqualEvaluations = 3;
  const bool should_move = loss.peak == 0 || !is_policy_loss(loss);
  if (!lacks_gradient() || loss.steps == 0 || !should_move || has_falling_loss())
    return std::nullopt;
  const bool repeats_evaluation =
      evaluations_.count >= kFewestEqualEvaluations && evaluations_.squares == 0;
  if (!repeats_evaluation && !loss.movement.is_flat()) return std::nullopt;
  return failure_at(zero_norms_.start, FailureKind::diverged, kNoSignOfTraining, kZeroNormHint);
}

std::optional<Failure> TrainingCheck::vanished_loss_failure(std::uint32_t metric) const {
  const auto& [name, loss] = losses_.at(metric);
  constexpr const char* kHint =
      "many trainers print null or nothing for a NaN loss; try a lower learning rate or a higher "
      "precision";
  if (const auto found = gaps_.find(metric); found != gaps_.end()) {
    const Gaps& gaps = found->second;
    if (gaps.streak.persists(2)) {
      return failure_at(gaps.streak.start,
                        gaps.garbled > 0 ? FailureKind::no_metrics : FailureKind::diverged,
                        fmt::format("the {} has no readable value in the last {} records", name,
                                    gaps.streak.length),
                        kHint);
    }
  }
  // The loss may be logged less often than other metrics, and a summary may follow the last step.
  const Streak& without = loss.steps_without;
  const std::int64_t least =
      std::max(std::clamp<std::int64_t>(steps_ / 10, 3, 100), 2 * without.longest_earlier + 1);
  if (loss.steps < 2 || without.length < least) return std::nullopt;
  return failure_at(without.start, FailureKind::diverged,
                    fmt::format("the {} is missing from the last {} steps", name, without.length),
                    kHint);
}

/// One part of a loss may be 0 in a healthy run. So the metric `loss` decides, and without it the
/// run fails only if every loss does.
std::optional<Failure> TrainingCheck::loss_failure() const {
  std::optional<Failure> first;
  bool has_healthy_loss = false;
  for (const auto& [metric, named] : losses_) {
    std::optional<Failure> failure = vanished_loss_failure(metric);
    if (!failure) failure = zero_loss_failure(named.first, named.second);
    if (!failure) failure = flat_loss_failure(named.second);
    if (named.first == kLoss) return failure;
    has_healthy_loss |= !failure;
    if (!first) first = std::move(failure);
  }
  return has_healthy_loss ? std::nullopt : first;
}

/// Loss scaling in fp16 skips a step whose gradient overflows, which is healthy now and then.
std::optional<Failure> TrainingCheck::gradient_failure() const {
  constexpr std::int64_t kTooManySkips = 5;
  const bool is_long = finite_norms_ == 0 || bad_norms_.steps >= kTooManySkips;
  if (!bad_norms_.persists(is_long ? 1 : kTooManySkips)) return std::nullopt;
  return failure_at(bad_norms_.start, FailureKind::diverged,
                    finite_norms_ == 0
                        ? "the gradient norm is never finite, so no step was applied"
                        : fmt::format("the gradient norm is not finite in the last {} records",
                                      bad_norms_.length),
                    "try bf16, a lower loss scale or a lower learning rate");
}

/// A log may print `null` for a metric between the steps that measure it. Such placeholders count
/// against the metric only if they leave a third of the log without a value.
std::optional<Failure> TrainingCheck::unreadable_failure(std::uint32_t metric,
                                                         const Gaps& gaps) const {
  const std::int64_t readable = tracks_[metric].readable;
  const std::int64_t total = readable + gaps.count;
  const std::int64_t longest = std::max(gaps.streak.length, gaps.streak.longest_earlier);
  const bool has_long_gap = 3 * longest > total && !is_evaluation_metric(gaps.name);
  // Without any value there is no figure, and `required` says whether that fails the run.
  if (readable == 0 || (has_long_gap ? gaps.count : gaps.garbled) <= readable) return std::nullopt;
  return failure_at(
      gaps.streak.start, FailureKind::no_metrics,
      fmt::format("only {} of the {} values of '{}' could be read{}", readable, total, gaps.name,
                  gaps.example.empty() ? "" : fmt::format("; one is '{}'", gaps.example)),
      "have the job print plain numbers, or change the pattern so that it finds only those");
}

std::optional<Failure> TrainingCheck::failure() const {
  if (auto failure = loss_failure()) return failure;
  if (auto failure = gradient_failure()) return failure;
  for (const auto& [metric, gaps] : gaps_) {
    if (auto failure = unreadable_failure(metric, gaps)) return failure;
  }
  return std::nullopt;
}

/// A gradient that is not finite ruins the model, unless a loss scaler skips its step. A recovery
/// from an earlier one shows such a scaler, and a later loss shows that the model is intact.
std::optional<Failure> TrainingCheck::doubt_about_last_norm() const {
  if (bad_norms_.length == 0 || bad_norms_.longest_earlier > 0 || has_loss_scale_)
    return std::nullopt;
  const Place& start = bad_norms_.start;
  const bool has_later_evaluation =
      sound_evaluation_.step >= 0 && std::pair(sound_evaluation_.step, sound_evaluation_.line) >=
                                         std::pair(start.step, start.line);
  if (step_of_sound_loss_ > start.step || has_later_evaluation) return std::nullopt;
  return failure_at(start, FailureKind::diverged,
                    "the last gradient norm is not finite, and nothing shows that a loss scaler "
                    "skipped that step, so the model may hold NaN",
                    "try a lower learning rate or a higher precision. If fp16 only skipped the "
                    "step, log the loss scale, or evaluate after the last step");
}

std::optional<Failure> TrainingCheck::doubt_about_zero_norms() const {
  if (!lacks_gradient() || has_falling_loss()) return std::nullopt;
  return failure_at(
      zero_norms_.start, FailureKind::diverged,
      "the gradient norm is always 0 and the loss does not clearly fall, so the log shows no "
      "training",
      kZeroNormHint);
}

std::map<std::string, std::string> TrainingCheck::states() const {
  std::map<std::string, std::string> facts;
  for (const auto& [metric, named] : losses_) {
    const auto& [name, loss] = named;
    if (loss.steps == 0) continue;
    if (loss.peak <= kLossNearZero) facts[kLossStateFact + name] = kAlwaysNearZero;
  }
  return facts;
}

std::vector<std::string> TrainingCheck::warnings() const {
  std::vector<std::string> warnings;
  for (const auto& [metric, gaps] : gaps_) {
    if (gaps.example.empty()) continue;
    warnings.push_back(
        fmt::format("values of '{}' that are not plain numbers were skipped, the first being '{}'",
                    gaps.name, gaps.example));
  }
  return warnings;
}

}  // namespace runbench::measure
