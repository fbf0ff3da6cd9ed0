// Errors that look the same whatever the workload, and which of them to blame.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "host/loaded_plugin.hpp"
#include "runbench/plugin/failure.hpp"

namespace runbench::measure {

/// An error message seen in a log.
struct Sign {
  enum class Weight {
    root,       ///< Never the result of another rank's death: out of memory, a device fault.
    fatal,      ///< Ends the job, but may follow from an earlier error: a collective's failure.
    exception,  ///< Any other Python exception. It may have been caught and only logged.
    echo,       ///< A launcher's report that something died.
  };
  Weight weight = Weight::exception;
  Failure failure;
};

/// Leaves out, quickly, nearly all the lines that a `CauseFinder` would find nothing in.
std::vector<runbench_line> suspects_among(host::Lines lines);

class CauseFinder {
 public:
  /// Looks through the lines from `from_line` on, and forgets whatever it saw before that line.
  void scan(host::Lines lines, std::int64_t from_line);

  /// The first root cause; else the first exception or fatal error; else the first echo.
  std::optional<Sign> first_cause() const;
  /// The line of the last sign, or 0. With `certain`, exceptions do not count.
  std::int64_t last_line(bool certain) const;

 private:
  void examine(std::string_view line, std::int64_t number);

  std::vector<Sign> signs_;
  std::int64_t last_line_ = 0;
  std::int64_t last_certain_line_ = 0;
  std::int64_t traceback_line_ = 0;  ///< Of the latest traceback that was not announced as ignored.
  std::int64_t ignored_line_ = 0;
};

/// A line of a log, made fit to be a failure's message.
std::string excerpt(std::string_view line);

}  // namespace runbench::measure
