#include "fuzz/mutation.hpp"

#include <array>
#include <random>

#include "runbench/plugin/scanner.hpp"

namespace runbench::fuzz {
namespace {

constexpr std::array kExtremeNumbers{"0",
                                     "-1",
                                     "1",
                                     "0.5",
                                     "-0.0",
                                     "255",
                                     "2147483647",
                                     "-2147483648",
                                     "4294967296",
                                     "999999999999999",
                                     "9223372036854775807",
                                     "-9223372036854775808",
                                     "1e308",
                                     "-1e308",
                                     "5e-324",
                                     "1e999",
                                     "nan",
                                     "inf",
                                     "NaN",
                                     "-Infinity",
                                     R"("nan")",
                                     R"("inf")"};
constexpr std::array kOtherKinds{"",   "null",   "true", R"("")", R"("x")",        "[]",
                                 "{}", "[null]", "[[]]", "[{}]",  R"({"x": null})"};

struct Span {
  std::size_t start;
  std::size_t size;
};

template <class Belongs>
Span span_around(const std::string& text, std::size_t at, Belongs belongs) {
  std::size_t start = at;
  while (start > 0 && belongs(text[start - 1])) --start;
  while (at < text.size() && belongs(text[at])) ++at;
  return {start, at - start};
}

Span word_around(const std::string& text, std::size_t at) {
  return span_around(text, at, [](char c) { return scan::is_word(c) || c == '.' || c == '-'; });
}

/// From `at` up to the comma or bracket that ends a value of JSON or YAML, or else its line.
Span value_from(const std::string& text, std::size_t at) {
  std::size_t end = at;
  for (int depth = 0; end < text.size(); ++end) {
    if (depth == 0 && scan::contains(",]}\n", {&text[end], 1})) break;
    depth += (text[end] == '[' || text[end] == '{') - (text[end] == ']' || text[end] == '}');
  }
  return {at, end - at};
}

}  // namespace

std::optional<std::string> mutated(std::string text, unsigned seed) {
  std::mt19937 random(seed);
  if (text.empty() || random() % 2 == 0) return std::nullopt;
  const auto one_of = [&](const auto& choices) { return choices[random() % choices.size()]; };
  const auto somewhere = [&] { return random() % text.size(); };
  const auto some_line = [&] {
    return span_around(text, somewhere(), [](char c) { return c != '\n'; });
  };

  const auto kind = random() % 8;
  if (const auto digit = text.find_first_of("0123456789", somewhere());
      kind < 3 && digit != std::string::npos) {
    const auto [start, size] = word_around(text, digit);
    return text.replace(start, size, one_of(kExtremeNumbers));
  }
  if (const auto colon = text.find(": ", somewhere()); kind < 6 && colon != std::string::npos) {
    const auto [start, size] = value_from(text, colon + 2);
    return text.replace(start, size, one_of(kOtherKinds));
  }
  const auto [start, size] = some_line();
  if (random() % 2 == 0) return text.erase(start, size + 1);
  return text.insert(some_line().start, text.substr(start, size) + '\n');
}

}  // namespace runbench::fuzz
