#pragma once

#include <filesystem>
#include <optional>

namespace runbench::formats {

/// Returns the path relative to `root`, or "." for `root` itself, or nothing for a path outside it.
/// Symbolic links are not followed.
inline std::optional<std::filesystem::path> relative_inside(const std::filesystem::path& path,
                                                            const std::filesystem::path& root) {
  std::filesystem::path inside = path.lexically_relative(root);
  if (inside.empty() || *inside.begin() == "..") return std::nullopt;
  return inside;
}

}  // namespace runbench::formats
