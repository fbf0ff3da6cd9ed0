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
  /// Also accepts the name of a trainer that a plugin lists in its description.
  const LoadedPlugin& load(const std::string& name_or_path);
  /// Does the same as `load`, with errors that point at the place where the value was written.
  const LoadedPlugin& load_named_by(const Value& name_or_path);
  /// If the choice names a trainer, this names its plugin instead and adds the setting `trainer`.
  void resolve(ParserChoice& choice);

  /// Returns the plugin if it is already loaded, and otherwise null.
  const LoadedPlugin* find(const std::string& name) const;

  /// Loads every plugin that can be found, and returns an error for each file that failed to load.
  std::vector<Error> load_all();
  const std::deque<LoadedPlugin>& loaded() const { return loaded_; }

  /// Records the file that an earlier run used for `name`, in case the search path lacks it.
  void remember(const std::string& name, const std::filesystem::path& file);

 private:
  const LoadedPlugin& open(const std::filesystem::path& file);
  const LoadedPlugin& keep(LoadedPlugin plugin);

  std::deque<LoadedPlugin> loaded_;
  std::map<std::string, std::filesystem::path> remembered_;
};

}  // namespace runbench::loader
