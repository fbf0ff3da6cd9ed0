// Works out what each case asks of Slurm, from the suite's `slurm` key.
#pragma once

#include <optional>

#include "devices/vendor.hpp"
#include "runbench/plugin/launcher.hpp"
#include "runbench/suite.hpp"
#include "suite/config.hpp"
#include "suite/placeholders.hpp"

namespace runbench::suite {

/// Fills in the placeholders of the settings for one case, and checks the result.
SlurmSettings slurm_settings(const SlurmSettings& given, const Placeholders& placeholders);

int nodes_in(const SlurmSettings& settings);

/// Returns how many devices every job gets on a node, if the suite runs under Slurm and says so.
std::optional<int> devices_of_each_node(const Config& config);

/// Throws if the plan cannot work with what the settings ask for.
SlurmRequest slurm_request(const SlurmSettings& settings, const Plan& plan,
                           const devices::Vendor& vendor, const Context& context);

}  // namespace runbench::suite
