// Real traces, against values that were computed without runbench.
#include "why/why_fixture.hpp"

namespace runbench::test {
namespace {

class RealTraces : public Why {
 protected:
  void SetUp() override {
    if (!fs::exists(corpus_path("traces"))) GTEST_SKIP() << "there is no corpus";
  }

  static fs::path trace(const std::string& name) {
    return corpus_path("traces/" + name + ".json.gz");
  }
  Value compared(const std::string& base, const std::string& candidate) {
    return json_of({"why", trace(base), trace(candidate)});
  }

  static void expect_same_time(const Value& milliseconds, const Value& microseconds) {
    EXPECT_NEAR(milliseconds.number() * 1000, microseconds.number(), 0.01);
  }

  static void expect_steps(const Value& found, const Value& expected) {
    ASSERT_EQ(found.list().size(), expected.list().size());
    for (std::size_t i = 0; i < found.list().size(); ++i) {
      const Value& step = found.list()[i];
      EXPECT_EQ(step["number"], expected.list()[i]["number"]);
      EXPECT_EQ(step["kernels"], expected.list()[i]["kernels_launched"]);
      expect_same_time(step["time"], expected.list()[i]["duration_us"]);
      expect_same_time(step["kernel_time"], expected.list()[i]["kernel_us"]);
    }
  }

  static void expect_kernels(const Value& found, const Value& expected) {
    const Value::List& largest = expected["top_kernels"].list();
    for (std::size_t i = 0; i < largest.size(); ++i) {
      EXPECT_EQ(found.list().at(i)["name"], largest[i]["name"]);
      EXPECT_EQ(found.list().at(i)["count"], largest[i]["count"]);
      expect_same_time(found.list().at(i)["total_ms"], largest[i]["total_us"]);
    }
    double total = 0;
    for (const Value& kernel : found.list()) total += kernel["total_ms"].number();
    expect_same_time(total, expected["kernel_total_us"]);
  }
};

TEST_F(RealTraces, EachGivesItsStepsKernelsAndSplit) {
  for (const std::string name :
       {"resnet50-workers0", "resnet50-workers4", "resnet50-workers4-later", "embedding-rank0",
        "embedding-rank1", "a100-graphs-triton", "mi300-ddp-stacks"}) {
    SCOPED_TRACE(name);
    const Value expected = read_json(corpus_path("traces/" + name + ".expected.json"));
    const Value found = json_of({"why", trace(name)});
    expect_steps(found["each_step"], expected["steps"]);
    expect_kernels(found["kernels"], expected);
    for (const auto& [part, time] : found["device_totals"].map())
      expect_same_time(time, expected["gpu"][part + "_us"]);
    double sum = 0;
    for (const auto& [category, time] : found["categories"].map()) sum += time.number();
    EXPECT_NEAR(sum, found["step_time"].number(), 1e-6);
  }
}

TEST_F(RealTraces, ALoaderWithoutWorkersIsTheCause) {
  const Value found = compared("resnet50-workers4", "resnet50-workers0");
  EXPECT_EQ(found["verdict"], "slower");
  EXPECT_EQ(found["causes"].list().at(0)["category"], "data");
  EXPECT_NEAR(found["causes"].list().at(0)["new"].number(), 69, 1);
  EXPECT_THAT(column(found["causes"], "category"), Not(Contains("compute")));
}

TEST_F(RealTraces, LaterStepsOfTheSameJobAreNoChange) {
  const Value found = compared("resnet50-workers4", "resnet50-workers4-later");
  EXPECT_EQ(found["verdict"], "same");
  EXPECT_THAT(found["causes"].list(), IsEmpty());
}

TEST_F(RealTraces, TwoRanksHaveTheSameStepAndUnevenWork) {
  const Value found = compared("embedding-rank0", "embedding-rank1");
  EXPECT_EQ(found["verdict"], "same");
  const Value& cause = found["causes"].list().at(0);
  EXPECT_EQ(cause["category"], "compute");
  EXPECT_NEAR(cause["new"].number() - cause["base"].number(), 31, 1);
  EXPECT_THAT(cause["items"].list().at(0)["name"].text(), HasSubstr("split_embedding"));
}

}  // namespace
}  // namespace runbench::test
