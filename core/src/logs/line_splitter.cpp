#include "logs/line_splitter.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "logs/log_file.hpp"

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

}  // namespace

void LineSplitter::add(std::string_view raw) {
  if (skipping_ || raw.size() > kMaxLineBytes) {
    if (first_skipped_ == 0) first_skipped_ = number_;
    skipping_ = false;
    return;
  }
  char* const start = buffer_.text.data() + used_;
  const auto size = static_cast<std::size_t>(copy_without_escapes(raw, start) - start);
  used_ += size;
  if (size > 0) buffer_.lines.push_back({{start, size}, number_});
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
  buffer_.text.resize(std::max(buffer_.text.size(), partial_.size() + bytes.size()));

  std::size_t next_return = bytes.find('\r');
  std::size_t next_newline = bytes.find('\n');
  std::size_t start = 0;
  for (auto end = std::min(next_return, next_newline); end != std::string_view::npos;
       end = std::min(next_return, next_newline)) {
    const std::string_view piece = bytes.substr(start, end - start);
    add(partial_.empty() ? piece : partial_.append(piece));
    partial_.clear();
    start = end + 1;
    if (end == next_newline) {
      ++number_;
      next_newline = bytes.find('\n', start);
    } else {
      next_return = bytes.find('\r', start);
    }
  }

  partial_.append(bytes.substr(start));
  if (partial_.size() > kMaxLineBytes) {
    partial_.clear();
    skipping_ = true;
  }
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
  std::vector<std::string> warnings;
  if (first_skipped_ > 0) {
    warnings.push_back(fmt::format("lines longer than {} MiB were skipped, the first at line {}",
                                   kMaxLineBytes >> 20U, first_skipped_));
  }
  if (dropped_number_) {
    warnings.push_back(fmt::format(
        "the log ends in the middle of line {}, so the number there was not used", number_));
  }
  return warnings;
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
