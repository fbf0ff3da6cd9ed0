#include "formats/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "formats/unicode.hpp"

namespace runbench::formats {
namespace fs = std::filesystem;
namespace {

Descriptor open_for_writing(const fs::path& path, int flags, mode_t mode, const fs::path& name) {
  Descriptor file(::open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, mode));
  if (!file) throw file_error("write", name);
  return file;
}

}  // namespace

Descriptor::~Descriptor() {
  if (fd_ >= 0) ::close(fd_);
}

Error file_error(std::string_view action, const fs::path& path) {
  const std::string cause = std::generic_category().message(errno);
  return Error(fmt::format("cannot {} '{}': {}", action, path.string(), cause));
}

std::size_t read_some(int fd, char* buffer, std::size_t size, const fs::path& name) {
  while (true) {
    const ssize_t count = ::read(fd, buffer, size);
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR) throw file_error("read", name);
  }
}

void write_all(int fd, std::string_view bytes, const fs::path& name) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) throw file_error("write", name);
    if (count > 0) bytes.remove_prefix(static_cast<std::size_t>(count));
  }
}

std::string read_text(const fs::path& path, std::size_t limit) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw file_error("read", path);
  const auto check = [&](std::uintmax_t size) {
    if (size <= limit) return;
    throw Error(
        fmt::format("'{}' is larger than the limit of {} MiB", path.string(), limit >> 20U));
  };
  std::string bytes;
  std::array<char, 16384> buffer{};
  while (const std::size_t count = read_some(file.get(), buffer.data(), buffer.size(), path)) {
    if (bytes.empty() && count == buffer.size()) check(size_of(path));  // A pipe has size 0.
    bytes.append(buffer.data(), count);
    check(bytes.size());
  }
  return decode_text(std::move(bytes));
}

std::string read_head(const fs::path& path, std::size_t size) {
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes(size, '\0');
  const ssize_t count = ::read(file.get(), bytes.data(), size);
  bytes.resize(count < 0 ? 0 : static_cast<std::size_t>(count));
  return decode_text(std::move(bytes));
}

std::string read_tail(const fs::path& path, std::uintmax_t from) {
  constexpr std::uintmax_t kLongest = 65536;
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const std::uintmax_t size = size_of(path);
  if (!file || size <= from) return {};
  std::string bytes(std::min(size - from, kLongest), '\0');
  ::lseek(file.get(), static_cast<off_t>(size - bytes.size()), SEEK_SET);
  bytes.resize(read_some(file.get(), bytes.data(), bytes.size(), path));
  return bytes;
}

std::uintmax_t size_of(const fs::path& path) {
  std::error_code missing;
  const std::uintmax_t size = fs::file_size(path, missing);
  return missing ? 0 : size;
}

void write_atomically(const fs::path& path, std::string_view text, Durability durability) {
  stream_atomically(
      path, [&](const TextSink& sink) { sink(text); }, durability);
}

void stream_atomically(const fs::path& path, const std::function<void(const TextSink&)>& produce,
                       Durability durability) {
  const auto write_to = [&](const Descriptor& file) {
    produce([&](std::string_view text) { write_all(file.get(), text, path); });
  };
  std::error_code ignored;
  if (const auto kind = fs::symlink_status(path, ignored);
      fs::exists(kind) && !fs::is_regular_file(kind)) {
    return write_to(open_for_writing(path, O_CREAT | O_TRUNC, 0666, path));
  }
  const fs::path temporary =
      path.parent_path() / fmt::format(".{}.{}.tmp", path.filename().string(), ::getpid());
  try {
    const Descriptor file = open_for_writing(temporary, O_CREAT | O_TRUNC, 0666, path);
    write_to(file);
    if (durability == Durability::machine && ::fsync(file.get()) != 0)
      throw file_error("write", path);
    if (::rename(temporary.c_str(), path.c_str()) != 0) throw file_error("write", path);
  } catch (const Error&) {
    ::unlink(temporary.c_str());
    throw;
  }
}

void write_new(const fs::path& path, std::string_view text, bool executable) {
  const mode_t mode = executable ? 0777 : 0666;
  write_all(open_for_writing(path, O_CREAT | O_EXCL, mode, path).get(), text, path);
}

void make_directories(const fs::path& path) {
  std::error_code status;
  fs::create_directories(path, status);
  if (status) throw Error(fmt::format("cannot create '{}': {}", path.string(), status.message()));
}

fs::path nearest_existing(const fs::path& path) {
  fs::path existing = fs::absolute(path);
  for (std::error_code ignored; !fs::exists(existing, ignored);) existing = existing.parent_path();
  return existing;
}

bool stays_inside(const fs::path& relative) {
  const fs::path normal = relative.lexically_normal();
  return !normal.empty() && normal.is_relative() && *normal.begin() != ".." && normal != ".";
}

fs::path find_project(const Project& project, const Value& root) {
  const fs::path given = root.is_null() ? fs::current_path() : fs::path(root.text());
  for (const fs::path& directory : {given / project.folder, given}) {
    if (fs::exists(directory / project.landmark)) return directory;
  }
  throw Error(root.where(),
              fmt::format("'{}' {}", given.string(),
                          fs::exists(given) ? "holds no " + project.landmark : "does not exist"),
              fmt::format("give --root DIR: a checkout of {}, or its {}", project.repository,
                          project.folder));
}

}  // namespace runbench::formats
