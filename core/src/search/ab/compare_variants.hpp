// A duel between two variants, with real runs.
#pragma once

#include "search/ab/interleaving.hpp"
#include "search/ab/variant.hpp"

namespace runbench::search {

/// The suite's gates, with two changes unless it says otherwise: the loss is judged at every step,
/// and where no device memory is gated, host memory is.
std::vector<Gate> ab_test_gates(const suite::Sweep& sweep);

/// The first verdict comes after the suite's `repeat` runs a side, and no fewer than three.
comparison::Rounds ab_test_rounds(const suite::Policy& policy, std::optional<int> max_repeat);

struct AbTestSettings {
  InterleavedTestRules rules;
  Value ignored;        ///< A list of the parameters that the pairing leaves out.
  std::string case_id;  ///< If not empty, the only case to run.
};

struct AbTest {
  Comparison comparison;  ///< With no next step.
  bool was_cut_short = false;
};

/// Both must have been set up. A case that `a` failed makes the verdict `incomplete`.
AbTest run_ab_test(Contender& a, Contender& b, const AbTestSettings& terms, SearchContext& context);

bool has_failed_case(const Results& side);

/// Throws `Aborted` if the set-up fails. False if it was interrupted.
bool set_up_or_abort(Contender& contender, SearchContext& context);

}  // namespace runbench::search
