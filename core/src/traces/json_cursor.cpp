#include "traces/json_cursor.hpp"

#include <fmt/format.h>

#include <utility>

#include "formats/json.hpp"
#include "formats/unicode.hpp"

namespace runbench::traces {
namespace {

constexpr std::size_t kChunk = std::size_t{64} << 10U;

bool is_word_character(char c) {
  return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '.' ||
         c == '-' || c == '+' || c == '/' || c == '_';
}

}  // namespace

JsonCursor::JsonCursor(std::function<std::string_view()> read, std::string source)
    : read_(std::move(read)), source_(std::move(source)) {
  text_.reserve(kLargestValue + 3 * kChunk);
}

bool JsonCursor::has_more() {
  if (at_ < text_.size()) return true;
  if (text_.size() + kChunk > text_.capacity())
    throw Error(fmt::format("'{}' has an event of more than {} MiB at byte {}", source_,
                            kLargestValue >> 20U, released_ + at_));
  if (unread_.empty()) unread_ = read_();
  const std::string_view chunk = unread_.substr(0, kChunk);
  unread_.remove_prefix(chunk.size());
  if (const std::size_t zero = chunk.find('\0'); zero != std::string_view::npos)
    throw Error(fmt::format("'{}' is damaged or is not a trace: byte {} is zero", source_,
                            released_ + at_ + zero));
  text_ += chunk;
  return !chunk.empty();
}

void JsonCursor::release() {
  if (at_ < kChunk) return;
  text_.erase(0, at_);
  released_ += std::exchange(at_, 0);
}

Error JsonCursor::malformed(std::string_view problem) {
  if (peek() == 0)
    return Error(
        fmt::format("the trace '{}' is cut short after {} bytes", source_, released_ + at_),
        "wait until the profiler has written it, or copy or record it again");
  return Error(
      fmt::format("the trace '{}' is malformed at byte {}: {}", source_, released_ + at_, problem),
      "copy or record it again");
}

std::size_t JsonCursor::next_quote() {
  while (true) {
    const std::size_t quote = text_.find('"', at_);
    if (quote == std::string::npos) {
      at_ = text_.size();
      if (!has_more()) throw malformed("a string has no end");
      continue;
    }
    at_ = quote + 1;
    std::size_t backslashes = 0;
    while (text_[quote - backslashes - 1] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return quote;
  }
}

std::string_view JsonCursor::key() {
  expect('"');
  const std::size_t start = at_;
  const std::size_t end = next_quote();
  expect(':');
  return {&text_[start], end - start};
}

bool JsonCursor::is_at_end_of_value() {
  if (peek() != ',') return peek() == closing_;
  if (closing_ == ']') return true;
  const std::size_t comma = at_++;
  bool is_before_key = peek() == '"';
  if (is_before_key) {
    ++at_;
    next_quote();
    is_before_key = peek() == ':';
  }
  at_ = comma;
  return is_before_key;
}

std::string_view JsonCursor::scalar() {
  if (peek() != '"') {
    const std::size_t start = at_;
    while (is_word_character(current())) ++at_;
    if (at_ == start) throw malformed("expected a value");
    return {&text_[start], at_ - start};
  }
  const std::size_t start = ++at_;
  // A quote belongs to the text unless the value can end there. A colon after a quote means that
  // the text has run into a key, so something is missing.
  while (true) {
    const std::size_t end = next_quote();
    if (is_at_end_of_value()) return {&text_[start], end - start};
    if (peek() == ':') throw malformed("a comma or a quote is missing before this key");
  }
}

void JsonCursor::skip() {
  switch (peek()) {
    case '{': return members([&](std::string_view /*key*/) { skip(); });
    case '[': return items([&] { skip(); });
    default: scalar();
  }
}

void JsonCursor::skip_and_release() {
  switch (peek()) {
    case '{': return members([&](std::string_view /*key*/) { skip_and_release(); });
    case '[': return items([&] { skip_and_release(); });
    default: scalar(); release();
  }
}

std::string unescaped(std::string_view raw) {
  if (raw.find('\\') != std::string_view::npos) {
    const std::string quoted = fmt::format("[\"{}\"]", raw);
    if (const auto parsed = formats::parse_json_prefix(quoted);
        parsed && parsed->list().size() == 1)
      return formats::valid_utf8(parsed->list().front().text());
  }
  return formats::valid_utf8(raw);
}

}  // namespace runbench::traces
