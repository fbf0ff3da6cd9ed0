#include "determinism.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

#include "names.hpp"

namespace runbench::mindspeed {
namespace {

constexpr const char* kSiteCustomize =
#include "sitecustomize.py.inc"
    ;
constexpr const char* kHookSource =
#include "determinism_hook.py.inc"
    ;

constexpr std::string_view kHookMark = "[runbench hook] ";
constexpr std::size_t kPreciseDecimals = 16;

const char* effect(bool took_effect) { return took_effect ? "applied" : "missed"; }

}  // namespace

Word make_deterministic(Plan& plan) {
  plan.commands.front().env.insert({{"HCCL_DETERMINISTIC", "true"},
                                    {"ASCEND_LAUNCH_BLOCKING", "1"},
                                    {"NCCL_DETERMINISTIC", "1"},
                                    {"PYTHONHASHSEED", "42"}});
  plan.files.push_back({"hook/sitecustomize.py", kSiteCustomize});
  plan.files.push_back({"hook/runbench_hook.py", kHookSource});
  return Word::run_dir() + "/hook";
}

void Adjustments::read_hook_line(std::string_view line) {
  const std::string_view said = scan::trimmed(scan::after(line, kHookMark).value_or(""));
  if (said.starts_with("could not seed ")) {
    seeding_fault_ = said;
  } else if (const auto library = scan::after(said, "seeded ")) {
    seeded_.emplace(*library);
  }
}

void Adjustments::note_printed(std::string_view metric, std::string_view numeral) {
  const std::string_view decimals = scan::after(numeral, ".").value_or("");
  auto found = is_precise_.find(metric);
  if (found == is_precise_.end()) found = is_precise_.emplace(metric, true).first;
  found->second &= decimals.size() >= kPreciseDecimals;
}

bool Adjustments::is_deterministic() const {
  return wanted_.value_or(!seeded_.empty() || !seeding_fault_.empty());
}

void Adjustments::add_facts(Samples& out) const {
  if (wanted_ == false) out.fact(kDeterministic, "false");
  if (!is_deterministic()) return;
  out.fact(kDeterministic, "true");
  out.fact("seeding", effect(is_seeded()));
  if (!seeded_.empty()) out.fact("seeded", fmt::to_string(fmt::join(seeded_, ",")));
  for (const auto& [metric, is_precise] : is_precise_)
    out.fact(metric + "_precision", effect(is_precise));
}

std::optional<std::string> Adjustments::shortfall() const {
  if (!is_deterministic()) return std::nullopt;
  std::vector<std::string> missed;
  if (!is_seeded())
    missed.push_back(seeding_fault_.empty() ? "seeding" : "seeding, which " + seeding_fault_);
  for (const auto& [metric, is_precise] : is_precise_) {
    if (!is_precise) missed.push_back(fmt::format("{} decimals of {}", kPreciseDecimals, metric));
  }
  if (missed.empty()) return std::nullopt;
  return fmt::format("these adjustments for determinism did not take effect: {}",
                     fmt::join(missed, "; "));
}

}  // namespace runbench::mindspeed
