#include "formats/shell.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::formats {
namespace {

bool is_any_of(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }
bool is_blank(char c) { return is_any_of(c, " \t\r\n"); }

/// Takes one word off the front of `line`.
std::string take_word(std::string_view& line, const Location& where) {
  const std::string_view start = line;
  std::string word;
  char quote = 0;
  for (; !line.empty() && (quote != 0 || !is_blank(line.front())); line.remove_prefix(1)) {
    const char c = line.front();
    if (c == '\\' && line.size() > 1 &&
        (quote == 0 || (quote == '"' && is_any_of(line[1], "\"\\$`")))) {
      line.remove_prefix(1);
      word += line.front();
    } else if (quote == 0 && (c == '\'' || c == '"')) {
      quote = c;
    } else if (quote != 0 && c == quote) {
      quote = 0;
    } else {
      word += c;
    }
  }
  if (quote != 0) throw Error(where, "a quote is never closed in: " + std::string(start));
  return word;
}

}  // namespace

std::string shell_quote(std::string_view text) {
  const auto is_plain = [](char c) { return scan::is_word(c) || is_any_of(c, "@%+=:,./-"); };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  return fmt::format("'{}'", replaced(std::string(text), "'", "'\\''"));
}

std::vector<std::string> shell_split(std::string_view line, const Location& where) {
  constexpr std::array kOperators{"|", "||", "&", "&&", ";", "<", ">", ">>", "2>", "2>&1", "&>"};
  std::vector<std::string> words;
  while (!line.empty()) {
    if (is_blank(line.front()) || line.starts_with("\\\n")) {
      line.remove_prefix(1);
      continue;
    }
    const std::string_view before = line;
    words.push_back(take_word(line, where));
    const std::string_view written = before.substr(0, before.size() - line.size());
    if (std::ranges::find(kOperators, written) != kOperators.end()) {
      throw Error(where, "'" + words.back() + "' needs a shell, and runbench starts none",
                  "start one yourself: [sh, -c, '...']");
    }
  }
  return words;
}

bool is_identifier(std::string_view text) {
  return !text.empty() && !scan::is_digit(text.front()) && std::ranges::all_of(text, scan::is_word);
}

void check_host_name(const std::string& name, const Location& where) {
  const auto is_allowed = [](char c) {
    return scan::is_word(c) || std::string_view(".-@:").find(c) != std::string_view::npos;
  };
  const std::string host = without_user(name);
  const bool has_port = std::ranges::count(host, ':') == 1;
  if (host.empty() || has_port || name.starts_with('-') || host.starts_with('-') ||
      !std::ranges::all_of(name, is_allowed)) {
    throw Error(where, "'" + printable(name) + "' is not a host's name",
                "write HOST or USER@HOST; ports and other settings go in the ssh configuration");
  }
}

std::string without_user(const std::string& name) { return name.substr(name.rfind('@') + 1); }

}  // namespace runbench::formats
