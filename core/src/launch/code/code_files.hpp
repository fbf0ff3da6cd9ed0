// Finds the files that a sweep's jobs may run, as far as their commands and directories show.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "store/result_directory.hpp"
#include "system/python.hpp"

namespace runbench::launch {

enum class FileKind {
  script,         ///< Source text in any language.
  binary,         ///< A compiled program or library.
  configuration,  ///< YAML, TOML and the like.
  other,
  planned,  ///< The suite, or a file that the plans contain. Its changes show in the plans.
};

constexpr std::string_view kScriptExtensions =
    " .py .pyx .sh .bash .zsh .c .cc .cpp .cxx .h .hpp .cu .cuh .hip .cl .rs .go .jl .lua .r .R .pl"
    " .rb .js .java .scala .mojo .f90 .cmake .mk ";
constexpr std::string_view kConfigurationExtensions =
    " .yaml .yml .toml .cfg .conf .ini .gin .jsonnet .env ";

/// Any word between these characters may be a path or a program, as in `--config=FILE`.
constexpr const char* kWordSeparators = " \t\r\n:,;='\"`()[]{}<>|&";

inline bool is_code(FileKind kind) { return kind == FileKind::script || kind == FileKind::binary; }

/// Judges by the name. It also reads the first bytes of a program, or of a file that `is_named`.
FileKind kind_of(const std::filesystem::path& file, bool is_named = false);

/// Returns whether the file is JSON, and has "conf" in its name or in that of its directory.
bool is_json_configuration(const std::filesystem::path& file);

/// Returns whether the file has one of the extensions, which are given as in " .md .rst ".
bool has_extension(const std::filesystem::path& file, std::string_view extensions);

/// Returns whether the file or its directory is named like a log, a report or a note.
bool is_log_or_note(const std::filesystem::path& file);

/// Returns whether the file or its directory is named like a checkpoint, a cache or an output.
bool is_named_like_output(const std::filesystem::path& file);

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
std::optional<FileStatus> file_status(const std::string& file);

std::string first_bytes(const std::filesystem::path& file, std::int64_t count);

/// Returns the CRC-32 of the file's first `size` bytes.
std::int64_t checksum_of(const std::filesystem::path& file, std::int64_t size);

/// The variables that tell a job of `ab` or `bisect` its revision's clone and the user's checkout.
constexpr const char* kRevisionVariable = "RUNBENCH_REVISION_DIR";
constexpr const char* kCheckoutVariable = "RUNBENCH_CHECKOUT_DIR";

/// How a file was found. A later value is a more direct way.
enum class Reference {
  nearby,     ///< It lies in a directory or a checkout that the jobs use.
  mentioned,  ///< The text of a script that they run names it.
  read,       ///< A Python script that they run opens it for reading.
  named,      ///< A command or one of its variables names it.
};

struct CodeFile {
  FileKind kind = FileKind::other;
  Reference reference = Reference::nearby;
  bool is_tracked = false;  ///< Whether git tracks it.
  /// Nothing shows whether the jobs read it or write it, so any program may change it during a
  /// sweep.
  bool is_data = false;
  bool is_main = false;  ///< It is the first script or program among a command's words.
  /// A Python script has its path, or a shell script redirects output to it.
  bool may_be_generated = false;

  bool is_named() const { return reference == Reference::named; }
  bool is_only_nearby() const { return reference == Reference::nearby && !is_tracked; }
};

/// The key is the interpreter as the jobs name it, with their directory and search path.
using Pythons = std::map<std::string, system::PythonImports>;

struct CodeFiles {
  std::map<std::string, CodeFile> files;  ///< The keys are absolute paths.
  /// What each program on PATH, and each directory of code, resolves to.
  std::map<std::string, std::string> places;
  Pythons pythons;
  std::set<std::string> pythons_of_jobs;      ///< The others are only the set-up's.
  std::set<std::string> library_directories;  ///< Those in LD_LIBRARY_PATH, and of programs.
  /// Whether a revision's Python would import from elsewhere without the import hook.
  bool needs_import_hook = false;
};

/// Looks at a bounded number of directory entries, those near code first. Without `reads_data`, it
/// finds no file to be `FileKind::planned`.
CodeFiles find_code(const store::ResultDirectory& directory, const system::Environment& environment,
                    bool reads_data = true);

/// Returns the absolute paths that the words of the plan's commands and variables may stand for.
std::set<std::string> paths_named_by(const Plan& plan, const store::ResultDirectory& directory,
                                     const system::Environment& environment);

constexpr std::int64_t kSmallFileBytes = 1 << 20;

struct NearbySearch {
  std::set<std::filesystem::path> roots;
  std::filesystem::path results;           ///< Tracked files in this directory are left out.
  std::filesystem::path ignored_checkout;  ///< The user's own, if the jobs run a revision's clone.
};

/// Adds the files below the roots and the tracked files of their checkouts, except logs and notes.
void add_nearby_files(NearbySearch search, std::map<std::string, CodeFile>& files);

bool holds_python_module(const std::filesystem::path& directory);
std::vector<std::filesystem::path> libraries_in(const std::filesystem::path& directory);

}  // namespace runbench::launch
