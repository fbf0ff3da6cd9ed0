#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace runbench::logs {

/// Tells whether a text may hold any of a few hundred words, in either letter case, many times as
/// fast as a regular expression does. It looks up every third group of four bytes, of which each
/// word long enough must hold one.
class KeywordPrefilter {
 public:
  static constexpr std::size_t kShortestWord = 6;

  /// Each of at least `kShortestWord` bytes.
  explicit KeywordPrefilter(const std::vector<std::string>& words);

  /// Never false if the text holds a word, and rarely true otherwise.
  bool may_match(std::string_view text) const;

 private:
  static constexpr unsigned kHashBits = 18;

  struct Gram {
    std::uint32_t bytes;
    std::size_t offset;
    std::string word;
  };

  static std::size_t hash_of(std::uint32_t bytes);
  bool holds_word(std::string_view text, std::size_t at) const;

  std::vector<Gram> grams_;  ///< In order of `bytes`.
  std::bitset<std::size_t{1} << kHashBits> hashes_;
};

}  // namespace runbench::logs
