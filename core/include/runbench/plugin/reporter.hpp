#pragma once

#include <optional>
#include <string>

#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench {

/// Writes results in one format. The core decides where the text goes. It is called by one thread
/// at a time, which need not be the same one.
class Reporter {
 public:
  virtual ~Reporter() = default;

  /// The name that `--format` and `--report` take.
  virtual std::string format() const = 0;

  /// Must cope with failed and pending cases, and with metrics that it has never seen.
  virtual std::string report(const Results& results) = 0;

  /// Nothing if the format cannot show a comparison.
  virtual std::optional<std::string> report_comparison(const Comparison& /*comparison*/) {
    return {};
  }

  /// Reads a file or directory of this format back, so that it can serve as a baseline. Returns
  /// nothing, quickly, for any other. Fill in each case's `runs`; the core works out its status
  /// and metrics, and its id if that is empty. It also tells the kind of an `exit` failure whose
  /// message is a line that it knows from logs. `options` are those that the user gave.
  virtual std::optional<Results> read(const std::string& /*path*/, const Value& /*options*/) {
    return {};
  }

  /// Called before a comparison. Where one side was read from a format with its own parameters or
  /// metric names, restate the other side in those terms, as `read` would have returned it.
  virtual void align(Results& /*base*/, Results& /*candidate*/, const Value& /*options*/) {}
};

}  // namespace runbench
