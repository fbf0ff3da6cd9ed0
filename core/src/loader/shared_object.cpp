// This is the only file that includes Boost.DLL.
#include "loader/shared_object.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/format.h>

#define BOOST_DLL_USE_STD_FS
#include <boost/dll/shared_library.hpp>
#include <fstream>

#include "runbench/plugin/error.hpp"

namespace runbench::loader {
namespace fs = std::filesystem;
namespace {

constexpr const char* kEntrySymbol = "runbench_plugin_v1";

/// The dynamic loader does not check a file's length, and dies of SIGBUS on a truncated file.
bool is_truncated(const fs::path& file) {
  Elf64_Ehdr header{};
  std::ifstream(file).read(reinterpret_cast<char*>(&header), sizeof header);
  const bool is_elf = std::string_view(reinterpret_cast<char*>(header.e_ident), SELFMAG) == ELFMAG;
  return is_elf && header.e_ident[EI_CLASS] == ELFCLASS64 && fs::file_size(file) < header.e_shoff;
}

boost::dll::shared_library load(const fs::path& file) {
  // Binding now turns a missing symbol into an error here, not a crash later. Never unloading
  // keeps the code of the plugin's objects and static destructors in place.
  constexpr auto kMode =
      static_cast<boost::dll::load_mode::type>(RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  std::string cause = "the file is cut short";
  try {
    if (!is_truncated(file)) return boost::dll::shared_library(file, kMode);
  } catch (const std::exception& error) {
    // Boost wraps the loader's message in its own, and adds an unrelated errno.
    constexpr std::string_view kLead = "system message: ";
    cause = error.what();
    if (const auto start = cause.find(kLead); start != std::string::npos) {
      cause = cause.substr(0, cause.rfind("):")).substr(start + kLead.size());
    }
  }
  throw Error(fmt::format("cannot load plugin '{}': {}", file.string(), cause),
              "a plugin is a shared object built with the runbench SDK");
}

}  // namespace

const runbench_plugin* open_shared_object(const fs::path& file) {
  const boost::dll::shared_library library = load(file);
  if (library.has(kEntrySymbol)) return library.get<const runbench_plugin*()>(kEntrySymbol)();
  throw Error(fmt::format("'{}' is not a runbench plugin: it does not export {}", file.string(),
                          kEntrySymbol),
              "add a RUNBENCH_PLUGIN(...) line, and build the plugin with this runbench's SDK");
}

}  // namespace runbench::loader
