#include "measure/telemetry.hpp"

#include "support/workspace.hpp"

namespace runbench::test {
namespace {

TEST(Telemetry, PowerNeedsEnoughBusySamples) {
  using Samples = std::vector<std::pair<std::optional<double>, double>>;  // Utilisation, watts.
  struct Row {
    std::string why;
    Samples samples;
    std::optional<double> power;
  };
  const std::vector<Row> rows{
      {"power lags behind the load",
       {{0, 80}, {99, 110}, {99, 400}, {99, 600}, {99, 600}, {99, 600}},
       600},
      {"busy for a second", {{0, 80}, {0, 80}, {0, 80}, {99, 110}, {99, 400}, {0, 300}}, {}},
      {"never seen busy", Samples(20, {0, 80}), {}},
      {"no utilisation to tell by", Samples(20, {std::nullopt, 80}), {}},
      {"a light load", Samples(20, {4, 120}), 120},
  };
  for (const Row& row : rows) {
    measure::Telemetry telemetry{.samples = {{"0"}}, .devices_were_assigned = true};
    for (const auto& [utilisation, watts] : row.samples) {
      telemetry.samples.push_back({.device = "0",
                                   .seconds = telemetry.samples.back().seconds + 0.5,
                                   .utilisation = utilisation,
                                   .watts = watts,
                                   .clock_mhz = 1980});
    }
    RunResult run{.metrics = {{"throughput", {1200}}, {"wall_time", {3}}}};
    measure::add_telemetry(telemetry, run);
    EXPECT_EQ(value_of(run.metrics, "power"), row.power) << row.why;
    EXPECT_EQ(value_of(run.metrics, "work_per_joule"),
              row.power ? std::optional(1200 / *row.power) : std::nullopt)
        << row.why;
    EXPECT_EQ(run.metrics.contains("clock"), row.power.has_value()) << row.why;
    EXPECT_TRUE(run.metrics.contains("energy")) << row.why;
  }
}

TEST(Telemetry, ASharedMeterCountsOnlyIfTheJobUsedEveryDevice) {
  for (const bool uses_both : {true, false}) {
    measure::Telemetry telemetry;
    for (const double second : {0, 1, 2}) {
      for (const bool is_first : {true, false}) {
        telemetry.samples.push_back({.device = is_first ? "0" : "1",
                                     .seconds = second,
                                     .memory_mib = is_first || uses_both ? 100 * second : 0,
                                     .watts = is_first ? 300 : 0,
                                     .shares_power_meter = true});
      }
    }
    RunResult run{.metrics = {{"wall_time", {2}}}};
    measure::add_telemetry(telemetry, run);
    EXPECT_EQ(value_of(run.metrics, "energy"), uses_both ? std::optional(600.0) : std::nullopt);
  }
}

}  // namespace
}  // namespace runbench::test
