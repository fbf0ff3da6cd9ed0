// The `warmup` option, with which a user replaces a plugin's own rule for its speed.
#pragma once

#include <optional>
#include <string>

#include "runbench/plugin/log_parser.hpp"
#include "runbench/plugin/plan.hpp"

namespace runbench::formats {

inline constexpr const char* kWarmup = "warmup";

/// The parser's setting that holds the user's choice, and the fact in which a run records it.
/// Speeds are compared only between runs that agree in that fact.
inline constexpr const char* kChosenWarmup = "chosen_warmup";

/// Returns a number of logged steps, or `kAutoWarmup` for `auto`.
int read_warmup(const Value& value);

/// What a plugin does without the option, and which other choices its logs can support.
struct WarmupRule {
  std::optional<int> own;              ///< The logged steps that it leaves out, if that is known.
  const char* why_not_zero = nullptr;  ///< If set, 0 is refused with this reason.
  const char* why_not_auto = nullptr;  ///< Likewise for `auto`.
};

/// Passes the option on to the reading's first parser, and returns it. If the option is absent or
/// is the plugin's own rule, this returns nothing and leaves the reading as it is.
std::optional<int> choose_warmup(const Value& options, const WarmupRule& rule, Reading& reading);

/// A parser's side of `choose_warmup`.
class ChosenWarmup {
 public:
  explicit ChosenWarmup(const Value& settings);

  const std::optional<int>& steps() const { return steps_; }
  /// Records the choice as a fact. Call it from `finish`.
  void record(Samples& out) const;

 private:
  std::optional<int> steps_;
};

}  // namespace runbench::formats
