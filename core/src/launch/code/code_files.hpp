// Finds the files that a sweep's jobs may run, as far as their commands and directories show.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "launch/code/file_kinds.hpp"
#include "store/result_directory.hpp"
#include "system/python.hpp"

namespace runbench::launch {

/// The variables that tell a job of `ab` or `bisect` its revision's clone and the user's checkout.
constexpr const char* kRevisionVariable = "RUNBENCH_REVISION_DIR";
constexpr const char* kCheckoutVariable = "RUNBENCH_CHECKOUT_DIR";

/// How a file was found. A later value is a more direct way.
enum class Reference {
  nearby,     ///< It lies in a directory or a checkout that the jobs use.
  mentioned,  ///< The text of a script that they run names it.
  named,      ///< A command or one of its variables names it.
};

struct CodeFile {
  FileKind kind = FileKind::other;
  Reference reference = Reference::nearby;
  bool is_tracked = false;          ///< Whether git tracks it.
  bool is_only_built = false;       ///< It is listed only because the set-up wrote it.
  bool is_main = false;             ///< It is the first script or program among a command's words.
  bool is_named_in_python = false;  ///< A Python script has its path, so it may generate the file.
};

struct CodeFiles {
  std::map<std::string, CodeFile> files;  ///< The keys are absolute paths.
  /// What each program on PATH, and each directory of code, resolves to.
  std::map<std::string, std::string> places;
  /// The key is the interpreter as the jobs name it, with their directory and search path.
  std::map<std::string, system::PythonImports> pythons;
  std::set<std::string> library_directories;  ///< Those in LD_LIBRARY_PATH, and of programs.
  /// Whether a revision's Python would import from elsewhere without the import hook.
  bool needs_import_hook = false;
};

/// Looks at a bounded number of directory entries, those near code first. Small files of any kind
/// count if they were written at or after `built_since`, which is a `FileStatus` time.
CodeFiles find_code(const store::ResultDirectory& directory, const system::Environment& environment,
                    std::optional<std::int64_t> built_since = {});

/// Returns the absolute paths that the words of the plan's commands and variables may stand for.
std::set<std::string> paths_named_by(const Plan& plan, const store::ResultDirectory& directory,
                                     const system::Environment& environment);

}  // namespace runbench::launch
