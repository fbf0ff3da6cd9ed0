// The lines in which Graphcore's examples report figures.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "instances.hpp"
#include "runbench/plugin/detail/name_index.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::graphcore {

inline constexpr const char* kThroughput = "throughput";

struct Field {
  std::uint32_t metric;  ///< See `RecordReader::metrics`.
  Number number;
};

struct Record {
  std::optional<std::int64_t> step;  ///< Only where the log counts through the whole run.
  std::vector<Field> fields;         ///< The last of each key.
  /// The throughput or the loss, with the text that it has in place of a number.
  std::vector<std::pair<std::string_view, std::string_view>> unreadable;
  bool is_progress_bar = false;
};

class RecordReader {
 public:
  /// Reads TensorFlow 2's `batch N: ...`, or any text with `throughput: N samples/sec`. The record
  /// lasts until the next call.
  const Record* read(const Piece& piece);

  /// The keys so far, in lower case.
  detail::NameIndex& metrics() { return metrics_; }

 private:
  void set(std::string_view key, Number number);

  Record record_;
  detail::NameIndex metrics_;
  std::vector<std::size_t> places_;  ///< By metric: where in a record it last was.
};

/// The loss that the CNN examples print on a line of its own, ahead of an epoch's throughput.
std::optional<Number> lone_loss_in(const Piece& piece);

std::optional<Number> compile_seconds_in(const Piece& piece);

}  // namespace runbench::graphcore
