#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "recipe_check.hpp"
#include "runbench/plugin/parsing.hpp"

namespace runbench::torchtitan {

/// Reads torchtitan's console output. Its settings are those of `RecipeCheck` and `ChosenWarmup`.
class TitanParser final : public LogParser {
 public:
  explicit TitanParser(const Value& settings) : recipe_check_(settings), warmup_(settings) {}

  void parse(std::string_view line, Samples& out) override;
  void finish(Samples& out) override;
  bool detect(std::string_view line) const override;

 private:
  /// The fields of one step. The first is `step` itself.
  using Fields = std::span<const scan::Field>;

  /// What is known of one launch. A log that was appended to holds several.
  struct Attempt {
    bool has_started = false;
    bool has_ended = false;
    std::int64_t first_step = 1;  ///< This step's time includes compilation.
    std::string recipe = kUnquantised;
    bool has_loss = false;
  };

  bool read_steps(std::string_view line, Samples& out);
  void read_step(std::string_view line, Fields fields, Samples& out);
  void add_training_step(Fields fields, Samples::Point at, Samples& out);
  void read_message(std::string_view line, Samples& out);
  void note_start(Samples& out);

  RecipeCheck recipe_check_;
  ChosenWarmup warmup_;
  scan::Record record_;
  scan::StepTracker steps_{scan::StepTracker::LowerStep::late_rank};
  Attempt attempt_;
};

}  // namespace runbench::torchtitan
