// Finds out from a counter such as `step 60/100` that a job ended far before its planned last step.
#pragma once

#include <fmt/format.h>
#include <re2/re2.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace runbench::measure {

/// A launched run without a closing line has this fact if its counter stopped far below its total.
constexpr const char* kStoppedAtFact = "stopped_at";

class PrintedPlan {
 public:
  /// Takes the line of a training step. The last two such lines are enough.
  void add(std::string_view line) {
    static const RE2 counter(R"((?i)(?:step|iter|iteration|batch|\|)[ :=\[]*(\d+) */ *(\d+))");
    Counter next;
    if (!RE2::PartialMatch(line, counter, &next.count, &next.total)) next = {};
    if (next.count != latest_.count) before_ = std::exchange(latest_, next);
  }

  /// Returns a text such as `60 of 100` if over a tenth of the steps and two records are missing.
  std::optional<std::string> early_stop() const {
    const std::int64_t left = latest_.total - latest_.count;
    const std::int64_t stride = latest_.count - before_.count;
    if (before_.total != latest_.total || stride <= 0 || left / 2 < stride ||
        left <= latest_.total / 10)
      return std::nullopt;
    return fmt::format("{} of {}", latest_.count, latest_.total);
  }

 private:
  struct Counter {
    std::int64_t count = 0;
    std::int64_t total = 0;
  };

  Counter before_;
  Counter latest_;
};

}  // namespace runbench::measure
