#include "report/content/ranking.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "compare/statistics/noise.hpp"
#include "measure/hardware.hpp"
#include "measure/metrics.hpp"
#include "report/content/wording.hpp"

namespace runbench::reports {
namespace {

constexpr double kEachTail = 0.025;  // The interval is 95%.

/// Uses Welch's test if both cases have repeats, and otherwise a fixed share.
bool is_tied(const CaseResult& best, const CaseResult& other, const std::string& metric) {
  const double top = *passing_value(best, metric);
  const double gap = std::abs(top - *passing_value(other, metric));
  const auto a = spread_of(best, metric);
  const auto b = spread_of(other, metric);
  if (!a || !b) return gap <= kTieWithoutRepeats * std::abs(top);
  const double variance_a = a->deviation * a->deviation / a->runs;
  const double variance_b = b->deviation * b->deviation / b->runs;
  const double variance = variance_a + variance_b;
  if (!std::isnormal(variance)) return gap == 0;
  const double share = variance_a / variance;
  const double freedom =
      1 / (share * share / (a->runs - 1) + (1 - share) * (1 - share) / (b->runs - 1));
  return gap <= comparison::t_quantile(kEachTail, freedom) * std::sqrt(variance);
}

/// Returns the first case whose runs all had one kind of node to themselves, or else the first.
const CaseResult& hardware_reference(const Results& results, const std::string& metric) {
  return *std::ranges::max_element(results.cases, {}, [&](const CaseResult& result) {
    return std::tuple(passing_value(result, metric).has_value(),
                      !measure::unlike_hardware(result, result),
                      !measure::facts_of(result).contains(measure::kSharedDeviceFact));
  });
}

/// A case is ranked if its value has the usual unit and was measured on like hardware.
std::vector<Ranking::Row> ranked_rows(const Results& results, const std::string& metric) {
  if (results.cases.empty()) return {};
  const Figure example = example_of(results, metric);
  const double sign = example.better == Better::higher ? -1 : 1;
  const CaseResult& reference = hardware_reference(results, metric);
  std::multimap<double, const CaseResult*> by_score;
  for (const CaseResult& result : results.cases) {
    const auto value = passing_value(result, metric);
    const bool is_ranked =
        value && result.metrics.at(metric).unit == example.unit &&
        (metric.ends_with(measure::kLoss) || !measure::unlike_hardware(reference, result));
    by_score.emplace(is_ranked ? sign * *value : HUGE_VAL, &result);
  }
  std::vector<Ranking::Row> rows;
  double previous = HUGE_VAL;
  for (const auto& [score, result] : by_score) {
    const std::size_t rank = score == HUGE_VAL   ? 0
                             : score == previous ? rows.back().rank
                                                 : rows.size() + 1;
    rows.push_back({result, rank});
    previous = score;
  }
  return rows;
}

void mark_winners(const Results& results, const Parameters& parameters, Ranking& ranking) {
  Names others = without(parameters.in_labels, results.best_by);
  if (others.empty()) others = parameters.in_labels;
  const Names grouping =
      without(without(results.best_by, others), without(results.best_by, parameters.varying));

  struct Group {
    const CaseResult* leader;
    std::size_t winner;
    /// Ties end at the first clearly worse case, so that a slow, noisy case is not a tie.
    bool takes_ties = true;
    int ties = 0;
  };
  std::map<std::string, Group> groups;
  for (Ranking::Row& row : ranking.rows) {
    if (row.rank == 0) break;
    const CaseResult& result = *row.result;
    const std::string group = assignments(result.params, grouping);
    const auto [entry, is_first] =
        groups.try_emplace(group, Group{&result, ranking.winners.size()});
    auto& [leader, winner, takes_ties, ties] = entry->second;
    if (is_first) {
      const Figure& figure = result.metrics.at(ranking.metric);
      const std::string label = assignments(result.params, others);
      row.mark = Ranking::Mark::best;
      const std::string value =
          with_unit(*figure.value, figure.unit.empty() ? ranking.metric : figure.unit);
      ranking.winners.push_back({fmt::format("{} ({})", label.empty() ? result.id : label, value),
                                 group.empty() ? "Best" : "Best for " + group});
    } else if (takes_ties && is_tied(*leader, result, ranking.metric)) {
      row.mark = Ranking::Mark::tie;
      ++ties;
    } else {
      takes_ties = false;
    }
  }
  for (const auto& [name, group] : groups) {
    if (group.ties > 0)
      ranking.winners[group.winner].text += fmt::format(", tied with {} more", group.ties);
  }
}

}  // namespace

double Spread::half_interval() const {
  return comparison::t_quantile(kEachTail, runs - 1) * deviation / std::sqrt(runs);
}

std::optional<Spread> spread_of(const CaseResult& result, const std::string& metric) {
  const double mean = value_of(result.metrics, metric).value_or(NAN);
  double squares = 0;
  int runs = 0;
  for (const RunResult& run : result.runs) {
    const auto value = run.status == Status::ok ? value_of(run.metrics, metric) : std::nullopt;
    if (!value) continue;
    squares += (*value - mean) * (*value - mean);
    ++runs;
  }
  if (runs < 2 || !std::isfinite(squares)) return std::nullopt;
  return Spread{std::sqrt(squares / (runs - 1)), runs};
}

std::optional<double> passing_value(const CaseResult& result, const std::string& metric) {
  const auto value = value_of(result.metrics, metric);
  return result.status == Status::ok && value && std::isfinite(*value) ? value : std::nullopt;
}

Ranking rank_cases(const Results& results, const Parameters& parameters) {
  Names directed = results.columns;
  std::erase_if(directed,
                [&](const std::string& name) { return !example_of(results, name).better; });
  // `wall_time` includes start-up, so it ranks only where nothing else is declared.
  const auto measured = std::ranges::find_if(directed, [&](const std::string& name) {
    return name != measure::kWallTime && example_of(results, name).value;
  });
  const auto column = measured != directed.end() ? measured : directed.begin();
  Ranking ranking{.metric = column == directed.end() ? "" : *column};
  ranking.rows = ranked_rows(results, ranking.metric);
  if (ranking.rows.size() > 1 && ranking.rows[1].rank > 0)
    mark_winners(results, parameters, ranking);
  return ranking;
}

}  // namespace runbench::reports
