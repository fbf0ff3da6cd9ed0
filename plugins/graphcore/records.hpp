// The lines in which Graphcore's examples report figures.
#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

#include "runbench/plugin/parsing/progress_bar.hpp"
#include "runbench/plugin/parsing/record.hpp"

namespace runbench::graphcore {

inline constexpr const char* kThroughput = "throughput";

/// What one of poprun's instances wrote of a line.
struct Piece {
  std::string_view text;
  int instance = 0;             ///< Text without a tag counts as the first instance's.
  bool is_interrupted = false;  ///< A tag follows, perhaps in the middle of a number.

  /// Returns the text without a last number that another instance may have cut short.
  std::string_view intact_text() const {
    return is_interrupted ? text.substr(0, text.find_last_not_of("0123456789.+-e") + 1) : text;
  }
};

/// The figures of one training step.
struct StepRecord {
  std::optional<std::int64_t> step;  ///< It is set only if the log counts through the whole run.
  bool is_progress_bar = false;
  scan::Record fields;
};

struct Tag {
  std::size_t begin = 0;
  std::size_t end = 0;
  int instance = 0;
};

/// A progress bar may have overwritten the tag's head, leaving as little as `3]<stderr>:`.
inline std::optional<Tag> first_tag(std::string_view line) {
  constexpr std::string_view kEither = "]<std";
  constexpr std::string_view kStdout = "]<stdout>:";
  constexpr std::string_view kStderr = "]<stderr>:";
  std::size_t tail = line.find(kEither);
  while (tail != std::string_view::npos && !line.substr(tail).starts_with(kStdout) &&
         !line.substr(tail).starts_with(kStderr))
    tail = line.find(kEither, tail + 1);
  if (tail == std::string_view::npos) return std::nullopt;

  const auto digits_before = [&](std::size_t end) {
    while (end > 0 && scan::is_digit(line[end - 1])) --end;
    return end;
  };
  Tag tag{.begin = digits_before(tail), .end = tail + kStdout.size()};
  std::from_chars(line.data() + tag.begin, line.data() + tail, tag.instance);
  if (line.substr(0, tag.begin).ends_with(',')) {
    const std::size_t job = digits_before(tag.begin - 1);
    if (line.substr(0, job).ends_with('[')) tag.begin = job - 1;
  }
  return tag;
}

/// Returns the N of `INFO batch N:`, which has a capital before SDK 3.0.
inline std::optional<std::int64_t> batch_in(std::string_view text) {
  std::string_view rest = scan::after(text, " INFO ").value_or("");
  if (!scan::take_mark(rest, "batch ") && !scan::take_mark(rest, "Batch ")) return std::nullopt;
  const std::optional<Number> batch = scan::take_plain_number(rest);
  return rest.starts_with(':') ? scan::as_step(batch) : std::nullopt;
}

inline bool is_sample_rate(std::string_view text) {
  const std::string_view value = scan::first_word(text);
  text.remove_prefix(value.size());
  return scan::contains(value, "samples/sec") || scan::take_mark(text, "samples/sec");
}

/// Takes the next piece of a line. mpirun merges the instances' output, and starts each piece with
/// a tag such as `[1,3]<stderr>:`, which may stand anywhere in the line.
inline std::optional<Piece> take_piece(std::string_view& line) {
  int instance = 0;
  std::optional<Tag> tag = first_tag(line);
  for (; tag && tag->begin == 0; tag = first_tag(line)) {
    instance = tag->instance;
    line.remove_prefix(tag->end);
  }
  if (line.empty()) return std::nullopt;
  const Piece piece{line.substr(0, tag ? tag->begin : line.size()), instance, tag.has_value()};
  line.remove_prefix(piece.text.size());
  return piece;
}

/// Reads TensorFlow 2's `batch N: ...`, or any text with `throughput: N samples/sec`. Returns
/// whether the piece is one of those.
inline bool read_step_record(const Piece& piece, StepRecord& record) {
  const std::string_view text = piece.intact_text();
  const std::optional<std::string_view> rate = scan::after(text, "throughput:");
  if (!rate) return false;
  record.step = batch_in(text);
  if (!record.step && !is_sample_rate(scan::trimmed(*rate))) return false;
  record.is_progress_bar = scan::contains(text, "%|");
  scan::read_key_values(text, record.fields, ":");
  if (const auto step = record.fields["Step"]) record.step = scan::as_step(step);
  return true;
}

/// Returns the loss that the CNN examples print on its own line, ahead of an epoch's throughput.
inline std::optional<Number> lone_loss_in(const Piece& piece) {
  return scan::field(piece.intact_text(), "[INFO] loss:");
}

inline std::optional<Number> compile_seconds_in(const Piece& piece) {
  const std::string_view text = piece.intact_text();
  if (scan::contains(text, "Graph compilation: 100%")) {
    const std::optional<scan::ProgressBar> bar = scan::progress_bar_in(text);
    return bar && bar->elapsed ? std::optional(Number{*bar->elapsed}) : std::nullopt;
  }
  if (const auto seconds = scan::field(text, "Compiled/Loaded model in")) return seconds;
  return scan::field(text, "Compilation Time");
}

}  // namespace runbench::graphcore
