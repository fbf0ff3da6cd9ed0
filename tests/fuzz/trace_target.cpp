// Profiler traces, from their bytes to each report of `why`.
#include <cmath>
#include <numeric>

#include "formats/unicode.hpp"
#include "fuzz/targets.hpp"
#include "traces/analysis.hpp"

namespace runbench::fuzz {
namespace {

traces::Ranks job_of(std::string_view text, std::size_t piece_size) {
  const auto read = [&] {
    const std::string_view piece = text.substr(0, piece_size);
    text.remove_prefix(piece.size());
    return piece;
  };
  return {{0, traces::break_down(traces::read_trace(read, "trace"))}};
}

}  // namespace

void fuzz_trace(std::string_view input) {
  const traces::Ranks whole = job_of(input, input.size());
  const StepAnalysis alone = traces::analyse(whole);
  const auto& times = alone.candidate.categories.times;
  const double step_time = alone.candidate.step_time;
  for (const double time : times) require(time >= 0, "no part of a step is negative");
  require(
      std::abs(std::accumulate(times.begin(), times.end(), 0.0) - step_time) <= 1e-6 * step_time,
      "the parts add up to the step");

  const StepAnalysis both = traces::analyse(whole, job_of(input, 3));
  require(both.verdict == StepVerdict::same && both.causes.empty() && both.differences.empty(),
          "a trace that is read in pieces does not differ from itself");
  for (const char* format : {"terminal", "markdown", "html", "json"}) {
    const std::string text = report(WhyResult{{alone, both}}, format);
    require_same(formats::valid_utf8(text), text, "a report is in UTF-8");
  }
}

}  // namespace runbench::fuzz
