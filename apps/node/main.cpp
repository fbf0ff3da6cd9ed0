// A Slurm job runs this on each node, in its run's directory. Its output goes to Slurm's log.
// Given an srun command line, it starts that step instead.
#include <cstdio>

#include "interruption.hpp"
#include "launch/slurm/node.hpp"

namespace {

class SlurmLog final : public runbench::Observer {
 public:
  void note(const std::string& message) override { std::fprintf(stderr, "%s\n", message.c_str()); }
  void warning(const std::string& message) override { note("warning: " + message); }
};

}  // namespace

int main(int argc, char** argv) {
  SlurmLog log;
  try {
    if (argc > 1) runbench::slurm::exec_step({argv + 1, argv + argc});
    runbench::slurm::restore_hidden_variables();
    const runbench::cli::Interruption interruption;
    const bool succeeded =
        runbench::slurm::run_on_node(std::filesystem::current_path(), log, interruption.token());
    return interruption.exit_code(succeeded ? 0 : 1);
  } catch (const std::exception& error) {
    log.note(std::string("runbench-node: ") + error.what());
    return 2;
  }
}
