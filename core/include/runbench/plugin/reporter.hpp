#pragma once

#include <optional>
#include <string>

#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench {

/// Writes results in one format. The core decides where the text goes. One thread calls the
/// reporter at a time, but not always the same thread.
class Reporter {
 public:
  virtual ~Reporter() = default;

  /// Returns the name that `--format` and `--report` take.
  virtual std::string format() const = 0;

  /// Returns the report. The results may hold failed and pending cases, and unknown metrics.
  virtual std::string report(const Results& results) = 0;

  /// Returns nothing if the format cannot show a comparison.
  virtual std::optional<std::string> report_comparison(const Comparison& /*comparison*/) {
    return {};
  }

  /// Reads a file or directory of this format back, so that it can serve as a baseline. Returns
  /// nothing, quickly, for any other path. Fill in each case's `runs`. The core then computes the
  /// case's status, its metrics and any missing id, and classifies an `exit` failure whose message
  /// is a known error. `options` are those that the user gave. For raw logs and series, implement
  /// `LogParser::find_runs` instead.
  virtual std::optional<Results> read(const std::string& /*path*/, const Value& /*options*/) {
    return {};
  }

  /// The core calls this before a comparison. If one side was read from a format with its own
  /// parameters or metric names, convert the other side to those, as `read` would have returned it.
  virtual void align(Results& /*base*/, Results& /*candidate*/, const Value& /*options*/) {}
};

}  // namespace runbench
