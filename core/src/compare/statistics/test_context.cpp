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

/// Known noise includes what changes between sessions, which repeats cannot see or argue away:
/// what they leave unexplained is taken to be just that.
Noise at_least(Noise known, const std::optional<Noise>& measured) {
  if (!measured) return known;
  const double unexplained = known.sd * known.sd - measured->sd * measured->sd;
  if (unexplained < 0) return pooled(known, *measured);
  known.shared = std::sqrt(unexplained / known.runs_per_session);
  return known;
}

/// A short history can explain a change of up to twice its noise. Beyond that, repeats decide.
bool is_overruled(const Noise& known, const Pair& pair, const std::string& metric) {
  const double ratio = value_of(pair.candidate->metrics, metric).value_or(NAN) /
                       value_of(pair.base->metrics, metric).value_or(NAN);
  return known.is_tentative &&
         std::abs(ratio - 1) > 2 * known.sd / std::sqrt(known.runs_per_session);
}

int runs_of_each(const Pair& pair) {
  return static_cast<int>(std::min(pair.base->runs.size(), pair.candidate->runs.size()));
}

/// Each round gets a share in proportion to its runs, as later ones are worth more. They sum to 1.
double share_of_round(const Rounds& rounds, int round) {
  const double all = (rounds.first + rounds.last) * (rounds.last - rounds.first + 1.0) / 2;
  return std::clamp(round, rounds.first, rounds.last) / all / rounds.comparisons;
}

/// Bonferroni's correction. A figure that never varies cannot raise a false alarm, so is no test.
void share_out_risk(const std::vector<Pair>& pairs, const TestSettings& terms,
                    std::size_t curve_tests, std::vector<Evidence>& all) {
  std::size_t tests = curve_tests;
  for (const Evidence& evidence : all) {
    for (const auto& [metric, noise] : evidence.noise) tests += noise.sd > 0 ? 1 : 0;
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i].risk = kRisk / static_cast<double>(std::max<std::size_t>(tests, 1));
    if (!terms.rounds || !pairs[i].is_whole()) continue;
    all[i].risk *= share_of_round(*terms.rounds, runs_of_each(pairs[i]));
    all[i].is_too_early = runs_of_each(pairs[i]) < terms.rounds->first;
  }
}

}  // namespace

std::vector<Evidence> gather_evidence(const std::vector<Pair>& pairs,
                                      const std::vector<std::vector<Gate>>& gates,
                                      const TestSettings& terms) {
  std::vector<Evidence> all(pairs.size());
  std::map<std::string, std::vector<Noise*>> measured_only;
  std::size_t curve_tests = 0;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    for (const Gate& gate : gates[i]) {
      if (!pairs[i].is_whole() || !gate.suspended.empty()) continue;
      if (gate.every_step) {
        ++curve_tests;
        continue;
      }
      const auto measured = measured_noise(pairs[i], gate.metric, terms.rounds.has_value());
      const auto known =
          terms.known_noise ? terms.known_noise(*pairs[i].candidate, gate.metric) : std::nullopt;
      if (known && !(measured && is_overruled(*known, pairs[i], gate.metric))) {
        all[i].noise[gate.metric] = at_least(*known, measured);
      } else if (measured) {
        measured_only[gate.metric].push_back(&(all[i].noise[gate.metric] = *measured));
      }
    }
  }
  for (const auto& [metric, cases] : measured_only) shrink_together(cases);
  share_out_risk(pairs, terms, curve_tests, all);
  return all;
}

}  // namespace runbench::comparison
