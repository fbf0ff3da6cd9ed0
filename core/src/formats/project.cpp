#include "formats/project.hpp"

#include <fmt/format.h>

namespace runbench::formats {
namespace fs = std::filesystem;

fs::path find_project(const Project& project, const Value& root) {
  const fs::path given = root.is_null() ? fs::current_path() : fs::path(root.text());
  for (const fs::path& directory : {given / project.folder, given}) {
    if (fs::exists(directory / project.landmark)) return directory;
  }
  throw Error(root.where(),
              fmt::format("'{}' {}", given.string(),
                          fs::exists(given) ? "holds no " + project.landmark : "does not exist"),
              fmt::format("give --root DIR: a checkout of {}, or its {}", project.repository,
                          project.folder));
}

}  // namespace runbench::formats
