#pragma once

#include <functional>

#include "logs/line_splitter.hpp"
#include "support/workspace.hpp"

namespace runbench::test {

/// The numbered lines and the warnings of a log that comes in pieces of the sizes given.
inline Words split_in_pieces(std::string_view log, bool whole,
                             const std::function<std::size_t()>& next_size) {
  logs::LineSplitter splitter;
  Words found;
  const auto keep = [&](loader::Lines lines) {
    for (const runbench_line& line : lines)
      found.push_back(std::to_string(line.number) + ':' +
                      std::string(line.text.data, line.text.size));
  };
  while (!log.empty()) {
    const std::string_view piece = log.substr(0, next_size());
    keep(splitter.feed(piece));
    log.remove_prefix(piece.size());
  }
  keep(splitter.finish(whole));
  return found + splitter.warnings();
}

}  // namespace runbench::test
