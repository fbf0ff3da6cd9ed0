#include "history/sqlite.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <system_error>

#include "runbench/plugin/error.hpp"

namespace runbench::history {
namespace {

constexpr int kLockTimeoutMs = 5 * 60 * 1000;

void check(sqlite3* database, int status) {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  throw Error(fmt::format("cannot use the history '{}': {}", sqlite3_db_filename(database, "main"),
                          sqlite3_errmsg(database)),
              status == SQLITE_BUSY ? "another program has held its lock for minutes" : "");
}

int bind(sqlite3_stmt* statement, int index, const Cell& cell) {
  if (const auto* whole = std::get_if<std::int64_t>(&cell))
    return sqlite3_bind_int64(statement, index, *whole);
  if (const auto* real = std::get_if<double>(&cell))
    return sqlite3_bind_double(statement, index, *real);
  const auto text = std::get<std::string_view>(cell);
  return sqlite3_bind_text64(statement, index, text.empty() ? "" : text.data(), text.size(),
                             SQLITE_TRANSIENT,  // NOLINT(*-int-to-ptr): SQLite's way to say "copy".
                             SQLITE_UTF8);
}

}  // namespace

Statement::Statement(sqlite3_stmt* handle) : handle_(handle, sqlite3_finalize) {}

Statement& Statement::with(std::initializer_list<Cell> cells) {
  sqlite3_reset(handle_.get());
  int index = 0;
  for (const Cell& cell : cells)
    check(sqlite3_db_handle(handle_.get()), bind(handle_.get(), ++index, cell));
  return *this;
}

bool Statement::next() {
  const int status = sqlite3_step(handle_.get());
  check(sqlite3_db_handle(handle_.get()), status);
  return status == SQLITE_ROW;
}

std::int64_t Statement::integer(int column) const {
  return sqlite3_column_int64(handle_.get(), column);
}

double Statement::real(int column) const { return sqlite3_column_double(handle_.get(), column); }

std::string Statement::text(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column));
  return {bytes, bytes + sqlite3_column_bytes(handle_.get(), column)};
}

/// Even a reader opens the file for writing if it can, to roll back what a killed writer left. The
/// path is made absolute, because SQLite gives special meanings to `:memory:` and `file:`.
Connection::Connection(const std::filesystem::path& file, bool may_create)
    : handle_(nullptr, sqlite3_close) {
  sqlite3* opened = nullptr;
  const int status =
      sqlite3_open_v2(std::filesystem::absolute(file).c_str(), &opened,
                      SQLITE_OPEN_READWRITE | (may_create ? SQLITE_OPEN_CREATE : 0), nullptr);
  handle_.reset(opened);
  if (status != SQLITE_OK) {
    const int cause = sqlite3_system_errno(opened);
    throw Error(
        fmt::format("cannot open the history '{}': {}", file.string(),
                    cause != 0 ? std::generic_category().message(cause) : sqlite3_errstr(status)));
  }
  sqlite3_busy_timeout(opened, kLockTimeoutMs);
}

void Connection::execute(const std::string& sql) {
  check(handle_.get(), sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

Statement Connection::prepare(const char* sql) const {
  sqlite3_stmt* prepared = nullptr;
  check(handle_.get(), sqlite3_prepare_v2(handle_.get(), sql, -1, &prepared, nullptr));
  return Statement(prepared);
}

std::int64_t Connection::integer(const char* sql, std::initializer_list<Cell> cells) const {
  Statement statement = prepare(sql);
  return statement.with(cells).next() ? statement.integer(0) : 0;
}

}  // namespace runbench::history
