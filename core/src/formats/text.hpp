// Small string helpers that messages, suites and reports share.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runbench/plugin/parsing/text.hpp"

namespace runbench::formats {

/// Returns the pieces between any of the separators, including empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators);
/// Splits as `split` does, but trims each piece and drops the empty ones.
std::vector<std::string> split_list(std::string_view text, std::string_view separators);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
/// The list has a blank on both sides of each word.
bool is_among(std::string_view list, std::string_view word);
using scan::lower_case;
std::string replaced(std::string text, std::string_view from, std::string_view to);

/// Returns the FNV-1a hash. Stored results contain it, so it must never change.
std::uint64_t stable_hash(std::string_view text);

/// Returns text such as "1 case" or "2 cases".
std::string counted(std::size_t count, std::string_view noun);

/// Returns the candidate that `word` is most likely a misspelling of.
std::optional<std::string> closest(std::string_view word,
                                   const std::vector<std::string>& candidates);
/// Returns a hint for an unknown name: "did you mean 'x'?", or else the list of candidates.
std::string suggest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace runbench::formats
