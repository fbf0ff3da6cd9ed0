#include "system/environment.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>

#include "formats/text.hpp"

namespace runbench::system {
namespace fs = std::filesystem;
namespace {

fs::path locate() noexcept {
  static const char symbol = 0;
  Dl_info library{};
  ::dladdr(&symbol, &library);
  std::error_code ignored;
  return fs::canonical(library.dli_fname, ignored).parent_path() / "runbench";
}

// This is computed at load time, because the library's path may be relative and the program may
// change its working directory later.
const fs::path kPrivateDirectory = locate();

}  // namespace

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

const fs::path& private_directory() { return kPrivateDirectory; }

}  // namespace runbench::system
