// What one field stands for, as far as its own name and unit show.
#pragma once

#include <optional>
#include <string_view>

#include "fields.hpp"
#include "runbench/plugin/parsing/field_names.hpp"

namespace runbench::general {

/// `is_in_list_of_losses` is set after the opening of a list such as `loss {nll 1.5, total 2.5}`.
scan::Meaning meaning_of_field(const Field& field, bool is_in_list_of_losses);

/// Returns the meaning of `T_loss` or `V_loss` in a line that has both. Alone, they may be parts.
std::optional<scan::Meaning> meaning_by_initial(const Field& field, const Fields& fields);

/// A description's name may leave out leading words that do not change the meaning, such as a
/// logger's prefix. So `time` does not stand for `Total training time`.
bool is_named(const Field& field, std::string_view wanted);

/// Finds the counts in `Time for 1 epoch`, `sec/100 iters` and `Time step 3`, and the time of
/// several steps that follows such a count.
bool is_part_of_name(const Field& field, const scan::Meaning& meaning);

}  // namespace runbench::general
