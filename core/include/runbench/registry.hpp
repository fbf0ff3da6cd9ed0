#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "runbench/api.hpp"
#include "runbench/plugin/description.hpp"

namespace runbench {

struct Plugin;
class RUNBENCH_API Registry;

// Private to the library.
namespace loader {
class Catalog;
Catalog& catalog_of(Registry& registry);
}  // namespace loader

struct PluginInfo {
  Description description;
  std::filesystem::path file;  ///< Empty for a plugin that the program added itself.
  bool launcher = false;
  bool parser = false;
  std::vector<std::string> formats;  ///< The formats that its reporters write.
};

/// Finds and holds plugins. A name is looked up among those already added or loaded, then as
/// `NAME.so` along RUNBENCH_PLUGIN_PATH, then beside the library; never in the working directory.
/// Shared objects stay loaded for the life of the process. Use it from one thread at a time.
class RUNBENCH_API Registry {
 public:
  Registry();
  ~Registry();
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;

  /// Adds the program's own launcher, parser or reporters; see `make_plugin`.
  const PluginInfo& add(Plugin plugin);

  /// Loads a plugin by name, or by the path of its shared object if the text contains a slash. A
  /// relative path that was read from a file starts from that file's directory.
  const PluginInfo& load(const Value& name_or_path);

  struct Listing {
    std::vector<PluginInfo> plugins;
    std::vector<Error> problems;  ///< One for each file that could not be loaded.
  };
  /// Loads every plugin that can be found.
  Listing list();

 private:
  friend loader::Catalog& loader::catalog_of(Registry& registry);

  std::unique_ptr<loader::Catalog> catalog_;
};

}  // namespace runbench
