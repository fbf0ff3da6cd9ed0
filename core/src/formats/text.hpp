// Small string helpers that messages, suites and reports share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runbench/plugin/parsing/text.hpp"

namespace runbench::formats {

/// The pieces between any of the separators, empty ones included.
std::vector<std::string> split(std::string_view text, std::string_view separators);
/// The same, trimmed of blanks and without empty pieces.
std::vector<std::string> split_list(std::string_view text, std::string_view separators);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
using scan::lower_case;
std::string replaced(std::string text, std::string_view from, std::string_view to);

/// FNV-1a. It is stored, so it can never change.
std::uint64_t stable_hash(std::string_view text);

/// "1 case", "2 cases".
std::string counted(std::size_t count, std::string_view noun);

/// The candidate that `word` is most likely a misspelling of.
std::optional<std::string> closest(std::string_view word,
                                   const std::vector<std::string>& candidates);
/// A hint for an unknown name: "did you mean 'x'?", or else the list of candidates.
std::string suggest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace runbench::formats
