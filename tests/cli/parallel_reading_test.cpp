// Logs that are read on several threads: long ones, and many at once.
#include <fmt/format.h>

#include "plugins/log_figures.hpp"

namespace runbench::test {
namespace {

class ParallelReading : public Workspace {
 protected:
  static std::string steps_at(int rate, int first, int last) {
    std::string log;
    for (int step = first; step <= last; ++step)
      log += fmt::format("\x1b[31mstep: {}  loss: 2.5  memory: 4GiB(5%)  tps: {}\n", step, rate);
    return log;
  }

  static Words rates_in(const Value& results) {
    Words rates;
    for (const Value& result : results["cases"].list())
      rates.push_back(Value(figure(result, "throughput").number()).text());
    return rates;
  }
};

TEST_F(ParallelReading, ALongLogLosesNoLine) {
  const std::string log = steps_at(100, 1, 20'000) + steps_at(300, 20'001, 39'999);
  write("long.log", log + "torch.OutOfMemoryError: CUDA out of memory.\n");
  const Value run = json_of({"parse", "long.log"}, 3)["cases"].list().at(0)["runs"].list().at(0);
  EXPECT_EQ(run["steps"], 39'999);
  EXPECT_EQ(figure(run, "throughput").number(), 200) << "one value more or less would tip it";
  EXPECT_EQ(run["failure"]["kind"], "oom");
  EXPECT_EQ(run["failure"]["line"], 40'000);
}

TEST_F(ParallelReading, DamageThatIsFoundAheadIsReported) {
  std::string archive = execute({"gzip"}, steps_at(100, 1, 60'000)).out;
  archive[archive.size() - 6] ^= 1;  // In the checksum.
  write("long.log.gz", archive);
  EXPECT_THAT(refusal({"parse", "long.log.gz"}), HasSubstr("is damaged"));
}

TEST_F(ParallelReading, ManyLogsKeepTheirOrder) {
  Words logs;
  Words rates;
  for (int rate = 30; rate > 0; --rate) {
    logs.push_back(fmt::format("{}.log", rate));
    rates.push_back(std::to_string(rate));
    write(logs.back(), steps_at(rate, 1, rate % 7 == 2 ? 5'000 : 9) + "Training completed\n");
  }
  EXPECT_EQ(rates_in(json_of(Words{"parse"} + logs)), rates);
  EXPECT_THAT(refusal(Words{"parse"} + logs + Words{"first.log", "second.log"}),
              AllOf(HasSubstr("first.log"), Not(HasSubstr("second.log"))));
}

TEST_F(ParallelReading, RunsThatAreReadAgainKeepTheirCases) {
  write("suite.yaml", R"(plugin: command
options:
  command: [echo, "tps: {rate}"]
  metrics: {throughput: {pattern: 'tps: (\d+)'}}
matrix: {rate: [1, 2, 3, 4, 5, 6, 7, 8]}
repeat: 2
)");
  const Value stored = json_of({"run", "suite.yaml", "--out", "out"});
  const Value again = json_of({"parse", "out"});
  EXPECT_THAT(rates_in(again), ElementsAre("1", "2", "3", "4", "5", "6", "7", "8"));
  EXPECT_EQ(again["cases"], stored["cases"]);
}

}  // namespace
}  // namespace runbench::test
