#include "system/startup_hook.hpp"

#include "formats/files.hpp"

namespace runbench::system {
namespace {

constexpr const char* kSiteCustomize =
#include "src/system/sitecustomize.py.inc"
    ;

}  // namespace

void write_startup_hook(const std::filesystem::path& directory, std::string_view source,
                        const std::vector<Plan::File>& other_files) {
  formats::make_directories(directory);
  formats::write_atomically(directory / "sitecustomize.py", kSiteCustomize);
  formats::write_atomically(directory / "runbench_hook.py", source);
  for (const auto& [name, text] : other_files) formats::write_atomically(directory / name, text);
}

void prepend_entry(Command& command, const std::string& variable, const std::string& directory) {
  const bool inherits = std::erase(command.unset, variable) == 0;
  const auto [path, is_new] =
      command.env.emplace(variable, inherits ? Word::prepended(directory, variable) : directory);
  if (!is_new) path->second = Word(directory + (path->second.empty() ? "" : ":")) + path->second;
}

void add_startup_hook(Command& command, const std::string& directory) {
  prepend_entry(command, "PYTHONPATH", directory);
}

bool is_startup_hook(const Plan::File& file) {
  return file.text.starts_with(R"("""runbench's start-up hook: )");
}

}  // namespace runbench::system
