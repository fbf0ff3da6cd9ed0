#pragma once

#include <cmath>
#include <optional>
#include <vector>

#include "plugins/log_figures.hpp"

namespace runbench::test {

/// A figure that is absent must be absent from the result too.
struct LogRow {
  const char* why;
  const char* log;
  std::optional<double> loss;
  std::optional<double> step_time;
  std::optional<double> throughput;
  std::optional<double> peak_memory;
};

class GeneralLog : public Workspace {
 protected:
  void expect(const std::vector<LogRow>& rows) {
    for (const LogRow& row : rows) {
      SCOPED_TRACE(row.why);
      const Value run = parse_log(row.log);
      EXPECT_EQ(run["failure"], Value());
      expect_figure(run, "loss", row.loss);
      expect_figure(run, "step_time", row.step_time);
      expect_figure(run, "throughput", row.throughput);
      expect_figure(run, "peak_memory", row.peak_memory);
    }
  }

  static void expect_figure(const Value& run, const char* name, std::optional<double> expected) {
    const std::optional<double> found = figure(run, name).if_number();
    ASSERT_EQ(found.has_value(), expected.has_value()) << name << ' ' << found.value_or(0);
    EXPECT_NEAR(found.value_or(0), expected.value_or(0), 1e-4 * std::abs(expected.value_or(0)))
        << name;
  }
};

}  // namespace runbench::test
