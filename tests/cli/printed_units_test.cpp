// A job may print a time in ms in one run and in s in the next.
#include "plugins/log_figures.hpp"

namespace runbench::test {
namespace {

class PrintedUnits : public Workspace {
 protected:
  Value run(const Words& flags, const std::string& script, int code = 0) {
    const Words metric{"run", "--plugin", "command", "--metric", "step_time=time: (\\S+)"};
    return json_of(metric + flags + Words{"--", "sh", "-c", script}, code);
  }
};

TEST_F(PrintedUnits, AreConvertedBetweenTheSidesOfAComparison) {
  run({"--out", "base"}, "echo time: 900ms");
  run({"--baseline", "base"}, "echo time: 0.9s");
  run({"--baseline", "base"}, "echo time: 1.1s", 1);
}

TEST_F(PrintedUnits, AreConvertedBetweenRepeats) {
  const Value results = run(
      {"--repeat", "2"}, "if [ -e seen ]; then echo time: 1.1s; else echo time: 900ms; fi; >seen");
  EXPECT_EQ(figure(results["cases"].list().at(0), "step_time"), 1000);
}

}  // namespace
}  // namespace runbench::test
