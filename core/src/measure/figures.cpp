#include "measure/figures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <unordered_map>

#include "formats/unicode.hpp"
#include "measure/metrics.hpp"
#include "measure/robust.hpp"
#include "measure/settling.hpp"
#include "measure/speed.hpp"

namespace runbench::measure {
namespace {

/// A log that puts a counter into its keys would otherwise give a figure for every line.
constexpr std::size_t kMostUndescribedMetrics = 1000;

struct LoggedMetric {
  Metric metric;
  Series* series = nullptr;  ///< Null if the log has no value for it.
  const Origins* origins = nullptr;
};

/// Returns the described metrics in their order, and then those that only the log names.
std::vector<LoggedMetric> match_series(std::span<Collector* const> collectors,
                                       const std::vector<Metric>& described,
                                       std::vector<std::string>& warnings) {
  std::vector<LoggedMetric> all;
  std::unordered_map<std::string, std::size_t> positions;
  const auto append = [&](Metric metric) {
    positions.emplace(metric.name, all.size());
    all.push_back({std::move(metric)});
  };
  std::ranges::for_each(described, append);

  std::size_t left_out = 0;
  for (Collector* collector : collectors) {
    Collector::Attempt& attempt = collector->attempt();
    for (std::size_t i = 0; i < attempt.series.size(); ++i) {
      const Metric& metric = collector->metrics()[i];
      if (attempt.series[i].empty()) continue;
      if (!positions.contains(metric.name)) {
        if (all.size() >= described.size() + kMostUndescribedMetrics) {
          ++left_out;
          continue;
        }
        append(with_shared_meaning(metric));
      }
      LoggedMetric& logged = all[positions.at(metric.name)];
      logged.series = &attempt.series[i];
      logged.origins = &attempt.origins[i];
      if (!metric.unit.empty()) logged.metric.unit = metric.unit;
      if (metric.warmup > 0) logged.metric.warmup = metric.warmup;
    }
  }
  if (left_out > 0) {
    warnings.push_back(
        fmt::format("the log names over {} metrics that nothing describes, so the last {} of "
                    "them have no figure",
                    kMostUndescribedMetrics, left_out));
  }
  return all;
}

/// Returns how far two runs' losses may differ by chance, if the loss ends around 0, and else 0.
/// The policy loss of reinforcement learning stays around 0 however well the model learns.
double slack_of_loss(std::span<const double> losses, bool logs_a_reward) {
  constexpr std::size_t kShortestTail = 4;
  constexpr double kDeviations = 3;
  const auto tail =
      losses.last(std::min(losses.size(), std::max(kShortestTail, losses.size() / 4)));
  const auto [lowest, highest] = std::ranges::minmax(tail);
  if (!logs_a_reward && (lowest > 0 || highest < 0)) return 0;
  return std::fmax(kLeastLossSlack, kDeviations * spread_of(tail).scale);
}

std::string why_missing(const Metric& metric, std::size_t samples, const Figure& figure) {
  if (figure.value) return fmt::format("'{}' is {}", metric.name, Value(*figure.value).text());
  if (samples == 0) return fmt::format("the log has no value for '{}'", metric.name);
  return fmt::format("'{}' has only warm-up values ({})", metric.name, samples);
}

class Measurer {
 public:
  Measurer(std::span<Collector* const> collectors, const FigureRequest& request)
      : request_(request),
        metrics_(match_series(collectors, request.metrics, out_.caveats)),
        logs_a_reward_(std::ranges::any_of(metrics_, [](const LoggedMetric& logged) {
          return logged.series != nullptr && logged.metric.name == "reward";
        })) {
    for (Collector* collector : collectors) {
      if (const auto found = collector->attempt().pauses_of_time.finish()) of_time_ = found;
      if (const auto found = collector->attempt().pauses_of_rate.finish()) of_rate_ = found;
      if (collector->attempt().rounding.of_mean > 0) rounding_ = collector->attempt().rounding;
      counted_share_ = std::min(counted_share_, collector->attempt().counted_share);
    }
  }

  /// A curve takes twice the memory of its series, so curves are made after the rest is freed.
  Measurements measure() && {
    for (const LoggedMetric& logged : metrics_) {
      const Metric& metric = logged.metric;
      if (logged.series == nullptr && metric.detail && !metric.required) continue;
      if (request_.explanation != nullptr) explain(logged);
      const std::size_t samples = logged.series != nullptr ? logged.series->size() : 0;
      const Figure figure = logged.series != nullptr
                                ? summarise_series(metric, *logged.series)
                                : Figure{.unit = metric.unit, .better = metric.better};
      if (metric.required && !std::isfinite(figure.value.value_or(NAN)))
        out_.missing.push_back(why_missing(metric, samples, figure));
      out_.figures[metric.name] = figure;
    }
    add_pauses_to_sustained_speeds(out_.figures, of_time_, of_rate_);
    add_step_rate(out_.figures, of_time_, of_rate_);
    add_uncounted_steps();
    if (const auto share = value_of(out_.figures, kPauseShare);
        share > 0 && request_.explanation != nullptr) {
      *request_.explanation += fmt::format(
          "the timestamps show that pauses took {:.1f}% of the time, unless the clock was set "
          "forward; the sustained speeds include them\n",
          *share);
    }
    add_slack_of_rounding();
    add_slack_to_final_evaluation(out_.figures);
    const auto make_curve = request_.thins_curves ? thinned_curve_of : curve_of;
    for (auto& [metric, series] : kept_series_)
      out_.curves[metric.name] = make_curve(std::exchange(series, {}), metric);
    return std::move(out_);
  }

 private:
  Figure summarise_series(const Metric& described, Series& series) {
    const Metric metric = with_rule_settled(described, series);
    Figure figure{.value = summarise(series, metric),
                  .unit = metric.unit,
                  .better = metric.better,
                  .summary = metric.summary};
    if (described.summary == Summary::automatic && metric.summary != Summary::median) {
      Metric by_median = described;
      by_median.summary = Summary::median;
      figure.median = summarise(series, with_rule_settled(by_median, series));
    }
    if (metric.name.ends_with(kLoss) && std::isfinite(figure.value.value_or(NAN)))
      figure.slack = slack_of_loss(series.values(), logs_a_reward_);
    if (has_sustained_speed(metric)) add_speed(described, metric, series);

    if (keeps_curve(metric)) kept_series_.emplace_back(metric, std::move(series));
    series = {};
    return figure;
  }

  void add_speed(const Metric& described, const Metric& metric, const Series& series) {
    if (const auto sustained = sustained_speed_of(described, series)) {
      out_.figures.try_emplace(sustained_name(metric.name),
                               Figure{sustained, metric.unit, metric.better});
    }
    // Throughput and step time would give the same warnings twice.
    if (metric.detail || std::exchange(has_checked_a_speed_, true)) return;
    for (StabilityWarning& found : stability_warnings(series, metric))
      out_.caveats.push_back(std::move(found.warning));
  }

  /// A step time that comes from timestamps divides the elapsed time by the counted steps only.
  void add_uncounted_steps() {
    const std::string name = sustained_name(kStepTime);
    const double time = value_of(out_.figures, name).value_or(0);
    if (counted_share_ == 1 || time <= 0) return;
    out_.figures[kStepRate] = {.value = 1000 / time,
                               .unit = "steps/s",
                               .better = Better::higher,
                               .slack = 1000 / time * rounding_.of_mean / time};
    out_.figures.at(name).value = time * counted_share_;
  }

  void add_slack_of_rounding() {
    for (const std::string& name : {std::string(kStepTime), sustained_name(kStepTime)}) {
      if (!out_.figures.contains(name)) continue;
      Figure& time = out_.figures.at(name);
      time.slack += time.summary == Summary::median ? rounding_.of_median : rounding_.of_mean;
    }
  }

  std::optional<double> sustained_speed_of(const Metric& described, const Series& series) const {
    if (!has_sustained_speed(described)) return std::nullopt;
    return sustained_speed(series, described, request_.stated_warmups.contains(described.name));
  }

  bool keeps_curve(const Metric& metric) const {
    return metric.curve || std::ranges::count(request_.curves, metric.name) > 0 ||
           std::ranges::count(request_.curves, kEveryMetric) > 0;
  }

  void explain(const LoggedMetric& logged) const {
    *request_.explanation +=
        logged.series == nullptr
            ? formats::printable(logged.metric.name) + " has no value: no line gave one\n"
            : explain_figure(logged.metric, *logged.series, *logged.origins, request_.console,
                             sustained_speed_of(logged.metric, *logged.series));
  }

  const FigureRequest& request_;
  Measurements out_;
  std::vector<LoggedMetric> metrics_;
  bool logs_a_reward_;
  std::optional<Paused> of_time_;
  std::optional<Paused> of_rate_;
  RoundingError rounding_;
  double counted_share_ = 1;
  bool has_checked_a_speed_ = false;
  std::deque<std::pair<Metric, Series>> kept_series_;
};

}  // namespace

Measurements measure_series(std::span<Collector* const> collectors, const FigureRequest& request) {
  return Measurer(collectors, request).measure();
}

}  // namespace runbench::measure
