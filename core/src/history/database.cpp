#include "history/database.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <sqlite3.h>

#include <array>
#include <ctime>
#include <system_error>
#include <utility>

#include "formats/files.hpp"
#include "runbench/plugin/error.hpp"

namespace runbench::history {
namespace fs = std::filesystem;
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

constexpr std::int64_t kApplicationId = 0x52424849;  // "RBHI"
constexpr std::int64_t kVersion = 1;

constexpr const char* kTables = R"sql(
CREATE TABLE entries (
  id INTEGER PRIMARY KEY, digest TEXT NOT NULL UNIQUE, plugin TEXT NOT NULL, time TEXT NOT NULL,
  revision TEXT NOT NULL, directory TEXT NOT NULL, started TEXT NOT NULL, gates TEXT NOT NULL,
  provenance TEXT NOT NULL);
CREATE INDEX entries_by_time ON entries (time, id, revision, directory);
CREATE INDEX entries_by_start ON entries (started);

CREATE TABLE cases (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, params TEXT NOT NULL);
CREATE TABLE settings (id INTEGER PRIMARY KEY, json TEXT NOT NULL UNIQUE);
CREATE TABLE outcomes (
  case_id INTEGER REFERENCES cases, entry_id INTEGER REFERENCES entries, status TEXT NOT NULL,
  settings_id INTEGER NOT NULL REFERENCES settings, PRIMARY KEY (case_id, entry_id)) WITHOUT ROWID;

CREATE TABLE series (
  id INTEGER PRIMARY KEY, case_id INTEGER NOT NULL REFERENCES cases, metric TEXT NOT NULL,
  unit TEXT NOT NULL, scope TEXT NOT NULL, better TEXT NOT NULL,
  UNIQUE (case_id, metric, unit, scope));
CREATE TABLE figures (
  series_id INTEGER REFERENCES series, entry_id INTEGER REFERENCES entries, run INTEGER,
  value REAL NOT NULL, PRIMARY KEY (series_id, entry_id, run)) WITHOUT ROWID;
)sql";

/// Release 0.1 had none of these tables. It ignores them, so they do not raise the version. Each
/// `name` is that of a case, or `kWholeSuite`.
constexpr std::array<std::pair<const char*, const char*>, 4> kLaterTables{{
    {"findings", R"sql(
  name TEXT, metric TEXT, entry_id INTEGER, finding TEXT NOT NULL,
  PRIMARY KEY (name, metric, entry_id))sql"},
    {"acceptances", R"sql(
  name TEXT, metric TEXT, entry_id INTEGER, first_entry_id INTEGER NOT NULL, time TEXT NOT NULL,
  PRIMARY KEY (name, metric, entry_id))sql"},
    {"curves", R"sql(
  name TEXT, metric TEXT, entry_id INTEGER, json TEXT NOT NULL,
  PRIMARY KEY (name, metric, entry_id))sql"},
    {"run_facts", R"sql(
  name TEXT, entry_id INTEGER, settings_id INTEGER NOT NULL, PRIMARY KEY (name, entry_id))sql"},
}};

/// A reader creates them in the schema `temp`, so that it leaves the file as it is.
void add_missing_tables(Connection& database, const char* schema) {
  for (const auto& [name, columns] : kLaterTables) {
    if (database.integer("SELECT count(*) FROM sqlite_master WHERE name = ?", {name}) == 0)
      database.execute(fmt::format("CREATE TABLE {}.{} ({}) WITHOUT ROWID", schema, name, columns));
  }
}

bool is_blank(const Connection& database) {
  return database.integer("SELECT count(*) FROM sqlite_master") == 0 &&
         database.integer("PRAGMA application_id") == 0;
}

void check_layout(const Connection& database, const fs::path& file) {
  if (database.integer("PRAGMA application_id") != kApplicationId) {
    throw Error(
        fmt::format("'{}' is a database, but not a history that runbench wrote", file.string()),
        "name another file");
  }
  if (const std::int64_t version = database.integer("PRAGMA user_version"); version > kVersion) {
    throw Error(fmt::format("the history '{}' has version {}, and this runbench reads up to {}",
                            file.string(), version, kVersion),
                "upgrade runbench");
  }
}

std::string iso_8601(std::time_t seconds) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(seconds));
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

// The journal stays SQLite's default: a write-ahead log needs shared memory, which a network file
// system lacks, and would make a history more than one file to copy.
Connection open_to_write(const fs::path& file) {
  if (file.has_parent_path()) formats::make_directories(file.parent_path());
  Connection database(file, true);
  // Each entry writes to a page of every series, so a 64 MiB cache speeds up adding many entries.
  database.execute("PRAGMA cache_size = -65536; BEGIN IMMEDIATE");
  if (is_blank(database)) {
    database.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
                                 kApplicationId, kVersion, kTables));
  }
  check_layout(database, file);
  add_missing_tables(database, "main");
  return database;
}

Connection open_to_read(const fs::path& file) {
  const std::string hint = "start it with: runbench history add DIR --db " + file.string();
  if (!fs::exists(file))
    throw Error(fmt::format("the history '{}' does not exist", file.string()), hint);
  Connection database(file, false);
  database.execute("PRAGMA temp_store = MEMORY; BEGIN");
  if (is_blank(database))
    throw Error(fmt::format("the history '{}' is empty", file.string()), hint);
  check_layout(database, file);
  add_missing_tables(database, "temp");
  return database;
}

bool has_entries(const fs::path& file) {
  if (!fs::exists(file) || is_blank(Connection(file, false))) return false;
  return open_to_read(file).integer("SELECT count(*) FROM (SELECT id FROM entries LIMIT 1)") > 0;
}

std::string utc_time(const std::string& text) {
  constexpr int kFirstYear = 70;  // `tm` counts years from 1900.
  for (const char* format : {"%F", "%FT%T%z", "%FT%T", "%FT%R%z", "%FT%R", "%F %T %z", "%F %T"}) {
    std::tm parts{};
    const char* end = ::strptime(text.c_str(), format, &parts);
    if (end == nullptr || *end != '\0' || parts.tm_year < kFirstYear) continue;
    const std::tm written = parts;
    const std::time_t seconds = ::timegm(&parts) - written.tm_gmtoff;
    if (parts.tm_mday == written.tm_mday) return iso_8601(seconds);  // `timegm` moves 30 February.
  }
  throw Error("'" + text + "' is not a time", "write it as 2026-03-01 or 2026-03-01T02:00:00Z");
}

std::string utc_now() { return iso_8601(std::time(nullptr)); }

}  // namespace runbench::history
