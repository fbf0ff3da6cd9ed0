#include "recipe_check.hpp"

#include <fmt/format.h>

namespace runbench::torchtitan {
namespace {

/// `mxfp8` stands for whichever variant of MXFP8 a generation uses by default.
std::string common_name(std::string_view recipe) {
  return recipe == "mxfp8_cublas" || recipe == "mxfp8_rceil" ? "mxfp8" : std::string(recipe);
}

std::string first_name_in(std::string_view text) {
  return scan::lower_case(scan::first_word(scan::trimmed(text)));
}

}  // namespace

std::optional<std::string> linear_recipe_in(std::string_view line) {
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

/// Each release has its own form of "Converted ... to use dynamic NAME quantization".
std::optional<std::string> expert_recipe_in(std::string_view line) {
  const auto name = scan::after(scan::after(line, "Converted ").value_or(""), " dynamic ");
  if (!name || !scan::contains(*name, " quantization")) return std::nullopt;
  return first_name_in(scan::after(*name, "float8 ").value_or(*name));
}

RecipeCheck::RecipeCheck(const Value& settings)
    : wanted_(settings["recipe"].is_null() ? "" : settings["recipe"].text()),
      is_strict_(settings["strict"] == true) {}

void RecipeCheck::check(const std::string& active, Samples& out) const {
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

}  // namespace runbench::torchtitan
