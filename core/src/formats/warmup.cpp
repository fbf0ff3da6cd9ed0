#include "formats/warmup.hpp"

#include <fmt/format.h>

#include "formats/tree.hpp"

namespace runbench::formats {
namespace {

std::string warmup_text(int steps) { return steps == kAutoWarmup ? "auto" : std::to_string(steps); }

}  // namespace

int read_warmup(const Value& value) {
  if (value == "auto") return kAutoWarmup;
  if (!value.if_number())
    throw Error(value.where(), "expected a whole number or 'auto', found " + value.quoted());
  return count_of(value, 0);
}

std::optional<int> choose_warmup(const Value& options, const WarmupRule& rule, Reading& reading) {
  const Value& given = options[kWarmup];
  if (given.is_null()) return std::nullopt;
  const int steps = read_warmup(given);
  if (steps == rule.own) return std::nullopt;
  const char* why_not = steps == kAutoWarmup ? rule.why_not_auto : rule.why_not_zero;
  if (steps <= 0 && why_not != nullptr) {
    throw Error(given.where(), fmt::format("the warm-up cannot be {}: {}", given.quoted(), why_not),
                "give the number of logged steps to leave out, such as 5");
  }
  reading.parsers.front().settings.set(kChosenWarmup, warmup_text(steps));
  return steps;
}

ChosenWarmup::ChosenWarmup(const Value& settings) {
  if (const Value& chosen = settings[kChosenWarmup]; !chosen.is_null())
    steps_ = read_warmup(chosen);
}

void ChosenWarmup::record(Samples& out) const {
  if (steps_) out.fact(kChosenWarmup, warmup_text(*steps_));
}

}  // namespace runbench::formats
