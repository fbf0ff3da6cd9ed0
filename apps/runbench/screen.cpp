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

std::string_view setting(const char* variable) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : "";
}

bool is_capable_terminal() {
  return ::isatty(STDERR_FILENO) != 0 && !setting("TERM").empty() && setting("TERM") != "dumb";
}

std::string painted(const Line& line, bool has_colour) {
  constexpr std::array kCodes{"", "32", "31", "33", "2"};
  std::string out;
  for (const auto& [text, tone] : line) {
    const std::string safe = formats::printable(text);
    out += has_colour && tone != Tone::plain
               ? fmt::format("\x1b[{}m{}\x1b[m", kCodes.at(static_cast<std::size_t>(tone)), safe)
               : safe;
  }
  return out + '\n';
}

}  // namespace

Room room_for_footer() {
  if (!is_capable_terminal() || ::tcgetpgrp(STDERR_FILENO) != ::getpgrp()) return {};
  winsize size{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  return size.ws_col > 0 && size.ws_row > 0 ? Room{size.ws_col, size.ws_row / 2U} : Room{80, 12};
}

void show(const std::vector<Line>& lines, const std::vector<Line>& footer) {
  const bool has_colour = is_capable_terminal() && setting("NO_COLOR").empty();
  const std::size_t drawn = footer_height;
  if (drawn == 0 && !footer.empty()) forget_footer_when_continued();
  std::string out = drawn > 0 ? fmt::format("\r\x1b[{}A\x1b[J", drawn) : "";
  for (const Line& line : lines) out += painted(line, has_colour);
  // Wrapping is off, so that a row is one row even if its characters are wider than they count.
  for (const Line& line : footer) out += "\x1b[?7l" + painted(line, has_colour) + "\x1b[?7h";
  footer_height = footer.size();
  std::fwrite(out.data(), 1, out.size(), stderr);
}

}  // namespace runbench::cli
