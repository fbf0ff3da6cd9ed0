#include "launch/baseline.hpp"

#include "compare/compare.hpp"
#include "store/result_directory.hpp"
#include "store/sources.hpp"
#include "suite/unused_flags.hpp"

namespace runbench::launch {

suite::Config judging_config(const suite::Sweep& sweep) {
  suite::Config config = sweep.config;
  config.plugin = sweep.plan.plugin;
  config.judging.subset |= !config.only.map().empty();
  config.only = {};
  return config;
}

std::optional<Results> read_baseline(const suite::Planned& planned, Registry& registry) {
  const suite::Sweep& sweep = planned.sweep;
  const auto& path = planned.config.judging.baseline;
  if (!path) {
    suite::refuse_judging_flags(planned, registry.load(sweep.plan.plugin).description);
    return std::nullopt;
  }
  Results base = store::read_any(*path, judging_config(sweep), loader::catalog_of(registry));
  comparison::compare(base, store::pending_results(sweep), judging_config(sweep), registry);
  return base;
}

}  // namespace runbench::launch
