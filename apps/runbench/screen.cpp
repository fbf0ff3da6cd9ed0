#include "screen.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "formats/unicode.hpp"

namespace runbench::cli {
namespace {

std::atomic<std::size_t> footer_height = 0;

/// After Ctrl-Z, the lines above the cursor are the shell's, and not ours to erase.
void forget_footer_when_continued() {
  struct sigaction action {};
  action.sa_handler = [](int /*signal*/) { footer_height = 0; };
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGCONT, &action, nullptr);
}

std::string_view variable_or_empty(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

bool is_capable_terminal() {
  return ::isatty(STDERR_FILENO) != 0 && !variable_or_empty("TERM").empty() &&
         variable_or_empty("TERM") != "dumb";
}

std::string with_colour(const Line& line, bool has_colour) {
  constexpr std::array kCodes{"", "32", "31", "33", "2"};
  std::string out;
  for (const auto& [text, style] : line) {
    const std::string safe = formats::printable(text);
    out += has_colour && style != Style::plain
               ? fmt::format("\x1b[{}m{}\x1b[m", kCodes.at(static_cast<std::size_t>(style)), safe)
               : safe;
  }
  return out + '\n';
}

}  // namespace

Size footer_size() {
  if (!is_capable_terminal() || ::tcgetpgrp(STDERR_FILENO) != ::getpgrp()) return {};
  winsize size{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 0 && size.ws_row > 0 ? Size{size.ws_col, size.ws_row / 2U} : Size{80, 12};
}

void show(const std::vector<Line>& lines, const std::vector<Line>& footer) {
  const bool has_colour = is_capable_terminal() && variable_or_empty("NO_COLOR").empty();
  const std::size_t drawn = footer_height;
  if (drawn == 0 && !footer.empty()) forget_footer_when_continued();
  std::string out = drawn > 0 ? fmt::format("\r\x1b[{}A\x1b[J", drawn) : "";
  for (const Line& line : lines) out += with_colour(line, has_colour);
  // Wrapping is off, so that a row is one row even if its characters are wider than they count.
  for (const Line& line : footer) out += "\x1b[?7l" + with_colour(line, has_colour) + "\x1b[?7h";
  footer_height = footer.size();
  std::fwrite(out.data(), 1, out.size(), stderr);
}

}  // namespace runbench::cli
