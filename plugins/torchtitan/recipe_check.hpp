// Checks that the recipe which a log shows to be active is the one in its case's label.
#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>

#include "runbench/plugin/log_parser.hpp"

namespace runbench::torchtitan {

inline constexpr const char* kUnquantised = "bf16";

/// `mxfp8` stands for whichever variant of MXFP8 a generation uses by default.
inline std::string common_name(std::string_view recipe) {
  return recipe == "mxfp8_cublas" || recipe == "mxfp8_rceil" ? "mxfp8" : std::string(recipe);
}

inline std::string first_name_in(std::string_view text) {
  return scan::lower_case(scan::first_word(scan::trimmed(text)));
}

/// Returns the recipe that the line announces for the model's linear layers, if it does.
inline std::optional<std::string> linear_recipe_in(std::string_view line) {
  // torchtitan 0.1 announces MXFP8 as a float8 recipe.
  for (const char* opening :
       {"Float8 training active with recipe ", "MX training active with recipe "}) {
    if (const auto name = scan::after(line, opening)) return first_name_in(*name);
  }
  for (const auto& [text, recipe] :
       {std::pair("Float8 training active", "tensorwise"),
        std::pair("Float8 tensorwise scaled training active", "tensorwise"),
        std::pair("Converted Linear layers to MXFP8Linear", "mxfp8"),
        std::pair("Converted Linear layers to NVFP4Linear", "nvfp4")}) {
    if (scan::contains(line, text)) return recipe;
  }
  return std::nullopt;
}

/// Returns the same for the experts of a mixture-of-experts model.
/// Each release has its own form of "Converted ... to use dynamic NAME quantization".
inline std::optional<std::string> expert_recipe_in(std::string_view line) {
  const auto name = scan::after(scan::after(line, "Converted ").value_or(""), " dynamic ");
  if (!name || !scan::contains(*name, " quantization")) return std::nullopt;
  return first_name_in(scan::after(*name, "float8 ").value_or(*name));
}

/// Settings: `recipe`, which the log must show to be active. A case is also labelled bf16 when the
/// user gave no recipe, so that label is enforced only with `strict`. Both are optional.
class RecipeCheck {
 public:
  explicit RecipeCheck(const Value& settings)
      : wanted_(settings["recipe"].is_null() ? "" : settings["recipe"].text()),
        is_strict_(settings["strict"] == true) {}

  void check(const std::string& active, Samples& out) const {
    if (wanted_.empty() || common_name(wanted_) == common_name(active)) return;
    out.fact("recipe", active);
    if (wanted_ == kUnquantised && !is_strict_) {
      out.warn(
          fmt::format("the config or the extra arguments turn {} on, so the label bf16 means only "
                      "that runbench added no recipe",
                      active));
    } else if (active == kUnquantised) {
      const bool is_float8 = wanted_ == "tensorwise" || wanted_.starts_with("rowwise");
      const std::string kind = is_float8 ? "float8" : wanted_;
      out.fail(
          FailureKind::usage,
          fmt::format("the recipe is {}, but the log does not show {} active", wanted_, kind),
          fmt::format("{} needs torchao and an {} GPU or later; check too that no extra argument "
                      "turns it off",
                      kind, is_float8 ? "SM89" : "SM100"));
    } else {
      out.fail(FailureKind::usage,
               fmt::format("the recipe is {}, but the log shows {} active", wanted_, active),
               "check the config and the extra arguments for another recipe");
    }
  }

 private:
  std::string wanted_;
  bool is_strict_;
};

}  // namespace runbench::torchtitan
