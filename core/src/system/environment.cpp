#include "system/environment.hpp"

#include <unistd.h>

#include <cstdlib>
#include <string_view>

#include "formats/text.hpp"

namespace runbench::system {
namespace fs = std::filesystem;

Environment current_environment() {
  Environment env;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (const auto equals = text.find('='); equals != std::string_view::npos) {
      env.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return env;
}

std::optional<std::string> variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value != nullptr && *value != '\0' ? std::optional<std::string>(value) : std::nullopt;
}

std::optional<fs::path> find_program(const std::string& name, const Environment& env,
                                     const fs::path& cwd) {
  const auto path = env.find("PATH");
  const bool has_directory = name.find('/') != std::string::npos;
  const std::string directories = has_directory       ? ""
                                  : path == env.end() ? "/bin:/usr/bin"
                                                      : path->second;
  for (const std::string& directory : formats::split(directories, ":")) {
    const fs::path candidate = cwd / directory / name;
    std::error_code ignored;
    if (fs::is_regular_file(candidate, ignored) && ::access(candidate.c_str(), X_OK) == 0) {
      return fs::absolute(candidate);
    }
  }
  return std::nullopt;
}

}  // namespace runbench::system
