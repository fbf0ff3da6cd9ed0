#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "loader/loaded_plugin.hpp"

namespace runbench::loader {

/// The plugins behind a `Registry`. References to them stay valid for its life.
class Catalog {
 public:
  const LoadedPlugin& add(Plugin plugin);
  const LoadedPlugin& load(const std::string& name_or_path);
  /// The same, with errors that point at the value.
  const LoadedPlugin& load_named_by(const Value& name_or_path);

  /// Null unless it is already loaded.
  const LoadedPlugin* find(const std::string& name) const;

  /// Loads all that can be found, and returns an error for each file that could not be.
  std::vector<Error> load_all();
  const std::deque<LoadedPlugin>& loaded() const { return loaded_; }

  /// Where to look for `name` if the search path lacks it: the file that an earlier run used.
  void remember(const std::string& name, const std::filesystem::path& file);

 private:
  const LoadedPlugin& open(const std::filesystem::path& file);
  const LoadedPlugin& keep(LoadedPlugin plugin);

  std::deque<LoadedPlugin> loaded_;
  std::map<std::string, std::filesystem::path> remembered_;
};

}  // namespace runbench::loader
