#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace runbench::logs {

/// Tests whether a text may contain any of a few hundred words, in either letter case, many times
/// as fast as a regular expression can. It looks up the four bytes at every third position in a
/// hash table. Every word of `kShortestWord` or more bytes covers one such group.
class KeywordPrefilter {
 public:
  static constexpr std::size_t kShortestWord = 6;

  /// Each word must have at least `kShortestWord` bytes.
  explicit KeywordPrefilter(const std::vector<std::string>& words);

  /// Returns true if the text contains a word, and rarely otherwise.
  bool may_match(std::string_view text) const;

 private:
  static constexpr unsigned kHashBits = 18;

  /// A group of four bytes at that offset in a word.
  struct Gram {
    std::size_t offset;
    std::string word;
  };

  static std::size_t hash_of(std::uint32_t bytes);
  bool has_word_at(std::string_view text, std::size_t at) const;

  std::unordered_multimap<std::uint32_t, Gram> grams_;  ///< The key is the four bytes.
  std::bitset<std::size_t{1} << kHashBits> hashes_;
};

}  // namespace runbench::logs
