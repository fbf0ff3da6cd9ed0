// The mindspeed plugin's start-up hook, with real Python and real PyTorch on the CPU. The logging
// modules are model-written, in the styles of the real ones.
#include "plugins/megatron_log.hpp"
#include "stacks/stack.hpp"

namespace runbench::test {
namespace {

constexpr const char* kFormatStyle = R"py(
def training_log(iteration, total, loss, grad_norm, params_norm):
    text = ' iteration {:8d}/{:8d} | elapsed time per iteration (ms): 5.0 |'.format(iteration, total)
    text += ' learning rate: {:.6E} |'.format(0.05)
    text += ' {}: {:.6E} |'.format('lm loss', loss)
    text += ' grad norm: {:.3f} |'.format(grad_norm)
    print(text + ' params norm: {:.3f} |'.format(params_norm))
)py";

constexpr const char* kFStringStyle = R"py(
def training_log(iteration, total, loss, grad_norm, params_norm):
    text = f' iteration {iteration:8d}/{total:8d} | elapsed time per iteration (ms): 5.0 |'
    text += ' {}: {:.6E} |'.format('lm loss', loss)
    print(text + f' grad norm: {grad_norm:.3f} |' + f" params norm: {params_norm:.3f} |")
)py";

constexpr const char* kTemplateStyle = R"py(
TEMPLATE = " iteration {}/{} | elapsed time per iteration (ms): 5.0 | lm loss: {:.6E} | grad norm: {:.3f} |"
def training_log(*figures):
    print(TEMPLATE.format(*figures))
)py";

class MindspeedStack : public Workspace {
 protected:
  MindspeedStack() {
    write("suite/megatron/training/training.py", kFormatStyle);
    write("suite/mindspeed_llm/training/training.py", kFStringStyle);
    write("suite/mindspeed_llm/fsdp2/monitor.py", kTemplateStyle);
    write("suite/elsewhere.py", kFStringStyle);
    fs::copy_file(source_path("tests/stacks/mindspeed/pretrain.py"), path("suite/pretrain.py"));
    fs::create_directories(path("suite/baseline_results"));
  }

  void set_case(const std::string& command) {
    write("suite/shell_scripts/tiny.sh", "NPUS_PER_NODE=1\n" + command + '\n');
  }

  /// Logs one record by that module, with no wait for PyTorch.
  void log_once_by(const std::string& module) {
    set_case("python -c 'import " + module + " as m; m.training_log(1, 1, 1/3, 2/3, 4/3)'");
  }

  Value run_suite(const Words& flags, int code) {
    const Words suite{"run", "--plugin=mindspeed", "--root=suite", "--devices=0", "--python"};
    return json_of(suite + Words{stack_python("torch")} + flags, code)["cases"]
        .list()
        .at(0)["runs"]
        .list()
        .at(0);
  }

  std::string log_of(const Value& run, const fs::path& out) const {
    return read(out / run["directory"].text() / "train.log");
  }
};

TEST_F(MindspeedStack, TwoRunsAgreeToTheLastBit) {
  set_case("python suite/pretrain.py mindspeed_llm.training.training");
  const Value first = run_suite({"--rules=exact", "--out=first"}, 3);  // It has no baseline yet.
  ASSERT_EQ(ending(first), "ok") << log_of(first, "first");
  for (const char* fact :
       {"seeding", "loss_precision", "grad_norm_precision", "params_norm_precision"})
    EXPECT_EQ(first["facts"][fact], "applied") << fact;
  EXPECT_THAT(log_of(first, "first"), HasSubstr("deterministic algorithms: True"));

  const Value second = run_suite({"--rules=exact", "--baselines=first/baseline_results"}, 0);
  EXPECT_EQ(curve_of(second, "loss"), curve_of(first, "loss"));
  run_suite({"--rules=exact", "--baselines=first/baseline_results", "--no-deterministic"}, 1);
}

TEST_F(MindspeedStack, WidensEveryStyleAndLeavesNoTraceInTheBytecodeCache) {
  for (const char* module : {"megatron.training.training", "mindspeed_llm.training.training",
                             "mindspeed_llm.fsdp2.monitor"}) {
    SCOPED_TRACE(module);
    log_once_by(module);
    for (int round = 0; round < 2; ++round) {  // The second finds what the first cached.
      const Value hooked = run_suite({"--deterministic"}, 3);
      EXPECT_THAT(curve_of(hooked, "loss"), ElementsAre(0.3333333333333333));
      EXPECT_THAT(curve_of(hooked, "grad_norm"), ElementsAre(0.6666666666666666));
      EXPECT_THAT(curve_of(run_suite({"--no-deterministic"}, 3), "loss"), ElementsAre(0.3333333));
    }
  }
  EXPECT_EQ(read("suite/megatron/training/training.py"), kFormatStyle);
}

TEST_F(MindspeedStack, SaysWhatItCouldNotAdjust) {
  write("suite/torch.py", "def manual_seed(seed): raise RuntimeError('no generator')\n");
  log_once_by("torch, elsewhere");
  const Value run = run_suite({"--rules=exact"}, 3);
  EXPECT_EQ(run["facts"]["loss_precision"], "missed");
  EXPECT_THAT(run["failure"]["message"].text(),
              AllOf(HasSubstr("could not seed torch (no generator)"),
                    HasSubstr("16 decimals of grad_norm")));
}

TEST_F(MindspeedStack, SeedsTheNpuOnce) {
  write("suite/torch_npu.py",
        "class npu:\n  def manual_seed_all(seed): print('the NPU has seed', seed, end=';')\n");
  log_once_by("torch_npu, megatron.training.training");
  const Value run = run_suite({"--deterministic", "--out=out"}, 3);
  EXPECT_EQ(run["facts"]["seeded"], "torch_npu");
  EXPECT_THAT(log_of(run, "out"), AllOf(HasSubstr("has seed 42;"), Not(HasSubstr(";the NPU"))));
}

TEST_F(MindspeedStack, KeepsTheUsersSitecustomize) {
  write("theirs/sitecustomize.py", "print('theirs ran')\nANSWER = 'it is theirs'\n");
  env["PYTHONPATH"] = path("theirs");
  set_case(
      "python -c 'import sitecustomize, megatron.training.training as m\n"
      "print(sitecustomize.ANSWER); m.training_log(1, 1, 1/3, 1, 1)'");
  const Value run = run_suite({"--deterministic", "--out=out"}, 3);
  EXPECT_THAT(log_of(run, "out"), ::testing::StartsWith("theirs ran\nit is theirs\n"));
  EXPECT_EQ(run["facts"]["loss_precision"], "applied");
}

}  // namespace
}  // namespace runbench::test
