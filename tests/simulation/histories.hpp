// Made-up histories, judged by the product's own code. Each call starts from the same seed.
#pragma once

#include <cstddef>
#include <filesystem>

namespace runbench::simulation {

/// How a case's nightly figure strays. Each case has a noise of its own, around 1.5%.
struct Climate {
  bool heavy_tails = false;  ///< Student's t with 3 degrees of freedom, at the same variance.
  double drift = 0;          ///< Over 60 nights, up or down.
  double memory = 0;         ///< The correlation of one night with the next.
};

/// The share of histories with no step that show a change point in any of their cases.
double false_change_points(const Climate& climate, std::size_t cases, std::size_t nights,
                           int trials);

struct StepsFound {
  double placed = 0;    ///< Within one night.
  double in_range = 0;  ///< Between `from` and `to`.
};
/// Of a 5% slowdown at least 10 of 60 nights from either end, in one of that many cases.
StepsFound find_steps(const Climate& climate, std::size_t cases, int trials);

struct NightsJudged {
  double false_alarms = 0;
  double caught = 0;  ///< Had one case been 10% slower.
};
/// Each night has one run of each case. It is compared with the night before, and then added to
/// `file`, which must be new. Twenty nights come first that are only added.
NightsJudged judge_by_history(const Climate& climate, std::size_t cases, int nights,
                              const std::filesystem::path& file);

}  // namespace runbench::simulation
