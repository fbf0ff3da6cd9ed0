#pragma once

#include <optional>
#include <string>

namespace runbench::fuzz {

/// The text with a word replaced by an extreme value, or with a line dropped or repeated. Changes
/// of single bytes rarely get past a format's syntax; these mostly do. Nothing for every other
/// seed.
std::optional<std::string> mutated(std::string text, unsigned seed);

}  // namespace runbench::fuzz
