// What can be told about one file or directory without knowing the sweep.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace runbench::launch {

enum class FileKind {
  script,         ///< Source text in any language.
  binary,         ///< A compiled program or library.
  configuration,  ///< YAML, TOML and the like.
  other,
  planned,  ///< The suite, or a file that the plans contain. Its changes show in the plans.
};

inline bool is_code(FileKind kind) { return kind == FileKind::script || kind == FileKind::binary; }

/// Judges by the name. It also reads the first bytes of a program, or of a file that `is_named`.
FileKind kind_of(const std::filesystem::path& file, bool is_named = false);

/// Returns whether the file is JSON, and has "conf" in its name or in that of its directory.
bool is_json_configuration(const std::filesystem::path& file);

/// Returns whether the file has one of the extensions, which are given as in " .md .rst ".
bool has_extension(const std::filesystem::path& file, std::string_view extensions);

bool is_system_path(const std::filesystem::path& path);

/// Returns whether the directory holds results, a cache or a Python environment. An environment is
/// described by its own interpreter.
bool holds_no_code(const std::filesystem::path& directory);

/// Times are nanoseconds since 1970.
struct FileStatus {
  std::int64_t size = 0;
  std::int64_t modified = 0;
  std::int64_t changed = 0;  ///< When it was last written or moved. No program can set this time.

  bool operator==(const FileStatus&) const = default;
};

/// Returns nothing unless the path leads to a regular file.
std::optional<FileStatus> file_status(const std::filesystem::path& file);

std::string first_bytes(const std::filesystem::path& file, std::int64_t count);

/// Returns the CRC-32 of the file's first `size` bytes.
std::int64_t checksum_of(const std::filesystem::path& file, std::int64_t size);

}  // namespace runbench::launch
