// Runs a parser outside a real reading, and records all of its output.
#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "loader/loaded_plugin.hpp"

namespace runbench::conformance {

struct SampleLine {
  std::string text;
  std::uint64_t number = 0;
};

struct SampleLog {
  /// Reads the lines as a parser would receive them.
  static SampleLog read(const std::filesystem::path& file);
  /// Makes a few steps of the metrics, in each of the layouts that trainers commonly print.
  static SampleLog synthetic(const std::vector<Metric>& metrics);

  std::string name;
  std::vector<SampleLine> lines;
  bool is_synthetic = false;
};

/// One sample or event, as text.
struct TranscriptEntry {
  std::uint64_t line = 0;
  std::string text;
  bool operator==(const TranscriptEntry&) const = default;
};

struct MetricNames {
  std::set<std::string> reported;   ///< The metrics that have a sample.
  std::set<std::string> described;  ///< The metrics that the parser described while it ran.
};

/// One parser and its output so far. The text of each chunk is overwritten once the parser has
/// returned, so a parser that keeps a view of a line reliably reads the wrong text.
class Transcript final : private loader::SampleSink {
 public:
  explicit Transcript(loader::Parser parser) : parser_(std::move(parser)) {}

  bool detects(const SampleLine& line);
  void parse(std::span<const SampleLine> chunk);
  void read_run(const SavedRun& run);
  void finish();

  const std::vector<TranscriptEntry>& entries() const { return entries_; }
  const MetricNames& metrics() const { return metrics_; }

 private:
  void take(std::span<const runbench_sample> samples, std::span<const double> times) override;
  void take(const detail::Event& event) override;
  /// Records an `Error` that the parser threw on purpose, and stops feeding it. A fault is
  /// rethrown.
  template <class Call>
  void unless_refused(Call call);

  loader::Parser parser_;
  std::deque<std::string> buffers_;  ///< These are kept so that a stale view is safe to read.
  std::vector<std::string> names_;
  MetricNames metrics_;
  std::vector<TranscriptEntry> entries_;
  bool has_refused_ = false;
};

}  // namespace runbench::conformance
