// A history's SQLite file. Every failure throws an `Error` that names the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace runbench::history {

using Cell = std::variant<std::int64_t, double, std::string_view>;

/// A prepared statement. It must not outlive its connection.
class Statement {
 public:
  /// Resets the statement, and binds these values to its parameters.
  Statement& with(std::initializer_list<Cell> cells);
  /// Executes the statement up to its next row. Returns false if there are no more rows.
  bool next();

  std::int64_t integer(int column) const;
  double real(int column) const;
  std::string text(int column) const;

 private:
  friend class Connection;
  explicit Statement(sqlite3_stmt* handle);

  std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> handle_;
};

/// A database connection. Its destructor rolls back a transaction that is still open.
class Connection {
 public:
  /// Statements wait for up to 5 minutes for another process's lock.
  Connection(const std::filesystem::path& file, bool may_create);

  void execute(const std::string& sql);
  Statement prepare(const char* sql) const;
  /// Returns the first column of the query's first row, or 0 if there is no row.
  std::int64_t integer(const char* sql, std::initializer_list<Cell> cells = {}) const;

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
};

// Both of these throw for another program's database, and for a newer version of the tables.

/// Opens the file in a transaction that makes other writers wait until `COMMIT`. It creates the
/// tables that the file lacks.
Connection open_to_write(const std::filesystem::path& file);

/// Opens the file in a transaction, so that all reads see the same state.
Connection open_to_read(const std::filesystem::path& file);

/// Returns false if the file is missing or empty.
bool has_entries(const std::filesystem::path& file);

/// Converts an ISO 8601 date, or date and time, to the stored form `2026-03-01T02:00:00Z`, which
/// sorts as text. A time without an offset is in UTC.
std::string utc_time(const std::string& text);

std::string utc_now();

}  // namespace runbench::history
