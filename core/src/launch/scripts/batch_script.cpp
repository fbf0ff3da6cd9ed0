#include "launch/scripts/batch_script.hpp"

#include <fmt/format.h>

#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "system/environment.hpp"

namespace runbench::slurm {
namespace {

/// Each task starts a whole node's ranks, so it is bound to no CPU. A site's WaitTime would end
/// the first node's task, which may have more to do than the others. The first runbench-node
/// prepares srun's environment, as slurm/node.cpp describes.
std::vector<std::string> srun(const SlurmRequest& request) {
  std::vector<std::string> argv{node_program(),
                                "srun",
                                fmt::format("--nodes={}", request.nodes),
                                fmt::format("--ntasks={}", request.nodes),
                                "--ntasks-per-node=1",
                                "--cpu-bind=none",
                                "--kill-on-bad-exit=1",
                                "--wait=0",
                                "--export=ALL"};
  if (!request.gres.empty()) argv.push_back("--gres=" + request.gres);
  argv.push_back(node_program());
  return argv;
}

/// sbatch reads quotes in a directive much as a shell does.
std::string directives(const std::vector<std::string>& options) {
  std::string out;
  for (const std::string& word : options)
    out += (word.starts_with('-') ? "\n#SBATCH " : " ") + formats::shell_quote(word);
  return out;
}

}  // namespace

std::string node_program() { return system::private_directory() / "runbench-node"; }

std::vector<std::string> sbatch_options(const SlurmRequest& request) {
  std::vector<std::string> options{fmt::format("--nodes={}", request.nodes)};
  if (!request.gres.empty()) options.push_back("--gres=" + request.gres);
  options.insert(options.end(), {"--no-requeue", "--export=ALL", "--output=" + log_name()});
  options.insert(options.end(), request.options.begin(), request.options.end());
  return options;
}

std::string batch_script(const SlurmRequest& request) {
  std::vector<std::string> words =
      request.trains_on_each_node ? srun(request) : std::vector{node_program()};
  for (std::string& word : words) word = formats::shell_quote(word);
  return fmt::format("#!/bin/sh{}\nexec {}\n", directives(sbatch_options(request)),
                     formats::join(words, " "));
}

std::vector<std::string> step_command(const SlurmRequest& request) {
  // A trainer that starts its own ranks needs the whole allocation, which a step would hide.
  if (request.nodes > 1 && !request.trains_on_each_node) return {node_program()};
  return srun(request);
}

}  // namespace runbench::slurm
