#include "unit/log_reading.hpp"

namespace runbench::test {
namespace {

TEST_F(LogReading, WarmUpCountsStepsNotLines) {
  const std::string two_ranks =
      "step 10 loss 100\nstep 20 loss 4\nstep 10 loss 100\nstep 20 loss 2\n";
  const RunResult run =
      read(two_ranks, 4096, {.name = "loss", .summary = Summary::mean, .warmup = 1});
  EXPECT_EQ(value_of(run.metrics, "loss"), 3);
  EXPECT_EQ(run.steps, 2);
}

TEST_F(LogReading, ALogCutAtAnyByteNeverGivesAWrongNumber) {
  const std::string log = "step 1 loss 1.25e+2\nstep 2 loss 1,250\n";
  for (std::size_t size = 0; size <= log.size(); ++size) {
    const auto last = value_of(
        read(log.substr(0, size), 4096, {.name = "loss", .summary = Summary::last}).metrics,
        "loss");
    EXPECT_THAT(last, ::testing::AnyOf(std::nullopt, 125, 1250)) << size;
  }
}

}  // namespace
}  // namespace runbench::test
