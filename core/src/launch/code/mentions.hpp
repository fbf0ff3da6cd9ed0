// The system does not record which files a job reads, so runbench infers it from the names that
// occur in the commands and the code.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "launch/code/code_record.hpp"

namespace runbench::launch {

/// A job may compute a name, as in `f"data/{split}_{n}.txt"`. A name therefore counts as mentioned
/// if each of its words occurs somewhere. Making this object reads all the recorded code.
class Mentions {
 public:
  Mentions(const CodeRecord& record, const SuitePlan& plan, const system::Environment& environment);

  /// Returns whether nothing mentions the file, and it is also of a kind that jobs rarely read
  /// unasked: a test, a Python script outside any package, a tool's settings, a figure or an
  /// output.
  bool is_unrelated(const std::filesystem::path& path, const CodeFile& file) const;

  /// Returns whether the code spells out the file's name or names its directory of inputs, and the
  /// file is not named like an output.
  bool may_read(const std::filesystem::path& path, const CodeFile& file) const;

  /// Returns whether `may_read` holds, and a job is also unlikely to write the file.
  bool is_likely_input(const std::filesystem::path& path, const CodeFile& file) const;

  /// Returns whether a change during a run needs no further sign to count as that job's output.
  bool is_plain_output(const std::filesystem::path& path, const CodeFile& file) const;

  /// Returns whether the file is named like a log, a result or a cache, which jobs read and update
  /// without depending on it. Weights that a job reads are its input, unless they are a cache.
  static bool is_bookkeeping(const std::filesystem::path& path);

  bool matches_wildcard(const std::filesystem::path& path) const;

  /// Returns whether a wildcard matches the file, or the code lists its directory by name.
  bool is_listed(const std::filesystem::path& path) const;

 private:
  using Words = std::set<std::string>;

  void add_text(const std::string& text, bool is_python);
  void add_file(const std::filesystem::path& path, const RecordedFile& file);
  bool is_unused_script(const std::filesystem::path& path) const;
  std::vector<std::string> folders_of(const std::filesystem::path& path) const;
  bool is_in_input_folder(const std::filesystem::path& path) const;

  Words words_;
  Words quoted_;  ///< The words that may be part of a path. In Python, those are in strings.
  std::set<std::string> wildcards_;
  std::set<std::string> listed_folders_;
  std::set<std::string> modules_;  ///< The whole words that are named like a test.
  std::set<std::filesystem::path> roots_;
  std::set<std::filesystem::path> search_path_;
  std::set<std::filesystem::path> started_folders_;  ///< They hold a script that a command names.
  bool runs_tests_ = false;
  bool may_run_any_script_ = false;
  bool runs_own_binary_ = false;  ///< The names inside a compiled program are not known.
};

}  // namespace runbench::launch
