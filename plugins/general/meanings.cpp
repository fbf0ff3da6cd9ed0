#include "meanings.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "phrases.hpp"

namespace runbench::general {

namespace {

/// Returns the name that a field stands for if its own would mislead, and else an empty one.
std::string_view plainer_name(const Field& field) {
  // A meter prints its own name after the script's, as in `avg_loss:loss:2.5`.
  if (field.name == "loss" && field.lead.ends_with("_loss:"))
    return field.lead.substr(field.lead.find_last_of(" \t,|") + 1);
  // Any other `loss function` is a setting.
  if (scan::lower_case(field.name).ends_with("value function loss")) return "value loss";
  // In `time/iterations`, the first word names a group of fields.
  return field.is_whole && field.name == "time/iterations" ? "iterations" : "";
}

}  // namespace

scan::Meaning meaning_of_field(const Field& field, bool is_in_list_of_losses) {
  if (const std::string_view name = plainer_name(field); !name.empty())
    return scan::meaning_of(name);
  // As a name, `h` is rather a height and `min` a minimum.
  if (field.unit == "%" || scan::is_any_of(field.name, {"h", "min"})) return {};
  // A name such as `aux_loss_alpha` is that of a setting.
  if (scan::Words(field.name).ends_with("alpha beta gamma eps epsilon margin")) return {};
  // In `Loss became NaN at iteration=7`, only the last words name the number.
  if (const std::size_t at = field.name.rfind(" at ");
      at != std::string_view::npos && field.is_whole && scan::Words(field.name).has("loss"))
    return scan::meaning_of(field.name.substr(at));
  if (is_in_list_of_losses && scan::is_any_of(field.name, {"total", "overall"}))
    return scan::meaning_of("total loss");
  // In `loss: train 0.5, val 0.7`, only the split stands before the value.
  if (scan::is_any_of(scan::lower_case(field.name), {"train", "training"}) && !field.is_whole &&
      scan::Words(field.lead).ends_with("loss"))
    return scan::meaning_of("train loss");
  // In `G/D loss: 0.5/0.7` and `train/val loss: 0.5/0.7`, the name stands for two values.
  if (field.has_total && !field.is_whole && scan::contains(field.name, "/")) {
    static const RE2 pair(R"((?i)(loss )?\(?train\s?/\s?(val\w*|test)\)?( loss)?)", RE2::Latin1);
    // In `loss/acc: 0.5/0.9`, the first value is the loss.
    const std::string_view second = field.name.substr(field.name.rfind('/'));
    if (names_score(second) && !scan::Words(second).has("loss"))
      return scan::meaning_of(field.name.substr(0, field.name.size() - second.size()));
    const bool is_loss = scan::Words(field.name).has("loss") &&
                         RE2::FullMatch({field.name.data(), field.name.size()}, pair);
    return is_loss ? scan::meaning_of("train loss") : scan::Meaning();
  }
  const bool is_chinese_loss = names_loss_in_chinese(field.name);
  const bool is_size = field.unit == "M" || field.unit == "G";
  scan::Meaning meaning = scan::meaning_of(fmt::format(
      "{} {}{}", is_chinese_loss ? "loss" : field.name, field.unit, is_size ? "iB" : ""));
  if (field.index_of_steps && meaning.role == scan::Meaning::Role::time)
    meaning.role = scan::Meaning::Role::step_time;
  meaning.is_evaluation |= names_evaluation_in_chinese(field.name);
  return meaning;
}

std::optional<scan::Meaning> meaning_by_initial(const Field& field, const Fields& fields) {
  const auto is_loss_of = [](const Field& one, const std::string& initial) {
    const scan::Words words(one.name);
    return words.has(initial) && words.has("loss") && words.has_only(initial, "loss");
  };
  const auto line_has = [&](const std::string& initial) {
    return std::ranges::any_of(fields.all,
                               [&](const Field& one) { return is_loss_of(one, initial); });
  };
  if (is_loss_of(field, "t") && line_has("v")) return scan::meaning_of("train loss");
  if (is_loss_of(field, "v") && line_has("t")) return scan::meaning_of("val loss");
  return std::nullopt;
}

bool is_named(const Field& field, std::string_view wanted) {
  const std::string_view name = field.name.empty() ? field.unit : field.name;
  if (name == wanted) return true;
  if (!name.ends_with(wanted) || name[name.size() - wanted.size() - 1] != ' ') return false;
  const scan::Meaning whole = scan::meaning_of(name);
  return !whole.is_evaluation && whole.rank == scan::meaning_of(wanted).rank;
}

bool is_part_of_name(const Field& field, const scan::Meaning& meaning) {
  if (meaning.role != scan::Meaning::Role::time && meaning.role != scan::Meaning::Role::step_time)
    return false;
  if (scan::is_any_of(field.name, {"steps", "iters", "iterations", "batches"})) return true;
  const bool is_bare =
      field.unit.empty() &&
      scan::Words(field.name).ends_with(meaning.unit.empty() ? "for per step" : "for per");
  return field.is_whole && (is_bare || field.name.ends_with('/'));
}

}  // namespace runbench::general
