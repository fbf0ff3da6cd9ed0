#include "launch/baseline.hpp"

#include "formats/tree.hpp"
#include "runbench/compare.hpp"
#include "runbench/read.hpp"
#include "store/result_directory.hpp"
#include "suite/unused_flags.hpp"

namespace runbench::launch {

Suite suite_of(const suite::Sweep& sweep) {
  Value document = sweep.document;
  document.set("plugin", sweep.plan.plugin);
  if (!document["only"].map().empty()) document.set("subset", true);
  document.erase("only");
  return Suite(std::move(document));
}

std::optional<Results> read_baseline(const suite::Planned& planned, Registry& registry) {
  const suite::Sweep& sweep = planned.sweep;
  const Value& path = planned.document["baseline"];
  if (path.is_null()) {
    suite::refuse_judging_flags(planned, registry.load(sweep.plan.plugin).description);
    return std::nullopt;
  }
  Results base = read_results(formats::path_of(path), suite_of(sweep), registry);
  compare(base, store::pending_results(sweep), suite_of(sweep), registry);
  return base;
}

}  // namespace runbench::launch
