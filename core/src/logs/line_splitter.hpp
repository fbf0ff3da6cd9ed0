#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "loader/loaded_plugin.hpp"

namespace runbench::logs {

constexpr std::size_t kMaxLineBytes = std::size_t{1} << 20U;

/// Lines, and the text that they point into.
struct LineBuffer {
  std::vector<char> text;
  std::vector<runbench_line> lines;
};

/// Splits a log into lines without colour codes, NUL bytes or terminators, wherever its chunks end.
/// A carriage return also ends a line, as in a progress bar, but does not advance the line number.
/// Empty lines are dropped. A line of over `kMaxLineBytes` comes in pieces that have the same
/// number. The returned lines are valid until the next call.
class LineSplitter {
 public:
  loader::Lines feed(std::string_view bytes);

  /// Returns the last line if it has no terminator. Unless the log is known to be `whole`, a number
  /// at its very end is dropped, because it may have been cut in two.
  loader::Lines finish(bool whole);

  /// Swaps the latest lines into `buffer`, so that they stay valid after the next call.
  void trade(LineBuffer& buffer) { std::swap(buffer_, buffer); }

  std::vector<std::string> warnings() const;

 private:
  void add(std::string_view raw);
  void add_pieces();
  void end_line(std::string_view rest);

  std::string partial_;  ///< The start of a line whose end has not come yet.
  std::string opening_;  ///< An earlier piece of that line, which opens a record.
  LineBuffer buffer_;
  std::size_t used_ = 0;
  std::uint64_t number_ = 1;
  bool dropped_number_ = false;
};

/// Calls `visit` for each line of a saved log, until it returns false.
void for_each_line(const std::filesystem::path& log,
                   const std::function<bool(std::string_view text, std::int64_t number)>& visit);

}  // namespace runbench::logs
