// Gives each run in a clone the same files, so that no run resumes from an earlier one.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace runbench::search {

struct Clone {
  std::filesystem::path tree;
  std::filesystem::path checkout;  ///< The user's checkout, which has the originals of its data.
};

/// The files of a clone at one time. They are recorded in the clone, so a later process finds them.
class StartingState {
 public:
  StartingState(Clone clone, const std::string& name);

  bool is_recorded() const;
  void record() const;

  /// Removes the files that jobs have added, and restores those that they have changed or deleted.
  /// Environments, caches, build products and downloaded data stay, because each run would have to
  /// make them again. Throws `Aborted` if no copy of a file is left.
  void restore() const;

  /// Restores only the scripts and configuration files. A job that regenerates one has edited no
  /// code, and its other outputs stay for the user to look at.
  void restore_sources() const;

  /// Returns the user's files and directories that the jobs use through links, and that have
  /// changed.
  std::vector<std::string> changed_data() const;

  /// Returns the clone's links to single files of the user's, apart from logs. It follows none of
  /// them.
  std::vector<std::filesystem::path> links_to_files() const;

 private:
  bool is_built(const std::filesystem::path& relative) const;
  void restore_file(const std::filesystem::path& relative, const std::string& stamp) const;

  Clone clone_;
  std::filesystem::path copies_;
  std::filesystem::path list_;
};

}  // namespace runbench::search
