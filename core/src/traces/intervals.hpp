#pragma once

#include <algorithm>
#include <deque>

#include "traces/trace_file.hpp"

namespace runbench::traces {

/// A union of time intervals.
class Intervals {
 public:
  /// Adds an interval that starts no earlier than the previous one. Returns the start of the part
  /// that was not covered yet, which is `end` if there is no such part.
  Nanoseconds add(Nanoseconds start, Nanoseconds end) {
    if (pieces_.empty() || start > pieces_.back().end) {
      pieces_.push_back({start, end, length()});
      return start;
    }
    const Nanoseconds covered = pieces_.back().end;
    pieces_.back().end = std::max(covered, end);
    return std::min(covered, end);
  }

  Nanoseconds length() const {
    return pieces_.empty() ? 0 : pieces_.back().earlier + pieces_.back().end - pieces_.back().start;
  }

  /// Returns how much of an interval the union covers, or leaves uncovered.
  Nanoseconds covered(Nanoseconds start, Nanoseconds end) const {
    return length_before(end) - length_before(start);
  }
  Nanoseconds uncovered(Nanoseconds start, Nanoseconds end) const {
    return end - start - covered(start, end);
  }

 private:
  struct Piece {
    Nanoseconds start;
    Nanoseconds end;
    Nanoseconds earlier;  ///< The length of all earlier pieces.
  };

  Nanoseconds length_before(Nanoseconds time) const {
    const auto after = std::ranges::upper_bound(pieces_, time, {}, &Piece::start);
    if (after == pieces_.begin()) return 0;
    const Piece& piece = *std::prev(after);
    return piece.earlier + std::min(time, piece.end) - piece.start;
  }

  std::deque<Piece> pieces_;
};

}  // namespace runbench::traces
