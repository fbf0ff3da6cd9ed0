// Gives a step the allocation's whole share of each node.
//
// One task starts all the ranks of a node, but an allocation is often described per rank, as in
// `--ntasks-per-node=8 --cpus-per-task=12 --gpus-per-task=1`. srun reads that description from its
// environment, and would give the one task the CPUs and GPUs of a single rank.
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "launch/slurm/client.hpp"
#include "launch/slurm/node.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::slurm {
namespace {

/// Without these variables, a step gets all the job's CPUs and memory on its nodes, and binds its
/// task to none of them. srun reads SRUN_CPUS_PER_TASK in 22.05, and SLURM_CPUS_PER_TASK
/// from 23.11.
constexpr std::array kHiddenFromSrun{
    // CPUs
    "SLURM_CPUS_PER_GPU", "SLURM_CPUS_PER_TASK", "SRUN_CPUS_PER_TASK", "SLURM_EXACT",
    "SLURM_EXCLUSIVE",
    // Memory
    "SLURM_MEM_BIND", "SLURM_MEM_PER_CPU", "SLURM_MEM_PER_GPU", "SLURM_MEM_PER_NODE",
    // Devices
    "SLURM_GPUS", "SLURM_GPUS_PER_NODE", "SLURM_GPUS_PER_SOCKET", "SLURM_GPUS_PER_TASK",
    "SLURM_GPU_BIND", "SLURM_GRES", "SLURM_STEP_GRES", "SLURM_TRES_BIND", "SLURM_TRES_PER_TASK",
    // The layout of tasks
    "SLURM_DISTRIBUTION", "SLURM_NTASKS_PER_CORE", "SLURM_NTASKS_PER_GPU", "SLURM_NTASKS_PER_TRES"};

void rename_variable(const std::string& from, const std::string& to) {
  const std::optional<std::string> value = system::variable(from);
  if (value) ::setenv(to.c_str(), value->c_str(), 1);
  ::unsetenv(from.c_str());
}

std::string hidden_name(const std::string& name) { return "RUNBENCH_HIDDEN_" + name; }

/// A step that asks for no GPUs inherits the job's request. That gives it the right ones only if
/// the job asked for them by the node.
bool would_inherit_wrong_gpus() {
  constexpr std::array kVariables{"SLURM_GPUS", "SLURM_GPUS_PER_SOCKET", "SLURM_GPUS_PER_TASK",
                                  "SLURM_NTASKS_PER_GPU", "SLURM_NTASKS_PER_TRES"};
  return scan::contains(system::variable("SLURM_TRES_PER_TASK").value_or(""), "gpu") ||
         std::ranges::any_of(kVariables,
                             [](const char* name) { return system::variable(name).has_value(); });
}

/// Only a total describes nodes with different numbers of GPUs. It is used for nothing else, since
/// Slurm gives an overlapping step that asks for a total just one GPU on each node but the last.
void ask_for_allocated_gpus(std::vector<std::string>& srun) {
  const GpuCounts gpus = Client(system::current_environment()).allocated_gpus();
  const Value nodes = system::variable("SLURM_JOB_NUM_NODES").value_or("1");
  const bool is_uneven = gpus.total > gpus.fewest_on_a_node * nodes.number();
  const bool has_all_nodes = std::ranges::count(srun, "--nodes=" + nodes.text()) > 0;
  if (is_uneven && has_all_nodes && !system::variable("SLURM_OVERLAP")) {
    srun.insert(srun.begin() + 1, fmt::format("--gpus={}", gpus.total));
  } else if (gpus.fewest_on_a_node > 0) {
    srun.insert(srun.begin() + 1, fmt::format("--gres=gpu:{}", gpus.fewest_on_a_node));
  }
}

}  // namespace

void exec_step(std::vector<std::string> srun) {
  const auto is_gres = [](const std::string& word) { return word.starts_with("--gres="); };
  if (std::ranges::none_of(srun, is_gres) && would_inherit_wrong_gpus())
    ask_for_allocated_gpus(srun);
  for (const char* name : kHiddenFromSrun) rename_variable(name, hidden_name(name));
  // srun would look for the allocation on the first cluster of the list.
  if (const auto own = system::variable("SLURM_CLUSTER_NAME");
      own && system::variable("SLURM_CLUSTERS"))
    ::setenv("SLURM_CLUSTERS", own->c_str(), 1);

  std::vector<char*> argv(srun.size() + 1);
  std::ranges::transform(srun, argv.begin(), [](std::string& word) { return word.data(); });
  ::execvp(argv.front(), argv.data());
  throw Error(fmt::format("cannot start {}: {}", srun.front(), std::strerror(errno)));
}

void restore_hidden_variables() {
  for (const char* name : kHiddenFromSrun) rename_variable(hidden_name(name), name);
}

}  // namespace runbench::slurm
