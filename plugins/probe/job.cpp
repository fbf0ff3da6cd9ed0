#include "job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "runbench/plugin/error.hpp"
#include "runbench/plugin/parsing/json.hpp"

namespace runbench::probe {
namespace {

/// This counts the steps of all ranks together. Each takes 40 bytes.
constexpr std::size_t kMostSteps = 20'000'000;
/// Beyond this number of ranks, only the figures of the whole job are reported.
constexpr std::size_t kMostDetailedRanks = 256;
constexpr double kBytesPerGib = 1024.0 * 1024 * 1024;

Samples::Point step_at(std::size_t index) { return {static_cast<std::int64_t>(index) + 1}; }

std::string divergence_in(const scan::Record& record) {
  const std::int64_t step = scan::as_step(record["after_step"]).value_or(0);
  if (record.text("diverged") == "loss_scale")
    return fmt::format("the gradients are not finite, so the steps up to {} were skipped", step);
  return fmt::format("the model's parameters hold NaN after step {}", step);
}

}  // namespace

bool is_header(std::string_view line) { return line.starts_with(R"({"runbench_probe": )"); }

void Job::add(std::string_view line) {
  if (refusal_ || (current_ == nullptr && !is_header(line))) return;
  if (!scan::read_json(line, record_)) return;  // A gap in the step numbers shows what was lost.
  try {
    add_record(line);
  } catch (const Error& error) {
    refuse(error.what());
  }
}

void Job::refuse(std::string reason) {
  if (!refusal_) refusal_ = std::move(reason);
}

void Job::add_record(std::string_view line) {
  if (is_header(line)) {
    begin_process();
  } else if (const auto step = scan::as_step(record_["step"])) {
    add_step(*step);
  } else if (const auto earlier = scan::as_step(record_["loss_of_step"])) {
    add_loss(*earlier);
  } else if (const auto finished = scan::as_step(record_["time_of_step"])) {
    add_device_time(*finished);
  } else if (record_.has("diverged")) {
    if (!divergence_) divergence_ = divergence_in(record_);
  } else if (record_.has("had_gradient")) {
    has_gradient_ |= record_.text("had_gradient") == "true";
    processes_without_gradient_ += record_.text("had_gradient") == "false" ? 1 : 0;
  } else if (record_.has("no_update")) {
    ++processes_without_update_;
    no_update_ = record_.text("no_update") == "no_step"
                     ? "the script computed gradients but never called its optimizer's step()"
                     : "no parameter of the optimizer ever had a gradient";
  } else if (record_.has("max_steps")) {
    max_steps_ = scan::as_step(record_["max_steps"]);
  } else if (record_.has("end") || record_.has("no_optimizer")) {
    processes_.back().has_ended = true;
    lacks_optimizer_ |= record_.has("no_optimizer");
  } else {
    peak_bytes_ = std::fmax(peak_bytes_, amount("peak_bytes"));
    counted_steps_ = std::fmax(counted_steps_, amount("counted_steps"));
    final_evaluation_ = std::fmax(final_evaluation_, amount("final_evaluation"));
  }
}

void Job::begin_process() {
  if (scan::as_step(record_["runbench_probe"]) != 1)
    throw Error("a newer runbench wrote the probe's records");
  const std::optional<std::int64_t> rank = scan::as_step(record_["rank"]);
  if (!rank) throw Error("the probe's records are damaged: a header has no rank");
  current_ = &ranks_[*rank];
  earlier_steps_ = current_->size();
  processes_.push_back({*rank, record_.text("worker") == "true"});
  torch_version_ = record_.text("torch");
}

/// Returns NaN if the record lacks the key.
double Job::amount(std::string_view key) const {
  if (!record_.has(key)) return NAN;
  const double value = record_[key].value_or(Number{-1}).value;
  if (value >= 0 && value < 1e15) return value;
  throw Error(fmt::format("the probe's records are damaged: '{}' is not a valid amount", key));
}

void Job::add_step(std::int64_t number) {
  const std::size_t expected = current_->size() - earlier_steps_ + 1;
  if (std::cmp_not_equal(number, expected)) {
    throw Error(fmt::format("the probe's records are damaged: step {} comes in place of step {}",
                            number, expected));
  }
  if (++total_steps_ > kMostSteps) {
    throw Error(fmt::format("the probe's records are over the limit of {} steps for all ranks",
                            kMostSteps));
  }
  const double time = amount("time");
  current_->push_back(
      {.time = time > 0 ? time : NAN,
       .wait = amount("wait"),
       .samples = amount("samples"),
       .pause_signs = static_cast<std::uint8_t>(scan::as_step(record_["pause"]).value_or(0))});
}

/// Returns a step that the current process has already recorded.
Job::Step& Job::recorded_step(std::int64_t number) {
  if (number < 1 || std::cmp_greater(number, current_->size() - earlier_steps_))
    throw Error(fmt::format("the probe's records are damaged: step {} is missing", number));
  return (*current_)[earlier_steps_ + static_cast<std::size_t>(number) - 1];
}

/// The device's time replaces the host's, since the host can run many steps ahead of the device.
void Job::add_device_time(std::int64_t number) {
  Step& step = recorded_step(number);
  if (const double time = amount("device_time"); time > 0) step.time = time;
}

void Job::add_loss(std::int64_t number) {
  const std::optional<Number> loss = record_["loss"];
  if (!loss)
    throw Error(fmt::format("the probe's records are damaged at the loss of step {}", number));
  Step& step = recorded_step(number);
  step.loss = loss->value;
  step.has_loss = true;
}

/// The ranks wait for each other, so the one with the most steps gives the job's steps.
const Job::Steps& Job::longest_rank() const {
  const auto size = [](const auto& rank) { return rank.second.size(); };
  return std::ranges::max_element(ranks_, {}, size)->second;
}

std::size_t Job::step_count() const {
  const std::size_t count = ranks_.empty() ? 0 : longest_rank().size();
  return max_steps_ ? std::min(count, static_cast<std::size_t>(*max_steps_)) : count;
}

/// A pause of one rank holds up the others too. A sign that most steps show,
/// as when a teacher model is put into evaluation mode each time, is part of training.
std::vector<bool> Job::find_pauses() const {
  std::vector<unsigned> signs(step_count());
  for (const auto& [rank, steps] : ranks_) {
    for (std::size_t i = 0; i < std::min(steps.size(), signs.size()); ++i)
      signs[i] |= steps[i].pause_signs;
  }
  if (!signs.empty()) signs.front() = 0;  // The first step has no time.
  unsigned rare = 0;
  for (unsigned sign = 1; sign <= std::numeric_limits<std::uint8_t>::max(); sign *= 2) {
    const auto count =
        std::ranges::count_if(signs, [&](unsigned all) { return (all & sign) != 0; });
    if (2 * count <= std::ssize(signs)) rare |= sign;
  }
  std::vector<bool> is_pause;
  for (const unsigned all : signs) is_pause.push_back((all & rare) != 0);
  if (std::ranges::count(is_pause, false) <= 1) is_pause.assign(is_pause.size(), false);
  return is_pause;
}

/// Returns the mean over the timed steps, for all ranks together. A single step's count means
/// little, because some trainers fetch a batch ahead.
std::optional<double> Job::samples_per_step(const std::vector<bool>& is_pause) const {
  double total = 0;
  for (const auto& [rank, steps] : ranks_) {
    double samples = 0;
    std::size_t timed = 0;
    std::size_t with_samples = 0;
    for (std::size_t i = 0; i < std::min(steps.size(), is_pause.size()); ++i) {
      if (is_pause[i] || std::isnan(steps[i].time)) continue;
      ++timed;
      with_samples += steps[i].samples > 0 ? 1 : 0;
      samples += std::fmax(steps[i].samples, 0);
    }
    if (samples > 0 && 2 * with_samples >= timed) total += samples / static_cast<double>(timed);
  }
  return total > 0 ? std::optional(total) : std::nullopt;
}

void Job::report_times(Samples& out, const std::vector<bool>& is_pause) const {
  const Steps& steps = longest_rank();
  const std::optional<double> samples = samples_per_step(is_pause);
  for (std::size_t i = 0; i < is_pause.size(); ++i) {
    const double time = steps[i].time;
    out.add("optimizer_steps", {static_cast<double>(i + 1)}, step_at(i));
    if (is_pause[i] || std::isnan(time)) continue;
    out.add(kStepTime, {time}, step_at(i));
    if (samples) out.add(kThroughput, {*samples * 1000 / time}, step_at(i));
  }
}

/// A pause takes the time by which its step exceeds the median step. One in the first steps or in
/// the last is left out, since a longer training would not repeat it. That range depends only on
/// the number of steps, so that two runs of one script always count the same pauses.
void Job::report_pauses(Samples& out, const std::vector<bool>& is_pause) const {
  const Steps& steps = longest_rank();
  std::vector<double> times;
  for (std::size_t i = 0; i < is_pause.size(); ++i) {
    if (!is_pause[i] && !std::isnan(steps[i].time)) times.push_back(steps[i].time);
  }
  if (times.empty()) return;
  const auto median = times.begin() + (std::ssize(times) - 1) / 2;
  std::ranges::nth_element(times, median);
  const std::size_t first = std::clamp<std::size_t>(is_pause.size() / 10, 2, 10);
  for (std::size_t i = first; i + 1 < is_pause.size(); ++i)
    out.add(kPauseTime, {is_pause[i] ? std::fmax(steps[i].time - *median, 0) : 0}, step_at(i));
}

/// The rank that waits longest for its data holds up the step.
void Job::report_waits(Samples& out, const std::vector<bool>& is_pause) const {
  std::vector<double> waits(is_pause.size(), NAN);
  bool has_loader = false;
  for (const auto& [rank, steps] : ranks_) {
    for (std::size_t i = 0; i < std::min(steps.size(), waits.size()); ++i) {
      if (is_pause[i] || std::isnan(steps[i].time)) continue;
      has_loader |= !std::isnan(steps[i].wait);
      waits[i] = std::fmax(std::fmax(waits[i], steps[i].wait), 0);
    }
  }
  for (std::size_t i = 0; has_loader && i < waits.size(); ++i) {
    if (!std::isnan(waits[i])) out.add(kDataWait, {waits[i]}, step_at(i));
  }
}

void Job::report_ranks(Samples& out, const std::vector<bool>& is_pause) const {
  if (ranks_.size() < 2 || ranks_.size() > kMostDetailedRanks) return;
  for (const auto& [rank, steps] : ranks_) {
    const std::string time = fmt::format("{}_rank_{}", kStepTime, rank);
    const std::string wait = fmt::format("{}_rank_{}", kDataWait, rank);
    for (const std::string& name : {time, wait}) {
      out.describe({.name = name,
                    .unit = "ms",
                    .summary = Summary::mean,
                    .warmup = kAutoWarmup,
                    .detail = true});
    }
    const bool has_loader = std::ranges::any_of(steps, [](const Step& s) { return s.wait >= 0; });
    for (std::size_t i = 0; i < std::min(steps.size(), is_pause.size()); ++i) {
      if (is_pause[i] || std::isnan(steps[i].time)) continue;
      out.add(time, {steps[i].time}, step_at(i));
      if (has_loader) out.add(wait, {std::fmax(steps[i].wait, 0)}, step_at(i));
    }
  }
}

/// A step's loss is the mean over the ranks that have one.
void Job::report_losses(Samples& out) const {
  std::vector<std::pair<double, int>> sums(step_count());
  for (const auto& [rank, steps] : ranks_) {
    for (std::size_t i = 0; i < std::min(steps.size(), sums.size()); ++i) {
      if (steps[i].has_loss) sums[i] = {sums[i].first + steps[i].loss, sums[i].second + 1};
    }
  }
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const auto [sum, count] = sums[i];
    if (count > 0) out.add(kLoss, {sum / count}, step_at(i));
  }
}

/// A rank may hold only frozen layers, so a lack of training counts only if every process shows it.
void Job::report_training(Samples& out) const {
  if (divergence_)
    out.fail(FailureKind::diverged, *divergence_,
             "try a lower learning rate or a higher precision");
  if (has_gradient_) out.fact("has_gradient", "true");
  // The first few steps of a capped run may have no gradient by chance, as in GRPO.
  if (!processes_.empty() && processes_without_gradient_ == processes_.size() && !max_steps_) {
    out.fail(FailureKind::diverged,
             "the optimizer's state shows that every gradient was 0, so nothing was trained",
             "check that the loss depends on parameters that require a gradient");
  }
  if (!processes_.empty() && processes_without_update_ == processes_.size())
    out.fact("no_update", no_update_);
}

/// A wrapper script can hide that the trainer has crashed or was killed. Only the first rank
/// counts: it cannot finish without the others, and under Lightning it does not wait for them to
/// exit.
void Job::report_ending(Samples& out) const {
  if (max_steps_) {
    out.fact("max_steps", std::to_string(*max_steps_));
    return out.complete();
  }
  bool has_ended = step_count() > 0;
  for (const Process& process : processes_) {
    if (process.has_ended || process.rank != ranks_.begin()->first) continue;
    if (!process.is_worker) return out.cut_short("the training process crashed or was killed");
    has_ended = false;
  }
  if (has_ended) out.complete();
}

void Job::report(Samples& out, bool with_figures) const {
  with_figures &= !refusal_;
  if (with_figures && step_count() > 0) {
    const std::vector<bool> is_pause = find_pauses();
    report_times(out, is_pause);
    report_pauses(out, is_pause);
    report_waits(out, is_pause);
    report_ranks(out, is_pause);
    report_losses(out);
    if (peak_bytes_ > 0) out.add(kPeakMemory, {peak_bytes_ / kBytesPerGib});
    if (final_evaluation_ > 0 && !max_steps_)
      out.add(kFinalEvaluationTime, {final_evaluation_ / 1000});
    out.fact("torch", torch_version_);
    out.fact("ranks", std::to_string(ranks_.size()));
  } else if (with_figures && counted_steps_ > 0) {
    out.add("counted_steps", {counted_steps_});
  } else if (with_figures && lacks_optimizer_) {
    out.warn("the probe gives no figures, because it saw no step of a torch.optim optimizer");
  }
  report_training(out);
  if (refusal_) out.fail(FailureKind::no_metrics, *refusal_);
  if (max_steps_ || with_figures) report_ending(out);
}

}  // namespace runbench::probe
