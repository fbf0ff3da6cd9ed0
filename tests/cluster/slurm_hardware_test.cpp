#include "cluster/slurm_cluster.hpp"

namespace runbench::test {
namespace {

TEST_F(Slurm, OnlyRunsOnLikeNodesAreCompared) {
  write("bin/nvidia-smi", read(source_path("tests/fixtures/nvidia-smi")));
  const auto run_on = [&](const std::string& node, const std::string& gpu, const Words& flags,
                          int code) {
    write("gpus.json", R"({"count": 1, "names": [")" + gpu + R"("]})");
    on_login({"scontrol", "update", "node=node[1-2]", "state=undrain"});
    drain(node == "node1" ? "node2" : "node1");
    const Value results = results_of(
        job("echo tps: 100", Words{"--executor", "slurm", "--no-telemetry"} + flags), code);
    EXPECT_EQ(results["provenance"]["host"]["name"], node);
    return results["comparison"];
  };
  run_on("node1", "A100", {"--out", "base"}, 0);
  EXPECT_EQ(run_on("node2", "A100", {"--baseline", "base"}, 0)["verdict"], "pass");
  const Value unlike = run_on("node2", "H100", {"--baseline", "base"}, 3);
  EXPECT_THAT(column(unlike["cases"], "verdict"), ElementsAre("unchecked"));
  run_on("node2", "H100", {"--baseline", "base", "--slurm", "partition=urgent"}, 0);
}

}  // namespace
}  // namespace runbench::test
