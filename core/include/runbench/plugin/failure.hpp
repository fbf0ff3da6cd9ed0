#pragma once

#include <cstdint>
#include <string>

namespace runbench {

/// Later releases may add kinds. A plugin that was built before them sees those as `exit`.
enum class FailureKind {
  oom,
  diverged,
  collective,
  device,
  usage,  ///< The job refused its arguments, or did not do what they asked.
  timeout,
  stalled,
  cancelled,
  no_metrics,
  exit,  ///< Any other error.
};

/// The first cause of a failure, not a launcher's echo of it.
struct Failure {
  FailureKind kind = FailureKind::exit;
  std::string message;
  std::string hint;
  std::string file;       ///< The log; relative to the result directory, if there is one.
  std::int64_t line = 0;  ///< 0 if no line shows the cause.
};

}  // namespace runbench
