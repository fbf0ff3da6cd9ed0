#include "logs/line_splitter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "logs/log_file.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::logs {
namespace {

constexpr char kEscape = '\x1b';

/// Returns the length of the terminal escape sequence at the front of `text`.
std::size_t escape_length(std::string_view text) {
  std::size_t end = 2;
  if (text.size() <= end) return text.size();
  if (text[1] == ']') {  // A title or a link, up to a bell or the next escape.
    end = std::min(text.find_first_of("\a\x1b", end), text.size());
    return end < text.size() && text[end] == '\a' ? end + 1 : end;
  }
  if (text[1] == '(') return 3;  // A character set.
  if (text[1] != '[') return end;
  while (end < text.size() && text[end] >= ' ' && text[end] < '@') ++end;
  return std::min(end + 1, text.size());
}

/// Copies `raw` to `out` without its escape sequences, and returns the end of the copy.
char* copy_without_escapes(std::string_view raw, char* out) {
  while (true) {
    const std::size_t plain = std::min(raw.find(kEscape), raw.size());
    out = std::copy_n(raw.data(), plain, out);
    raw.remove_prefix(plain);
    if (raw.empty()) return out;
    raw.remove_prefix(escape_length(raw));
  }
}

/// Returns where the number at the end of the text begins, or the size of the text if there is
/// none.
std::size_t trailing_number(std::string_view text) {
  const std::size_t last_other = text.find_last_not_of("0123456789.,+-eE");
  const std::size_t start = last_other == std::string_view::npos ? 0 : last_other + 1;
  return std::min(text.find_first_of("0123456789", start), text.size());
}

/// Returns the first piece of a long line. It ends after a record if it can, or else after a value,
/// so that no name is parted from its value.
std::string_view first_piece(std::string_view line) {
  constexpr std::size_t kSearched = 4096;
  const std::string_view piece = line.substr(0, kMaxLineBytes / 4);
  const std::size_t start = piece.size() - kSearched;
  const std::string_view end = piece.substr(start);
  std::size_t last = end.find_last_of("}\b");
  for (std::size_t at = end.size() - 1; last == std::string_view::npos && at > 0; --at) {
    if (end[at] == ' ' && (end[at - 1] == ',' || scan::is_digit(end[at - 1]))) last = at;
  }
  return piece.substr(0, start + std::min(last, end.size() - 1) + 1);
}

}  // namespace

void LineSplitter::add(std::string_view raw) {
  char* const start = buffer_.text.data() + used_;
  const auto size = static_cast<std::size_t>(copy_without_escapes(raw, start) - start);
  used_ += size;
  if (size > 0) buffer_.lines.push_back({{start, size}, number_});
}

/// Shortens `partial_` to the limit. A parser can read a dictionary or a JSON object only if it is
/// closed, so a piece that opens one waits, and is joined to the end of its line.
void LineSplitter::add_pieces() {
  std::string_view rest = partial_;
  while (opening_.size() + rest.size() > kMaxLineBytes) {
    const std::string_view piece = first_piece(rest);
    rest.remove_prefix(piece.size());
    if (opening_.empty() && std::ranges::count(piece, '{') > std::ranges::count(piece, '}')) {
      opening_ = piece;
    } else {
      add(piece);
    }
  }
  partial_.erase(0, partial_.size() - rest.size());
}

void LineSplitter::end_line(std::string_view rest) {
  if (partial_.empty() && rest.size() <= kMaxLineBytes) return add(rest);
  partial_.append(rest);
  add_pieces();
  add(std::exchange(opening_, {}) + partial_);
  partial_.clear();
}

loader::Lines LineSplitter::feed(std::string_view bytes) {
  // A file that was truncated while it was being written has any number of NUL bytes.
  if (bytes.find('\0') != std::string_view::npos) {
    std::string kept(bytes);
    std::erase(kept, '\0');
    return feed(kept);
  }
  buffer_.lines.clear();
  used_ = 0;
  buffer_.text.resize(
      std::max(buffer_.text.size(), opening_.size() + partial_.size() + bytes.size()));

  std::size_t next_return = bytes.find('\r');
  std::size_t next_newline = bytes.find('\n');
  std::size_t start = 0;
  for (auto end = std::min(next_return, next_newline); end != std::string_view::npos;
       end = std::min(next_return, next_newline)) {
    end_line(bytes.substr(start, end - start));
    start = end + 1;
    if (end == next_newline) {
      ++number_;
      next_newline = bytes.find('\n', start);
    } else {
      next_return = bytes.find('\r', start);
    }
  }

  partial_.append(bytes.substr(start));
  add_pieces();
  return buffer_.lines;
}

loader::Lines LineSplitter::finish(bool whole) {
  feed("\r");
  if (!whole && !buffer_.lines.empty()) {
    runbench_bytes& text = buffer_.lines.back().text;
    const std::size_t kept = trailing_number({text.data, text.size});
    dropped_number_ = kept < text.size;
    text.size = kept;
  }
  return buffer_.lines;
}

std::vector<std::string> LineSplitter::warnings() const {
  if (!dropped_number_) return {};
  return {fmt::format("the log ends in the middle of line {}, so the number there was not used",
                      number_)};
}

void for_each_line(const std::filesystem::path& log,
                   const std::function<bool(std::string_view text, std::int64_t number)>& visit) {
  LogFile file = LogFile::saved(log);
  LineSplitter splitter;
  for (bool is_at_end = false; !is_at_end;) {
    const std::string_view bytes = file.read();
    is_at_end = bytes.empty();
    for (const auto& [text, number] : is_at_end ? splitter.finish(true) : splitter.feed(bytes)) {
      if (!visit({text.data, text.size}, static_cast<std::int64_t>(number))) return;
    }
  }
}

}  // namespace runbench::logs
