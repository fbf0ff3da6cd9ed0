// Undoes mpirun's merging of the output of poprun's instances.
#pragma once

#include <string_view>
#include <vector>

namespace runbench::graphcore {

/// What one instance wrote of a line.
struct Piece {
  std::string_view text;
  int instance = 0;             ///< Untagged text counts as the first instance's.
  bool is_interrupted = false;  ///< A tag follows, perhaps in the middle of a number.
};

/// Cuts the line at each `[1,3]<stderr>:`, wherever it stands. Empty pieces are left out.
std::vector<Piece> pieces_of(std::string_view line);

}  // namespace runbench::graphcore
