// Gives a clone what is too large to copy, as links that its jobs cannot write through. The library
// in apps/copy_on_write replaces such a link with a copy before a job changes it.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "runbench/plugin/plan.hpp"

namespace runbench::search {

/// Makes the links of one clone. The paths of its members are relative to the root of the checkout.
class SharedLinks {
 public:
  SharedLinks(std::filesystem::path checkout, std::filesystem::path tree)
      : checkout_(std::move(checkout)), tree_(std::move(tree)) {}

  void link(const std::filesystem::path& relative) { link(relative, checkout_ / relative); }

  /// Replaces a symbolic link of the revision if it leads out of the clone, and returns whether it
  /// did. The new link leads to the clone's own version of the target, or is a shared link.
  bool adopt_link(const std::filesystem::path& relative);

  /// Makes `../NAME` lead from the clone to the data of that name beside the checkout. The clones
  /// of one search share this link.
  void link_neighbour(const std::string& name);

  /// Gives the clone a Python environment of its own, which links to the packages of the original.
  /// Its scripts, such as `pip` and `activate`, name the clone's environment. With
  /// `links_each_file`, a program without the library can replace packages too.
  void link_environment(const std::filesystem::path& original,
                        const std::filesystem::path& relative, bool links_each_file);

  /// Does so for an environment at any place, unless the clone has it already.
  void link_active_environment(const std::filesystem::path& original);

  /// Puts the library into the clone, and makes the commands load it and use the clone's
  /// environments. It does nothing if there is no link.
  void protect(const std::vector<Plan*>& plans, bool has_set_up) const;

 private:
  void link(const std::filesystem::path& relative, const std::filesystem::path& original);
  std::string with_own_environments(std::string text) const;
  void link_program(const std::filesystem::path& relative, const std::filesystem::path& original);
  void link_entries(const std::filesystem::path& relative, const std::filesystem::path& original,
                    bool links_each_file);
  void use_own_environments(Command& command) const;

  std::filesystem::path checkout_;
  std::filesystem::path tree_;
  std::vector<std::filesystem::path> originals_;
  std::string directories_;  ///< The text of `system::kLinkedDirectoriesFile`.
  std::map<std::filesystem::path, std::filesystem::path> environments_;  ///< Each has its original.
};

}  // namespace runbench::search
