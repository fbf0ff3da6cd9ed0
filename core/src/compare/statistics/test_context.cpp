#include "compare/statistics/test_context.hpp"

#include <algorithm>
#include <cmath>

#include "compare/statistics/inference.hpp"

namespace runbench::comparison {
namespace {

std::optional<Noise> measured_noise(const Pair& pair, const std::string& metric, bool in_rounds) {
  const std::vector<double> base = run_values(*pair.base, metric);
  const std::vector<double> candidate = run_values(*pair.candidate, metric);
  const bool is_paired =
      in_rounds && base.size() == pair.base->runs.size() && base.size() == candidate.size();
  return is_paired ? paired_noise(base, candidate) : unpaired_noise(base, candidate);
}

/// Combines the known noise with that of the repeated runs. The known noise also includes variation
/// between sessions, which repeats cannot show. So if the repeats vary less, the difference is
/// taken to be shared by all runs of a session. If they vary more, the estimates are pooled.
Noise combined_noise(Noise known, const std::optional<Noise>& measured) {
  if (!measured) return known;
  const double unexplained = known.sd * known.sd - measured->sd * measured->sd;
  if (unexplained < 0) return pooled(known, *measured);
  known.shared = std::sqrt(unexplained / known.runs_per_session);
  return known;
}

/// Noise from a short history is used only for changes of up to twice that noise. For a larger
/// change, the noise of the repeated runs is used instead.
bool exceeds_tentative_noise(const Noise& known, const Pair& pair, const std::string& metric) {
  const double ratio = value_of(pair.candidate->metrics, metric).value_or(NAN) /
                       value_of(pair.base->metrics, metric).value_or(NAN);
  return known.is_tentative &&
         std::abs(ratio - 1) > 2 * known.sd / std::sqrt(known.runs_per_session);
}

int runs_of_each(const Pair& pair) {
  return static_cast<int>(std::min(pair.base->runs.size(), pair.candidate->runs.size()));
}

/// Returns the fraction of the significance level that a round spends. It is proportional to the
/// round's number of runs, and the fractions of all rounds and comparisons sum to 1.
double share_of_round(const Rounds& rounds, int round) {
  const double all = (rounds.first + rounds.last) * (rounds.last - rounds.first + 1.0) / 2;
  return std::clamp(round, rounds.first, rounds.last) / all / rounds.comparisons;
}

/// Applies the Bonferroni correction. A figure that never varies cannot cause a false alarm, so it
/// does not count as a test.
void divide_alpha(const std::vector<Pair>& pairs, const TestSettings& settings,
                  std::size_t curve_tests, std::vector<TestContext>& all) {
  std::size_t tests = curve_tests;
  for (const TestContext& context : all) {
    for (const auto& [metric, noise] : context.noise) tests += noise.sd > 0 ? 1 : 0;
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i].alpha = kAlpha / static_cast<double>(std::max<std::size_t>(tests, 1));
    if (!settings.rounds || !pairs[i].has_both_sides()) continue;
    all[i].alpha *= share_of_round(*settings.rounds, runs_of_each(pairs[i]));
    all[i].is_too_early = runs_of_each(pairs[i]) < settings.rounds->first;
  }
}

}  // namespace

std::vector<TestContext> test_contexts(const std::vector<Pair>& pairs,
                                       const std::vector<std::vector<Gate>>& gates,
                                       const TestSettings& settings) {
  std::vector<TestContext> all(pairs.size());
  std::map<std::string, std::vector<Noise*>> measured_only;
  std::size_t curve_tests = 0;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    for (const Gate& gate : gates[i]) {
      if (!pairs[i].has_both_sides() || !gate.suspended.empty()) continue;
      if (gate.every_step) {
        ++curve_tests;
        continue;
      }
      const auto measured = measured_noise(pairs[i], gate.metric, settings.rounds.has_value());
      const auto known = settings.known_noise
                             ? settings.known_noise(*pairs[i].candidate, gate.metric)
                             : std::nullopt;
      if (known && !(measured && exceeds_tentative_noise(*known, pairs[i], gate.metric))) {
        all[i].noise[gate.metric] = combined_noise(*known, measured);
      } else if (measured) {
        measured_only[gate.metric].push_back(&(all[i].noise[gate.metric] = *measured));
      }
    }
  }
  for (const auto& [metric, cases] : measured_only) shrink_together(cases);
  divide_alpha(pairs, settings, curve_tests, all);
  return all;
}

}  // namespace runbench::comparison
