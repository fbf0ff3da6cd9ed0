// Checks that the recipe which a log shows to be active is the one in its case's label.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "runbench/plugin/log_parser.hpp"

namespace runbench::torchtitan {

inline constexpr const char* kUnquantised = "bf16";

/// Returns the recipe that the line announces for the model's linear layers, if it does.
std::optional<std::string> linear_recipe_in(std::string_view line);

/// Returns the same for the experts of a mixture-of-experts model.
std::optional<std::string> expert_recipe_in(std::string_view line);

/// Settings: `recipe`, which the log must show to be active. A case is also labelled bf16 when the
/// user gave no recipe, so that label is enforced only with `strict`. Both are optional.
class RecipeCheck {
 public:
  explicit RecipeCheck(const Value& settings);

  void check(const std::string& active, Samples& out) const;

 private:
  std::string wanted_;
  bool is_strict_;
};

}  // namespace runbench::torchtitan
