// The lines in which Graphcore's examples report figures.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "runbench/plugin/parsing/record.hpp"

namespace runbench::graphcore {

inline constexpr const char* kThroughput = "throughput";

/// What one of poprun's instances wrote of a line.
struct Piece {
  std::string_view text;
  int instance = 0;             ///< Text without a tag counts as the first instance's.
  bool is_interrupted = false;  ///< A tag follows, perhaps in the middle of a number.

  /// Returns the text without a last number that another instance may have cut short.
  std::string_view intact_text() const;
};

/// Takes the next piece of a line. mpirun merges the instances' output, and starts each piece with
/// a tag such as `[1,3]<stderr>:`, which may stand anywhere in the line.
std::optional<Piece> take_piece(std::string_view& line);

/// The figures of one training step.
struct StepRecord {
  std::optional<std::int64_t> step;  ///< It is set only if the log counts through the whole run.
  bool is_progress_bar = false;
  scan::Record fields;
};

/// Reads TensorFlow 2's `batch N: ...`, or any text with `throughput: N samples/sec`. Returns
/// whether the piece is one of those.
bool read_step_record(const Piece& piece, StepRecord& record);

/// Returns the loss that the CNN examples print on its own line, ahead of an epoch's throughput.
std::optional<Number> lone_loss_in(const Piece& piece);

std::optional<Number> compile_seconds_in(const Piece& piece);

}  // namespace runbench::graphcore
