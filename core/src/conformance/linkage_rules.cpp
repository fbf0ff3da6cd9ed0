#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "conformance/rules.hpp"
#include "formats/text.hpp"

namespace runbench::conformance {
namespace {

/// The dynamic sections of a shared object. A part that cannot be read counts as empty.
class ElfFile {
 public:
  explicit ElfFile(const std::filesystem::path& path) : file_(path, std::ios::binary) {
    const auto header = read_at<Elf64_Ehdr>(0);
    if (header.e_ident[EI_CLASS] != ELFCLASS64) return;
    for (std::size_t i = 0; i < header.e_shnum; ++i)
      sections_.push_back(read_at<Elf64_Shdr>(header.e_shoff + i * header.e_shentsize));
  }

  std::vector<std::string> exports() {
    return names_in<Elf64_Sym>(SHT_DYNSYM, [](const Elf64_Sym& symbol) {
      const bool is_exported = symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS &&
                               ELF64_ST_BIND(symbol.st_info) != STB_LOCAL;
      return is_exported ? symbol.st_name : 0;
    });
  }

  std::vector<std::string> libraries() {
    return names_in<Elf64_Dyn>(SHT_DYNAMIC, [](const Elf64_Dyn& entry) {
      return entry.d_tag == DT_NEEDED ? entry.d_un.d_val : 0;
    });
  }

 private:
  template <class Record>
  Record read_at(std::uint64_t offset) {
    Record record{};
    file_.seekg(static_cast<std::streamoff>(offset));
    file_.read(reinterpret_cast<char*>(&record), sizeof record);
    return record;
  }

  /// `name_of` gives a record's place in the section's string table, or 0 to leave it out.
  template <class Record, class NameOf>
  std::vector<std::string> names_in(Elf64_Word type, NameOf name_of) {
    std::vector<std::string> names;
    const auto section = std::ranges::find(sections_, type, &Elf64_Shdr::sh_type);
    if (section == sections_.end() || section->sh_link >= sections_.size()) return names;
    for (std::uint64_t at = 0; at < section->sh_size && file_; at += sizeof(Record)) {
      const std::uint64_t name = name_of(read_at<Record>(section->sh_offset + at));
      if (name == 0) continue;
      file_.seekg(static_cast<std::streamoff>(sections_[section->sh_link].sh_offset + name));
      std::getline(file_, names.emplace_back(), '\0');
    }
    return names;
  }

  std::ifstream file_;
  std::vector<Elf64_Shdr> sections_;
};

}  // namespace

SkipReason exports_only_its_entry(const Subject& subject) {
  ElfFile file(subject.plugin.info().file);
  for (const std::string& library : file.libraries()) {
    if (!library.starts_with("librunbench.so")) continue;
    throw Error(
        fmt::format("the plugin links {}, which ties it to this build of runbench", library),
        "link runbench::plugin, not runbench::core");
  }
  std::vector<std::string> exports = file.exports();
  if (exports.empty()) return "the plugin's file has no 64-bit symbol table";
  std::erase_if(exports,
                [](const std::string& name) { return name.starts_with("runbench_plugin_v"); });
  if (exports.empty()) return {};
  throw Error(
      fmt::format("the plugin exports {}, such as {:.60}, which runbench's own symbols may replace",
                  formats::counted(exports.size(), "other symbol"), exports.front()),
      "build it with runbench_add_plugin(), or give the linker the version script "
      "'{ global: runbench_plugin_v*; local: *; };'");
}

}  // namespace runbench::conformance
