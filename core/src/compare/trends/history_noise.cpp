#include "compare/trends/history_noise.hpp"

#include <algorithm>
#include <cmath>

#include "compare/statistics/inference.hpp"
#include "compare/trends/change_points.hpp"
#include "formats/text.hpp"
#include "history/identity.hpp"
#include "measure/aggregate.hpp"
#include "measure/speed.hpp"

namespace runbench::comparison {
namespace {

constexpr std::size_t kRecentEntries = 60;

/// A short history has so few degrees of freedom that every change would be `unsure`. Its estimate
/// is therefore treated as exact, but is capped at 5%, so that it cannot hide a large regression.
Noise tentative(Noise noise) {
  constexpr double kManyDegrees = 30;
  return {.sd = std::min(noise.sd, kLargeChange / kClearOfNoise),
          .dof = kManyDegrees,
          .runs_per_session = noise.runs_per_session,
          .is_tentative = true};
}

/// Scales the noise of the nightly means to that of one run. Variation between nights therefore
/// counts as noise too.
std::optional<Noise> noise_of_trend(const history::StoredTrend& stored, const CaseResult& result,
                                    const std::string& metric) {
  const Figure& figure = result.metrics.at(metric);
  const auto run = std::ranges::find_if(result.runs, measure::is_usable);
  if (stored.trend.unit != figure.unit || run == result.runs.end() ||
      !history::continues_trend(stored.source, history::source_of(metric, figure, *run)))
    return std::nullopt;
  std::optional<Noise> noise = noise_about_fit(stored.trend.values);
  if (!noise) return std::nullopt;
  const Noise of_a_run{noise->sd * std::sqrt(stored.runs_per_entry), noise->dof,
                       stored.runs_per_entry};
  return std::ssize(stored.trend.values) < kFewestForFirmNoise ? tentative(of_a_run) : of_a_run;
}

}  // namespace

HistoryNoise::HistoryNoise(const suite::Config& config, const Results& candidate)
    : is_single_log_(history::is_single_log(candidate)) {
  if (!config.judging.history) return;
  reader_.emplace(*config.judging.history, kRecentEntries, history::digest_of(candidate))
      .check_plugin(candidate.plugin, config.where(&suite::Judging::history));
}

KnownNoise HistoryNoise::source() {
  if (!reader_) return {};
  return [this, &reader = *reader_](const CaseResult& result,
                                    const std::string& metric) -> std::optional<Noise> {
    if (!value_of(result.metrics, metric)) return std::nullopt;
    const auto noise_of = [&](const std::string& name) {
      const auto stored = reader.trend(is_single_log_ ? history::kSingleLogCase : result.id, name);
      return stored && result.metrics.contains(name) ? noise_of_trend(*stored, result, name)
                                                     : std::nullopt;
    };
    std::optional<Noise> noise = noise_of(metric);
    // Entries of release 0.1 have no sustained speeds.
    if (const auto source = measure::sustained_source(metric); source && !noise)
      noise = noise_of(*source);
    if (!noise) cases_without_history_.insert(result.id);
    return noise;
  };
}

void HistoryNoise::warn_about_missing_history(std::vector<std::string>& warnings) const {
  if (cases_without_history_.empty()) return;
  warnings.push_back(
      formats::counted(cases_without_history_.size(), "case") +
      ": the history has fewer than 3 earlier values of a metric, so it cannot estimate the noise");
}

}  // namespace runbench::comparison
