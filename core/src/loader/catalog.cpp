#include "loader/catalog.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/format.h>

#define BOOST_DLL_USE_STD_FS
#include <algorithm>
#include <boost/dll/shared_library.hpp>
#include <fstream>
#include <map>

#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "runbench/plugin/detail/entry.hpp"
#include "system/environment.hpp"

namespace runbench::loader {
namespace fs = std::filesystem;
namespace {

constexpr const char* kEntrySymbol = "runbench_plugin_v1";

/// The dynamic loader does not check a file's length, and dies of SIGBUS on a truncated file.
bool is_truncated(const fs::path& file) {
  Elf64_Ehdr header{};
  std::ifstream(file).read(reinterpret_cast<char*>(&header), sizeof header);
  const bool is_elf = std::string_view(reinterpret_cast<char*>(header.e_ident), SELFMAG) == ELFMAG;
  std::error_code unreadable;
  return is_elf && header.e_ident[EI_CLASS] == ELFCLASS64 &&
         fs::file_size(file, unreadable) < header.e_shoff;
}

boost::dll::shared_library load_library(const fs::path& file) {
  // Binding now turns a missing symbol into an error here, not a crash later. Never unloading
  // keeps the code of the plugin's objects and static destructors in place.
  constexpr auto kMode =
      static_cast<boost::dll::load_mode::type>(RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  const auto cannot_load = [&](const std::string& cause) {
    return Error(fmt::format("cannot load plugin '{}': {}", file.string(), cause),
                 "a plugin is a shared object built with the runbench SDK");
  };
  if (is_truncated(file)) throw cannot_load("the file is cut short");
  std::error_code error;
  boost::dll::shared_library library(file, error, kMode);
  if (!error) return library;
  // Boost's code is the same for every cause, and the system's loader names the real one.
  const char* cause = ::dlerror();
  throw cannot_load(cause == nullptr ? error.message() : cause);
}

/// Loads a plugin's file for the life of the process, and returns its table.
const runbench_plugin* open_shared_object(const fs::path& file) {
  const boost::dll::shared_library library = load_library(file);
  if (library.has(kEntrySymbol)) return library.get<const runbench_plugin*()>(kEntrySymbol)();
  throw Error(fmt::format("'{}' is not a runbench plugin: it does not export {}", file.string(),
                          kEntrySymbol),
              "add a RUNBENCH_PLUGIN(...) line, and build the plugin with this runbench's SDK");
}

/// Empty entries of the variable are dropped, because they would mean the working directory.
std::vector<std::string> search_path() {
  auto directories =
      formats::split_list(system::variable("RUNBENCH_PLUGIN_PATH").value_or(""), ":");
  directories.push_back(system::private_directory() / "plugins");
  return directories;
}

/// Returns, for each name, the first file on the search path.
std::map<std::string, fs::path> plugin_files() {
  std::map<std::string, fs::path> files;
  for (const std::string& directory : search_path()) {
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(directory, unreadable)) {
      if (entry.path().extension() == ".so") files.emplace(entry.path().stem(), entry.path());
    }
  }
  return files;
}

}  // namespace

const LoadedPlugin* Catalog::find(const std::string& name) const {
  const auto found = std::ranges::find(loaded_, name, &LoadedPlugin::name);
  return found == loaded_.end() ? nullptr : &*found;
}

const LoadedPlugin& Catalog::keep(LoadedPlugin plugin) {
  if (const LoadedPlugin* earlier = find(plugin.name())) {
    if (!plugin.info().file.empty() && earlier->info().file == plugin.info().file) return *earlier;
    throw Error(fmt::format("a plugin named '{}' is already loaded", plugin.name()));
  }
  return loaded_.emplace_back(std::move(plugin));
}

const LoadedPlugin& Catalog::add(Plugin plugin) {
  auto entry = std::make_shared<detail::Entry>([kept = std::move(plugin)] { return kept; });
  return keep({entry->table(), {}, entry});
}

const LoadedPlugin& Catalog::open(const fs::path& file) {
  std::error_code status;
  const fs::path real = fs::canonical(file, status);
  if (status || !fs::is_regular_file(real)) {
    throw Error(fmt::format("cannot load plugin '{}': {}", file.string(),
                            status ? status.message() : "it is not a file"));
  }
  return keep({open_shared_object(real), real, nullptr});
}

const LoadedPlugin& Catalog::load(const std::string& name_or_path) {
  if (name_or_path.find('/') != std::string::npos) return open(name_or_path);
  const std::string& name = name_or_path;
  if (const LoadedPlugin* plugin = find(name)) return *plugin;

  std::map<std::string, fs::path> files = plugin_files();
  files.insert(remembered_.begin(), remembered_.end());
  if (const auto found = files.find(name); found != files.end()) return open(found->second);

  std::vector<std::string> known;
  for (const auto& [stem, file] : files) known.push_back(stem);
  load_all();
  for (const LoadedPlugin& plugin : loaded_) {
    const std::vector<std::string>& trainers = plugin.description().trainers;
    if (std::ranges::count(trainers, name) > 0) return plugin;
    known.insert(known.end(), trainers.begin(), trainers.end());
  }
  throw Error(fmt::format("no plugin named '{}' in {}", name, formats::join(search_path(), " or ")),
              name.ends_with(".so") ? "for a file in this directory, write ./" + name
                                    : formats::suggest(name, known));
}

const LoadedPlugin& Catalog::load_named_by(const Value& name_or_path) {
  const Location where = name_or_path.where();
  std::string name = name_or_path.text();
  if (name.find('/') != std::string::npos) name = formats::path_of(name_or_path);
  try {
    return load(name);
  } catch (const Error& error) {
    throw Error(where, error.what(), error.hint());
  }
}

void Catalog::resolve(ParserChoice& choice) {
  const LoadedPlugin& plugin = load(choice.plugin);
  const bool has_fields = choice.settings.is_map() && !choice.settings["fields"].is_null();
  if (has_fields &&
      std::ranges::count(plugin.description().options, "fields", &Option::name) == 0) {
    throw Error(
        fmt::format("the parser '{}' has fixed fields, so --field has no effect", choice.plugin),
        "leave out either --field or --parser");
  }
  if (std::ranges::count(plugin.description().trainers, choice.plugin) > 0)
    choice.settings.set("trainer", std::exchange(choice.plugin, plugin.name()));
}

std::vector<Error> Catalog::load_all() {
  std::vector<Error> problems;
  for (const auto& [name, file] : plugin_files()) {
    try {
      if (find(name) == nullptr) open(file);
    } catch (const Error& error) {
      problems.push_back(error);
    }
  }
  return problems;
}

void Catalog::remember(const std::string& name, const fs::path& file) { remembered_[name] = file; }

Catalog& catalog_of(Registry& registry) { return *registry.catalog_; }

}  // namespace runbench::loader

namespace runbench {

Registry::Registry() : catalog_(std::make_unique<loader::Catalog>()) {}
Registry::~Registry() = default;

const PluginInfo& Registry::add(Plugin plugin) { return catalog_->add(std::move(plugin)).info(); }

const PluginInfo& Registry::load(const Value& name_or_path) {
  return catalog_->load_named_by(name_or_path).info();
}

Registry::Listing Registry::list() {
  Listing listing{.problems = catalog_->load_all()};
  for (const loader::LoadedPlugin& plugin : catalog_->loaded())
    listing.plugins.push_back(plugin.info());
  return listing;
}

}  // namespace runbench
