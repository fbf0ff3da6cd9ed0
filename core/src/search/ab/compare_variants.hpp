// Compares two variants by running their jobs alternately.
#pragma once

#include "search/ab/interleaving.hpp"
#include "search/ab/variant.hpp"

namespace runbench::search {

/// Returns the suite's gates with two changes, unless the suite says otherwise. The training loss
/// is judged at every step, and host memory is judged if device memory has no gate.
std::vector<Gate> ab_test_gates(const suite::Sweep& sweep);

/// The first verdict comes after the suite's `repeat` runs a side, but not before three.
comparison::Rounds ab_test_rounds(const suite::Policy& policy, std::optional<int> max_repeat);

struct AbTestSettings {
  InterleavedTestRules rules;
  Value ignored;        ///< The names of the parameters that the pairing ignores.
  std::string case_id;  ///< If this is not empty, only that case runs.
};

struct AbTest {
  Comparison comparison;  ///< Its `next` is not set.
  bool was_interrupted = false;
};

/// Both variants must have been set up. If `a` fails a case, the verdict is `incomplete`.
AbTest run_ab_test(Variant& a, Variant& b, const AbTestSettings& settings, SearchContext& context);

bool has_failed_case(const Results& side);

/// Throws `Aborted` if the set-up fails, and returns false if it was interrupted.
bool set_up_or_abort(Variant& variant, SearchContext& context);

}  // namespace runbench::search
