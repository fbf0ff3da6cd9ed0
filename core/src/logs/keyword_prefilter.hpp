#pragma once

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <cstring>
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
  explicit KeywordPrefilter(const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      for (std::size_t offset = 0; offset < kGramStride; ++offset) {
        const std::uint32_t bytes = gram_at(word.data() + offset);
        grams_.emplace(bytes, Gram{offset, word});
        hashes_.set(hash_of(bytes));
      }
    }
  }

  /// Returns true if the text contains a word, and rarely otherwise.
  bool may_match(std::string_view text) const {
    for (std::size_t at = 0; at + kGramSize <= text.size(); at += kGramStride) {
      if (hashes_[hash_of(gram_at(text.data() + at))] && has_word_at(text, at)) return true;
    }
    return false;
  }

 private:
  static constexpr unsigned kHashBits = 18;
  static constexpr std::size_t kGramSize = sizeof(std::uint32_t);
  static constexpr std::size_t kGramStride = kShortestWord - kGramSize + 1;
  static constexpr char kCaseBit = 0x20;  ///< The cases of a letter differ in this bit.

  /// A group of four bytes at that offset in a word.
  struct Gram {
    std::size_t offset;
    std::string word;
  };

  static std::uint32_t gram_at(const char* text) {
    std::uint32_t bytes = 0;
    std::memcpy(&bytes, text, sizeof bytes);
    return bytes | 0x01010101U * kCaseBit;
  }

  static std::size_t hash_of(std::uint32_t bytes) {
    constexpr std::uint32_t kGoldenRatio = 0x9e3779b1;
    return (bytes * kGoldenRatio) >> (32 - kHashBits);
  }

  bool has_word_at(std::string_view text, std::size_t at) const {
    const auto folded = [](char c) { return c | kCaseBit; };
    const auto [first, last] = grams_.equal_range(gram_at(text.data() + at));
    return std::any_of(first, last, [&](const auto& entry) {
      const auto& [offset, word] = entry.second;
      return offset <= at &&
             std::ranges::equal(text.substr(at - offset, word.size()), word, {}, folded, folded);
    });
  }

  std::unordered_multimap<std::uint32_t, Gram> grams_;  ///< The key is the four bytes.
  std::bitset<std::size_t{1} << kHashBits> hashes_;
};

}  // namespace runbench::logs
