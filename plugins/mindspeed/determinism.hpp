// Deterministic mode: what a job is given, and what its log shows to have taken effect.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "runbench/plugin/log_parser.hpp"
#include "runbench/plugin/plan.hpp"

namespace runbench::mindspeed {

/// Adds the variables and the start-up hook to a plan of one command, and returns the directory
/// that must lead its PYTHONPATH.
Word make_deterministic(Plan& plan);

/// Finds out which adjustments for determinism took effect. Precision is judged by what was
/// printed, not by what the hook rewrote: a trainer may hold several logging functions and call
/// only one.
class Adjustments {
 public:
  /// `wanted` is whether the job ran in deterministic mode; if unknown, the hook's lines tell.
  explicit Adjustments(std::optional<bool> wanted) : wanted_(wanted) {}

  void read_hook_line(std::string_view line);
  void note_printed(std::string_view metric, std::string_view numeral);

  void add_facts(Samples& out) const;
  /// Returns a sentence on the adjustments that did not take effect, if there are any.
  std::optional<std::string> shortfall() const;

  static constexpr const char* kHint =
      "the script must keep PYTHONPATH and start Python without -E, -I or -S, and the trainer "
      "must log from a megatron or mindspeed package; or use --no-deterministic";

 private:
  bool is_deterministic() const;
  bool is_seeded() const { return seeded_.contains("torch") && seeding_fault_.empty(); }

  std::optional<bool> wanted_;
  std::set<std::string> seeded_;
  std::string seeding_fault_;
  /// This has an entry for each metric that was printed.
  std::map<std::string, bool, std::less<>> is_precise_;
};

}  // namespace runbench::mindspeed
