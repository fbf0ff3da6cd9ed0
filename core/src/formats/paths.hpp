#pragma once

#include <filesystem>
#include <optional>

namespace runbench::formats {

/// The path from `root`, which is "." for `root` itself. Nothing for a path that lies elsewhere.
/// Symbolic links are not followed.
inline std::optional<std::filesystem::path> relative_inside(const std::filesystem::path& path,
                                                            const std::filesystem::path& root) {
  std::filesystem::path inside = path.lexically_relative(root);
  if (inside.empty() || *inside.begin() == "..") return std::nullopt;
  return inside;
}

}  // namespace runbench::formats
