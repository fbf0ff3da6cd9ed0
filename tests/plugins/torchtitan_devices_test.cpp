#include "formats/files.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

using TorchtitanDevices = Workspace;

TEST_F(TorchtitanDevices, AreAllTheTilesOfIntelCards) {
  write("bin/xpu-smi", formats::read_text(source_path("tests/fixtures/gpu-smi")));
  for (const char* file : {"__init__.py", "models/llama3/x", "config/loader.py"})
    write(fs::path("titan/torchtitan") / file, "");
  write("titan/run_train.sh", "#!/bin/sh\n");
  EXPECT_THAT(runbench({"plan", "--plugin", "torchtitan", "--root", "titan"}).out,
              AllOf(HasSubstr("NGPU=4 "), HasSubstr("ZE_AFFINITY_MASK=0,1,2,3 ")));
}

}  // namespace
}  // namespace runbench::test
