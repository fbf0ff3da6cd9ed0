#pragma once

#include <sqlite3.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace runbench::trackers {

/// Returns whether a table of the SQLite file may have that column, without copying or locking it.
bool may_have_column(const std::filesystem::path& file, const std::string& column);

/// Reads one consistent state of another program's SQLite file, which may be in use. It changes
/// nothing in that file's folder. All functions throw `Error` if the file cannot be read.
class Database {
 public:
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    std::string_view text(int column) const;
    double number(int column) const { return sqlite3_column_double(statement_, column); }
    std::int64_t integer(int column) const { return sqlite3_column_int64(statement_, column); }

   private:
    sqlite3_stmt* statement_;
  };

  explicit Database(std::filesystem::path file);

  /// Calls `visit` for each row. If the query has a parameter, it gets `argument`.
  void query(const char* sql, const std::string& argument,
             const std::function<void(const Row&)>& visit) const;

 private:
  struct RemoveFolder {
    void operator()(const std::filesystem::path* folder) const;
  };

  /// Opens the file and begins a transaction. Returns SQLite's extended result code.
  int connect(const std::filesystem::path& file, int flags);
  std::filesystem::path make_private_copy();
  [[noreturn]] void fail() const;

  std::filesystem::path file_;
  std::unique_ptr<const std::filesystem::path, RemoveFolder> private_folder_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_{nullptr, sqlite3_close};
};

}  // namespace runbench::trackers
