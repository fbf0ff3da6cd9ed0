// The runs of `--profile`. They follow the measured runs, and no result or verdict includes them.
// A profiled run that fails or leaves no trace gives only a warning.
#pragma once

#include "launch/session.hpp"
#include "search/ab/variant.hpp"

namespace runbench::search {

/// Profiles each case that passed, and tells the observer how to see the result.
void profile_sweep(launch::Session& session, const Results& results,
                   const launch::Session::Caller& caller);

/// Profiles both sides of each case that came out worse, and adds the cause to the case's `why`.
/// Returns whether any case has traces of both sides.
bool profile_regressions(Variant& a, Variant& b, Comparison& comparison, SearchContext& context);

}  // namespace runbench::search
