#include "database.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <system_error>
#include <tuple>

#include "files.hpp"
#include "runbench/plugin/error.hpp"

namespace runbench::trackers {
namespace fs = std::filesystem;
namespace {

constexpr int kBusyMilliseconds = 20'000;
constexpr int kCopyAttempts = 20;

bool uses_write_ahead_log(const fs::path& file) {
  constexpr std::size_t kReadVersion = 19;
  const std::string header = head_of(file, kReadVersion + 1);
  return (header.size() > kReadVersion && header[kReadVersion] == 2) ||
         fs::exists(file.string() + "-wal");
}

/// Returns what changes when a writer alters the file or starts its write-ahead log again. A writer
/// that only appends to that log does not spoil a copy, because SQLite ignores a torn end.
auto version_of(const fs::path& file) {
  constexpr std::size_t kLogHeaderSize = 32;
  return std::tuple(fs::last_write_time(file), fs::file_size(file),
                    head_of(file.string() + "-wal", kLogHeaderSize));
}

/// Copies the database with its logs, and returns whether the copies are of one state.
bool copy_database(const fs::path& file, const fs::path& copy) {
  const auto before = version_of(file);
  for (const char* suffix : {"", "-wal", "-journal"}) {
    const fs::path target = copy.string() + suffix;
    fs::remove(target);
    std::error_code error;
    if (fs::copy_file(file.string() + suffix, target, error)) {
      fs::permissions(target, fs::perms::owner_read | fs::perms::owner_write);
    } else if (error != std::errc::no_such_file_or_directory) {
      throw Error(fmt::format("cannot copy '{}' to '{}' to read it: {}", file.string(),
                              copy.parent_path().string(), error.message()));
    }
  }
  return version_of(file) == before;
}

bool contains_text(const fs::path& file, const std::string& text) {
  constexpr std::size_t kChunkSize = std::size_t{1} << 20U;
  std::ifstream stream(file, std::ios::binary);
  for (std::string chunk(text.size() + kChunkSize, '\0'); stream;) {
    std::copy(chunk.end() - std::ssize(text), chunk.end(), chunk.begin());
    stream.read(chunk.data() + text.size(), kChunkSize);
    if (chunk.find(text) != std::string::npos) return true;
  }
  return false;
}

}  // namespace

/// SQLite reads an immutable file without its logs. A new table may so far be only in the
/// write-ahead log, which then holds the text of its definition.
bool may_have_column(const fs::path& file, const std::string& column) {
  const std::string path = fs::canonical(file);
  std::string uri = "file:";
  for (const char c : path) uri += fmt::format("%{:02x}", static_cast<unsigned char>(c));
  uri += "?immutable=1";
  sqlite3* opened = nullptr;
  sqlite3_open_v2(uri.c_str(), &opened, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, nullptr);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection(opened, sqlite3_close);
  const std::string query =
      fmt::format("SELECT 1 FROM sqlite_master WHERE instr(sql, '{}')", column);
  const auto stop_at_a_row = [](void*, int, char**, char**) { return 1; };
  // An error leaves the question open, since a writer may have been changing the file.
  return sqlite3_exec(opened, query.c_str(), stop_at_a_row, nullptr, nullptr) != SQLITE_OK ||
         contains_text(path + "-wal", column);
}

std::string_view Database::Row::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

/// Even a read-only connection creates `-wal` and `-shm` files beside a database that uses a
/// write-ahead log, and it cannot undo a killed writer's transaction. A copy is read in both cases.
Database::Database(fs::path file) : file_(std::move(file)) {
  fs::path opened = fs::canonical(file_);
  int status = uses_write_ahead_log(opened) ? SQLITE_READONLY_ROLLBACK
                                            : connect(opened, SQLITE_OPEN_READONLY);
  if (status == SQLITE_READONLY_ROLLBACK) {
    opened = make_private_copy();
    status = connect(opened, SQLITE_OPEN_READWRITE);
  }
  if (status != SQLITE_OK) fail();
  // SQLite would fill up a last page that is cut off with zeros.
  query("PRAGMA page_size", {}, [&](const Row& row) {
    if (fs::file_size(opened) % row.integer(0) != 0)
      throw Error(fmt::format("the database '{}' is cut off", file_.string()));
  });
}

int Database::connect(const fs::path& file, int flags) {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open_v2(file.c_str(), &opened, flags, nullptr);
  connection_.reset(opened);
  if (status != SQLITE_OK) return status;
  sqlite3_extended_result_codes(opened, 1);
  sqlite3_busy_timeout(opened, kBusyMilliseconds);
  return sqlite3_exec(opened,
                      "PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON; BEGIN; "
                      "SELECT count(*) FROM sqlite_master",
                      nullptr, nullptr, nullptr);
}

fs::path Database::make_private_copy() {
  std::string folder = fs::temp_directory_path() / "runbench-XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) {
    throw Error(
        fmt::format("cannot create '{}': {}", folder, std::generic_category().message(errno)));
  }
  private_folder_.reset(new fs::path(folder));
  fs::path copy = *private_folder_ / "copy";
  for (int attempt = 0; attempt < kCopyAttempts; ++attempt) {
    if (copy_database(fs::canonical(file_), copy)) return copy;
  }
  throw Error(fmt::format("'{}' changed each time that runbench tried to read it", file_.string()),
              "try again when its job has ended");
}

void Database::RemoveFolder::operator()(const fs::path* folder) const {
  std::error_code ignored;
  fs::remove_all(*folder, ignored);
  delete folder;
}

void Database::query(const char* sql, const std::string& argument,
                     const std::function<void(const Row&)>& visit) const {
  sqlite3_stmt* prepared = nullptr;
  if (sqlite3_prepare_v2(connection_.get(), sql, -1, &prepared, nullptr) != SQLITE_OK) fail();
  const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(prepared, sqlite3_finalize);
  if (sqlite3_bind_parameter_count(prepared) > 0)
    sqlite3_bind_text(prepared, 1, argument.c_str(), -1, nullptr);
  int status = SQLITE_OK;
  while ((status = sqlite3_step(prepared)) == SQLITE_ROW) visit(Row(prepared));
  if (status != SQLITE_DONE) fail();
}

void Database::fail() const {
  throw Error(fmt::format("cannot read the database '{}': {}", file_.string(),
                          sqlite3_errmsg(connection_.get())));
}

}  // namespace runbench::trackers
