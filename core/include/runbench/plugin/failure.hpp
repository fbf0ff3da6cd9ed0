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

/// The first cause of a failure, as opposed to the errors that follow from it.
struct Failure {
  FailureKind kind = FailureKind::exit;
  std::string message;
  std::string hint;
  std::string file;       ///< The log. Its path is relative to the result directory, if any.
  std::int64_t line = 0;  ///< 0 if no line shows the cause.
};

}  // namespace runbench
