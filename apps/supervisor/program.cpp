#include "program.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace runbench::supervisor {
namespace {

bool is_dash(const std::string& name) {
  std::error_code missing;
  return std::filesystem::canonical(find_program(name), missing).filename() == "dash";
}

std::string head_of(const std::string& file) {
  std::error_code missing;
  if (!std::filesystem::is_regular_file(file, missing)) return {};
  std::string text(std::size_t{32} << 10U, '\0');
  text.resize(std::ifstream(file).read(text.data(), std::ssize(text)).gcount());
  return text;
}

/// Returns the script that the command gives to dash, or an empty string.
std::string dash_script(char** argv) {
  if (is_dash(*argv)) {
    while (*++argv != nullptr && **argv == '-') continue;
    return *argv == nullptr ? "" : ::access(*argv, F_OK) == 0 ? head_of(*argv) : *argv;
  }
  std::string text = head_of(find_program(*argv));
  std::istringstream shebang(text.starts_with("#!") ? text.substr(2, text.find('\n') - 2) : "");
  for (std::string word; shebang >> word;) {
    if (is_dash(word)) return text;
  }
  return {};
}

}  // namespace

std::string find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  const char* path = std::getenv("PATH");
  std::istringstream directories(std::string(path != nullptr ? path : "/bin:/usr/bin") + ':');
  std::string not_executable;
  for (std::string directory; std::getline(directories, directory, ':');) {
    std::string file = (directory.empty() ? "." : directory) + '/' + name;
    if (struct stat found{}; ::stat(file.c_str(), &found) == 0) {
      if (S_ISREG(found.st_mode) && ::access(file.c_str(), X_OK) == 0) return file;
      not_executable = std::move(file);
    }
  }
  return not_executable;
}

int count_expected_terminations(char** argv) {
  std::string script = dash_script(argv);
  std::ranges::replace_if(
      script, [](char c) { return c == ';' || c == '&' || c == '|' || c == '{'; }, '\n');
  std::istringstream commands(script);
  int count = 0;
  bool follows_kill = false;
  for (std::string command; std::getline(commands >> std::ws, command);) {
    const auto has = [&](const char* text) { return command.find(text) != std::string::npos; };
    const bool is_kill = command.starts_with("kill ");
    // A script that traps SIGTERM may kill and await the trainer itself.
    if (!is_kill && (has(" TERM") || has(" SIGTERM"))) return 0;
    if (follows_kill && command.starts_with("wait ") && !has("2>")) ++count;
    follows_kill = is_kill || (follows_kill && command.starts_with("true"));
  }
  return count;
}

}  // namespace runbench::supervisor
