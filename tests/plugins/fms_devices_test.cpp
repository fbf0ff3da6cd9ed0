#include "formats/files.hpp"
#include "plugins/fms_checkout.hpp"

namespace runbench::test {
namespace {

using FmsDevices = FmsCheckout;

TEST_F(FmsDevices, AreAnyVendorsGpus) {
  write_scenarios("scenarios:\n- name: one\n  arguments:\n    model_name_or_path: [org/m]\n");
  const Words plan{"plan", "--plugin=fms", "--filter=none", "--effective-batch-size=8"};
  for (const auto& [tool, variable] :
       Variables{{"amd-smi", "ROCR_VISIBLE_DEVICES"}, {"xpu-smi", "ZE_AFFINITY_MASK"}}) {
    write("bin/" + tool, formats::read_text(source_path("tests/fixtures/gpu-smi")));
    EXPECT_THAT(runbench(plan + Words{"--gpus=2"}).out, HasSubstr(variable + "=0,1 "));
    EXPECT_THAT(refusal(plan + Words{"--gpus=8"}), HasSubstr("from " + tool + " holds 4"));
    fs::remove(path("bin/" + tool));
  }
}

}  // namespace
}  // namespace runbench::test
