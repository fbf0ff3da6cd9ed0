#include "logs/keyword_prefilter.hpp"

#include <algorithm>
#include <cstring>

namespace runbench::logs {
namespace {

constexpr std::size_t kGramSize = sizeof(std::uint32_t);
constexpr std::size_t kGramStride = KeywordPrefilter::kShortestWord - kGramSize + 1;

/// The bit in which the cases of a letter differ.
constexpr char kCaseBit = 0x20;

std::uint32_t gram_at(const char* text) {
  std::uint32_t bytes = 0;
  std::memcpy(&bytes, text, sizeof bytes);
  return bytes | 0x01010101U * kCaseBit;
}

}  // namespace

KeywordPrefilter::KeywordPrefilter(const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    for (std::size_t offset = 0; offset < kGramStride; ++offset) {
      const std::uint32_t bytes = gram_at(word.data() + offset);
      grams_.emplace(bytes, Gram{offset, word});
      hashes_.set(hash_of(bytes));
    }
  }
}

std::size_t KeywordPrefilter::hash_of(std::uint32_t bytes) {
  constexpr std::uint32_t kGoldenRatio = 0x9e3779b1;
  return (bytes * kGoldenRatio) >> (32 - kHashBits);
}

bool KeywordPrefilter::may_match(std::string_view text) const {
  for (std::size_t at = 0; at + kGramSize <= text.size(); at += kGramStride) {
    if (hashes_[hash_of(gram_at(text.data() + at))] && has_word_at(text, at)) return true;
  }
  return false;
}

bool KeywordPrefilter::has_word_at(std::string_view text, std::size_t at) const {
  const auto folded = [](char c) { return c | kCaseBit; };
  const auto [first, last] = grams_.equal_range(gram_at(text.data() + at));
  return std::any_of(first, last, [&](const auto& entry) {
    const auto& [offset, word] = entry.second;
    return offset <= at &&
           std::ranges::equal(text.substr(at - offset, word.size()), word, {}, folded, folded);
  });
}

}  // namespace runbench::logs
