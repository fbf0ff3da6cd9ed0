#include "pattern.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "runbench/plugin/scanner.hpp"

namespace runbench::command {
namespace {

RE2::Options options_for_logs() {
  RE2::Options options(RE2::Latin1);  // Logs are bytes, and need not be valid UTF-8.
  options.set_log_errors(false);
  return options;
}

/// RE2 gives the range of matches that fill a whole text, where a word boundary may hold or fail
/// otherwise than in mid-line.
std::string prefix_of(std::string_view pattern) {
  constexpr int kLongest = 32;
  if (pattern.starts_with("\\b")) pattern.remove_prefix(2);
  if (scan::contains(pattern, "\\b") || scan::contains(pattern, "\\B")) return {};
  std::string least;
  std::string most;
  if (!RE2(std::string(pattern), options_for_logs()).PossibleMatchRange(&least, &most, kLongest))
    return {};
  return {least.begin(), std::ranges::mismatch(least, most).in1};
}

}  // namespace

Pattern::Pattern(const Value& pattern, Groups groups)
    : compiled_(std::make_shared<RE2>(pattern.text(), options_for_logs())), groups_(groups) {
  if (!compiled_->ok()) {
    throw Error(
        pattern.where(),
        fmt::format("the pattern {} is not valid: {}", pattern.quoted(), compiled_->error()),
        "patterns use RE2 syntax, which has no look-around and no back-references");
  }
  if (const int count = compiled_->NumberOfCapturingGroups(); groups == Groups::one && count != 1) {
    throw Error(
        pattern.where(),
        fmt::format("the pattern {} has {} groups, and needs one", pattern.quoted(), count),
        "put the number in parentheses, as in 'loss: (\\S+)', and write other groups as (?:...)");
  }
  prefix_ = prefix_of(text());
}

const std::string& Pattern::text() const { return compiled_->pattern(); }

/// A match at a known place takes RE2 one pass, and a search three.
std::optional<Pattern::Match> Pattern::find(std::string_view line, std::size_t from) const {
  from = line.find(prefix_, from);
  if (from == std::string_view::npos) return std::nullopt;
  std::array<re2::StringPiece, 2> found;
  const auto matches = [&](RE2::Anchor anchor) {
    return compiled_->Match({line.data(), line.size()}, from, line.size(), anchor, found.data(),
                            groups_ == Groups::one ? 2 : 1);
  };
  if ((prefix_.empty() || !matches(RE2::ANCHOR_START)) && !matches(RE2::UNANCHORED))
    return std::nullopt;
  return Match{{found[1].data(), found[1].size()},
               static_cast<std::size_t>(found[0].data() - line.data()) + found[0].size()};
}

/// This puts a number in the word's place, and looks whether the group then holds that number.
std::optional<std::string_view> Pattern::find_non_number(std::string_view line) const {
  constexpr std::string_view kStandIn = "7.0531";
  constexpr int kMostTries = 4;  // For each word. This bounds the time that a long line takes.
  if (!scan::contains(line, prefix_)) return std::nullopt;
  for (const std::string_view word : {"nan", "NaN", "NAN", "inf", "Inf", "INF", "None", "null"}) {
    std::size_t at = line.find(word);
    for (int tries = 0; at != std::string_view::npos && tries < kMostTries; ++tries) {
      std::string_view before = line.substr(0, at);
      const std::string_view after = line.substr(at + word.size());
      at = line.find(word, at + 1);
      if (!after.empty() && scan::is_word(after.front())) continue;
      if (before.ends_with('-')) before.remove_suffix(1);
      const std::string changed = fmt::format("{}{}{}", before, kStandIn, after);
      if (const auto match = find(changed); match && match->group == kStandIn) return word;
    }
  }
  return std::nullopt;
}

}  // namespace runbench::command
