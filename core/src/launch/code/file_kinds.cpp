#include "launch/code/file_kinds.hpp"

#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "runbench/plugin/scanner.hpp"
#include "store/directory_lock.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;
namespace {

bool is_among(const std::string& word, std::string_view list) {
  return !word.empty() && scan::contains(list, ' ' + word + ' ');
}

}  // namespace

bool has_extension(const fs::path& file, std::string_view extensions) {
  return is_among(file.extension(), extensions);
}

FileKind kind_of(const fs::path& file, bool is_named) {
  if (has_extension(file,
                    " .py .pyx .sh .bash .zsh .c .cc .cpp .cxx .h .hpp .cu .cuh .hip .cl .rs .go"
                    " .jl .lua .r .R .pl .rb .js .java .scala .mojo .f90 .cmake .mk ") ||
      is_among(file.filename(), " Makefile CMakeLists.txt "))
    return FileKind::script;
  if (has_extension(file, " .so .jar ") || scan::contains(file.filename().native(), ".so."))
    return FileKind::binary;
  if (file.filename() == ".env" ||
      has_extension(file, " .yaml .yml .toml .cfg .conf .ini .gin .jsonnet .env "))
    return FileKind::configuration;
  if (is_named || (!file.has_extension() && ::access(file.c_str(), X_OK) == 0)) {
    const std::string head = file_status(file) ? first_bytes(file, 4) : "";
    if (head.starts_with("#!")) return FileKind::script;
    if (head == "\177ELF") return FileKind::binary;
  }
  return FileKind::other;
}

bool is_json_configuration(const fs::path& file) {
  const std::string name = file.parent_path().filename() / file.filename();
  return name.ends_with(".json") && scan::contains(name, "conf");
}

bool is_system_path(const fs::path& path) {
  return std::ranges::any_of(
      std::array{"/bin/", "/sbin/", "/lib/", "/lib64/", "/usr/bin/", "/usr/sbin/", "/usr/lib/",
                 "/usr/lib64/", "/usr/share/", "/etc/", "/dev/", "/proc/", "/sys/"},
      [text = path.string() + '/'](const char* root) { return text.starts_with(root); });
}

bool holds_no_code(const fs::path& directory) {
  const std::string name = directory.filename();
  if (name.starts_with('.') || name == store::kDefaultParent ||
      is_among(name, " __pycache__ node_modules site-packages "))
    return true;
  std::error_code ignored;
  return std::ranges::any_of(
      std::array{store::kSweepFile, store::kAbFile, store::kBisectFile, "pyvenv.cfg", "conda-meta"},
      [&](const char* marker) { return fs::exists(directory / marker, ignored); });
}

std::optional<FileStatus> file_status(const fs::path& file) {
  struct stat status {};
  if (::stat(file.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  const auto nanoseconds = [](timespec time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; };
  return FileStatus{status.st_size, nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
}

std::string first_bytes(const fs::path& file, std::int64_t count) {
  std::string bytes(static_cast<std::size_t>(count), '\0');
  std::ifstream stream(file, std::ios::binary);
  bytes.resize(static_cast<std::size_t>(stream.read(bytes.data(), count).gcount()));
  return bytes;
}

std::int64_t checksum_of(const fs::path& file, std::int64_t size) {
  std::ifstream stream(file, std::ios::binary);
  std::vector<char> block(static_cast<std::size_t>(std::min<std::int64_t>(size, 1 << 16)));
  uLong sum = 0;
  for (; size > 0 && stream; size -= stream.gcount()) {
    stream.read(block.data(), std::min(size, std::ssize(block)));
    sum = ::crc32(sum, reinterpret_cast<const Bytef*>(block.data()),
                  static_cast<uInt>(stream.gcount()));
  }
  return static_cast<std::int64_t>(sum);
}

}  // namespace runbench::launch
