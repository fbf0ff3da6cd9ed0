// The `warmup` option, with which a user replaces a plugin's own rule for its speed.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "runbench/plugin/log_parser.hpp"
#include "runbench/plugin/plan.hpp"

namespace runbench {

inline constexpr const char* kWarmup = "warmup";

/// The parser's setting that holds the user's choice, and the fact in which a run records it.
/// Speeds are compared only between runs that agree in that fact.
inline constexpr const char* kChosenWarmup = "chosen_warmup";

/// Returns a number of logged steps, or `kAutoWarmup` for `auto`.
inline int read_warmup(const Value& value) {
  if (value == "auto") return kAutoWarmup;
  if (!value.if_number())
    throw Error(value.where(), "expected a whole number or 'auto', found " + value.quoted());
  constexpr int kMost = std::numeric_limits<int>::max();
  const std::int64_t steps = value.integer();
  if (steps >= 0 && steps <= kMost) return static_cast<int>(steps);
  const std::string wanted = steps < 0 ? "0 or more" : "at most " + std::to_string(kMost);
  throw Error(value.where(), "expected " + wanted + ", found " + value.quoted());
}

inline std::string warmup_text(int steps) {
  return steps == kAutoWarmup ? "auto" : std::to_string(steps);
}

/// What a plugin does without the option, and which other choices its logs can support.
struct WarmupRule {
  std::optional<int> own;              ///< The logged steps that it leaves out, if that is known.
  const char* why_not_zero = nullptr;  ///< If this is set, 0 is refused with this reason.
  const char* why_not_auto = nullptr;  ///< If this is set, `auto` is refused with this reason.
};

/// Passes the option on to the reading's first parser, and returns it. If the option is absent or
/// is the plugin's own rule, this returns nothing and leaves the reading as it is.
inline std::optional<int> choose_warmup(const Value& options, const WarmupRule& rule,
                                        Reading& reading) {
  const Value& given = options[kWarmup];
  if (given.is_null()) return std::nullopt;
  const int steps = read_warmup(given);
  if (steps == rule.own) return std::nullopt;
  const char* why_not = steps == kAutoWarmup ? rule.why_not_auto : rule.why_not_zero;
  if (steps <= 0 && why_not != nullptr) {
    throw Error(given.where(), "the warm-up cannot be " + given.quoted() + ": " + why_not,
                "give the number of logged steps to leave out, such as 5");
  }
  reading.parsers.front().settings.set(kChosenWarmup, warmup_text(steps));
  return steps;
}

/// A parser's side of `choose_warmup`.
class ChosenWarmup {
 public:
  explicit ChosenWarmup(const Value& settings) {
    if (const Value& chosen = settings[kChosenWarmup]; !chosen.is_null())
      steps_ = read_warmup(chosen);
  }

  const std::optional<int>& steps() const { return steps_; }

  /// Records the choice as a fact. Call it from `LogParser::finish`.
  void record(Samples& out) const {
    if (steps_) out.fact(kChosenWarmup, warmup_text(*steps_));
  }

 private:
  std::optional<int> steps_;
};

}  // namespace runbench
