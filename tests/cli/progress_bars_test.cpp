// A progress bar is progress for --stall while it advances.
#include "plugins/log_figures.hpp"

namespace runbench::test {
namespace {

class ProgressBars : public Workspace {
 protected:
  /// The script can call `bar LABEL COUNT TOTAL`. The parser finds no step in a bar.
  std::string ending_of(const Words& limits, const std::string& script) {
    const std::string bar =
        R"(bar() { printf '\r%s 50%%|##  | %d/%d [00:01<00:01, 9.1it/s]' "$1" $2 $3; }; )";
    const std::string closing = R"(; echo "{'train_runtime': 4.0, 'train_loss': 2.5}")";
    const Words run{"run", "--format", "json", "--plugin", "command", "--parser", "fms"};
    const Finished finished =
        runbench(run + limits + Words{"--", "sh", "-c", bar + script + closing});
    return ending(finished.json()["cases"].list().at(0)["runs"].list().at(0));
  }
};

TEST_F(ProgressBars, ABarThatAdvancesIsNoStall) {
  EXPECT_EQ(ending_of({"--stall", "3s", "--startup", "3s"},
                      "for i in $(seq 40); do bar '' $i 40; sleep 0.1; done"),
            "ok");
}

TEST_F(ProgressBars, ABarThatIsOnlyRepaintedIsAStall) {
  EXPECT_EQ(ending_of({"--stall", "0.5s", "--startup", "1h", "--timeout", "60s"},
                      "while true; do bar '' 7 40; sleep 0.05; done"),
            "stalled");
}

TEST_F(ProgressBars, ABarOfLoadingLeavesTheJobInItsStartUp) {
  EXPECT_EQ(ending_of({"--stall", "0.2s", "--startup", "1h"},
                      "bar 'Loading checkpoint shards:' 1 2; sleep 1; bar '' 5 5; sleep 1"),
            "ok");
}

}  // namespace
}  // namespace runbench::test
