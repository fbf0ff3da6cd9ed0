#pragma once

#include <cstdint>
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

/// Turns a log's bytes, however they are cut, into whole lines without colour codes, NUL bytes or
/// terminators. A carriage return ends a line too, as after a progress bar, but does not count in
/// line numbers. Empty lines are dropped. The lines are valid until the next call.
class LineSplitter {
 public:
  loader::Lines feed(std::string_view bytes);

  /// The last line, if it had no terminator. Unless the log is known to be `whole`, a number at
  /// its very end may have been cut in two, and is dropped.
  loader::Lines finish(bool whole);

  /// Takes the latest lines out, so that they outlast the next call, and reuses `buffer`'s room.
  void trade(LineBuffer& buffer) { std::swap(buffer_, buffer); }

  std::vector<std::string> warnings() const;

 private:
  void add(std::string_view raw);

  std::string held_;  ///< The start of a line whose end has not come yet.
  LineBuffer buffer_;
  std::size_t used_ = 0;
  std::uint64_t number_ = 1;
  bool skipping_ = false;  ///< Inside a line that is too long.
  std::uint64_t first_skipped_ = 0;
  bool dropped_number_ = false;
};

}  // namespace runbench::logs
