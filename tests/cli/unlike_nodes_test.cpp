// Speeds from the unlike nodes of a Slurm cluster give no verdict, however the base is stored.
#include <fmt/format.h>

#include "cli/shell_jobs.hpp"
#include "formats/json.hpp"

namespace runbench::test {
namespace {

class UnlikeNodes : public ShellJobs {
 protected:
  /// Writes the results of one case, with a run on each of the `hardware`.
  void write_results(const std::string& file, int speed, const Words& hardware,
                     const std::string& chosen) {
    const Value metrics = Value::Map{
        {"throughput", Value::Map{{"value", speed}, {"unit", "tokens/s"}, {"better", "higher"}}}};
    Value::List runs;
    for (const std::string& kind : hardware) {
      const Value facts =
          kind.empty() ? Value::Map() : Value::Map{{"hardware", kind}, {"chosen_nodes", chosen}};
      runs.emplace_back(Value::Map{{"status", "ok"}, {"metrics", metrics}, {"facts", facts}});
    }
    const Value point = Value::Map{{"id", "default"},
                                   {"params", Value::Map()},
                                   {"status", "ok"},
                                   {"metrics", metrics},
                                   {"runs", runs}};
    const Value gate = Value::Map{{"metric", "throughput"}, {"margin", 0.02}};
    write(file, formats::to_json(Value::Map{{"format", 1},
                                            {"plugin", "command"},
                                            {"columns", Value::List{"throughput"}},
                                            {"gates", Value::List{gate}},
                                            {"cases", Value::List{point}}}));
  }
};

TEST_F(UnlikeNodes, GiveNoVerdict) {
  struct Row {
    const char* why;
    Words base;
    Words candidate;
    int code;
    const char* chosen = "any";
  };
  for (const auto& [why, base, candidate, code, chosen] : std::vector<Row>{
           {"like nodes", {"A100", "A100"}, {"A100"}, 0},
           {"a faster node would hide a regression", {"A100"}, {"H100"}, 3},
           {"a later run of the new side", {"A100"}, {"A100", "H100"}, 3},
           {"a later run of the base", {"A100", "V100"}, {"A100"}, 3},
           {"the user compares the hardware", {"A100"}, {"H100"}, 0, "--partition=new"},
           {"a base from release 0.1", {""}, {"H100"}, 0},
       }) {
    SCOPED_TRACE(why);
    write_results("base.json", 100, base, "any");
    write_results("new.json", 101, candidate, chosen);
    write("baseline.json", runbench({"baseline", "base.json"}).out);
    fs::remove(path("history.db"));
    ASSERT_EQ(runbench({"history", "add", "--db", "history.db", "base.json"}).code, 0);
    for (const Words& against : {Words{"base.json"}, {"baseline.json"}, {"--history=history.db"}}) {
      const Finished finished = runbench(Words{"compare"} + against + Words{"new.json"});
      EXPECT_EQ(finished.code, code) << against.front() << '\n' << finished.out << finished.err;
      EXPECT_EQ(finished.out.find("unlike nodes") != std::string::npos, code != 0);
    }
  }
}

TEST_F(UnlikeNodes, AreNotRankedTogether) {
  Value::List cases;
  for (const auto& [speed, kind] : {std::pair(100, "A100"), {300, "H100"}, {200, "A100"}}) {
    write_results("one.json", speed, {kind}, "any");
    Value point = read_json("one.json")["cases"].list().front();
    point.set("id", fmt::format("batch={}", speed));
    point.set("params", Value::Map{{"batch", speed}});
    cases.push_back(point);
  }
  Value results = read_json("one.json");
  results.set("cases", cases);
  write("all.json", formats::to_json(results));
  EXPECT_THAT(runbench({"report", "all.json"}).out, HasSubstr("Best: batch=200"));
}

}  // namespace
}  // namespace runbench::test
