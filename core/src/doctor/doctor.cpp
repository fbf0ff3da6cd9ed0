#include "runbench/doctor.hpp"

#include "doctor/checks.hpp"
#include "formats/text.hpp"
#include "store/directory_lock.hpp"
#include "suite/config.hpp"

namespace runbench {
namespace {

using checks::Findings;

std::optional<suite::Planned> checked_plan(Findings findings, const Suite& suite,
                                           Registry& registry) {
  std::optional<suite::Planned> planned;
  if (findings.passes(
          [&] { planned = suite::plan_sweep(suite, loader::catalog_of(registry), findings); })) {
    const SuitePlan& plan = planned->sweep.plan;
    findings.ok(plan.plugin + " plans " + formats::counted(plan.cases.size(), "case"));
  }
  return planned;
}

}  // namespace

Diagnosis doctor(const Suite& suite, Registry& registry) {
  Diagnosis diagnosis;
  checks::check_installation({diagnosis, "runbench"}, registry);
  checks::check_tools({diagnosis, "tools"});

  suite::Config given;
  Findings(diagnosis, "suite").passes([&] { given = suite::read_config(suite.document()); });
  const auto planned =
      given.plugin.is_null() ? std::nullopt : checked_plan({diagnosis, "suite"}, suite, registry);
  if (planned) {
    checks::check_suite(diagnosis, *planned, registry);
  } else {
    Findings findings(diagnosis, "devices");
    const Value chosen = given.plugin.is_null() ? given.policy.devices : Value();
    findings.passes(
        [&] { checks::check_devices(findings, devices::find_pool(chosen, ""), false); });
  }
  const auto& out = (planned ? planned->config : given).out;
  checks::check_disk({diagnosis, "disk"},
                     std::filesystem::absolute(out.value_or(store::kDefaultParent)));
  return diagnosis;
}

}  // namespace runbench
