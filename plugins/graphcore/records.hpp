// The lines in which Graphcore's examples report figures.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "instances.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::graphcore {

inline constexpr const char* kThroughput = "throughput";

struct Record {
  std::optional<std::int64_t> step;      ///< Only where the log counts through the whole run.
  std::map<std::string, Number> fields;  ///< By key, in lower case.
  bool is_progress_bar = false;
};

/// Reads TensorFlow 2's `batch N: ...`, or any text with `throughput: N samples/sec`.
std::optional<Record> record_in(const Piece& piece);

/// The loss that the CNN examples print on a line of its own, ahead of an epoch's throughput.
std::optional<Number> lone_loss_in(const Piece& piece);

std::optional<Number> compile_seconds_in(const Piece& piece);

}  // namespace runbench::graphcore
