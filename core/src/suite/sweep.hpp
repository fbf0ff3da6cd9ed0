#pragma once

#include <map>
#include <string>
#include <vector>

#include "runbench/plugin/detail/documents.hpp"
#include "runbench/suite.hpp"
#include "suite/config.hpp"

namespace runbench {

RUNBENCH_FIELDS(SlurmRequest, nodes, trains_on_each_node, gres, options);
RUNBENCH_FIELDS(PlannedCase, id, params, plan, slurm);

namespace suite {

/// A suite that has been planned. It is all that `resume` needs, and it holds no secret variable.
struct Sweep {
  SuitePlan plan;
  Config config;  ///< It includes the plugin's defaults. Only its document is stored.
  std::vector<std::string> columns;
  std::vector<Ratio> ratios;
  std::vector<Gate> gates;
  std::vector<std::string> best_by;
  std::string accelerator;
  std::map<std::string, std::string> plugin_files;  ///< The file of each plugin that is in use.
  bool open_ended = false;  ///< If set, a search decides how many runs each case gets.
};

void fields(auto& io, Sweep& self) {
  io("plugin", self.plan.plugin);
  io("suite", self.config.document);
  RUNBENCH_MEMBERS(columns, ratios, gates, best_by, accelerator, plugin_files, open_ended);
  io("setup", self.plan.setup);
  io("cases", self.plan.cases);
}

}  // namespace suite
}  // namespace runbench
