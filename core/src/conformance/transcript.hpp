// Feeds a parser by hand, and writes down all that it says.
#pragma once

#include <cstdint>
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
  /// The lines are those that a parser would be given.
  static SampleLog read(const std::filesystem::path& file);
  /// A few steps of the metrics, in each of the layouts that trainers commonly print.
  static SampleLog made_up(const std::vector<Metric>& metrics);

  std::string name;
  std::vector<SampleLine> lines;
  bool is_made_up = false;
};

/// A sample or an event, in words.
struct Remark {
  std::uint64_t line = 0;
  std::string text;
  bool operator==(const Remark&) const = default;
};

/// One parser, and what it has said so far. The text of each chunk is overwritten once the parser
/// has returned, so one that keeps a view of a line reads nonsense, not what happens to be left.
class Transcript final : private loader::SampleSink {
 public:
  explicit Transcript(loader::Parser parser) : parser_(std::move(parser)) {}

  bool detects(const SampleLine& line);
  void parse(std::span<const SampleLine> chunk);
  /// Parses the lines, so many at a time, and then finishes.
  void parse_all(std::span<const SampleLine> lines, std::size_t chunk_size);
  void read_run(const SavedRun& run);
  void finish();

  const std::vector<Remark>& remarks() const { return remarks_; }
  /// Those that have a sample.
  const std::set<std::string>& metrics() const { return sampled_; }

 private:
  void take(std::span<const runbench_sample> samples, std::span<const double> times) override;
  void take(const detail::Event& event) override;
  /// Notes an `Error` that the parser meant to throw, and feeds it no more. A fault gets through.
  template <class Call>
  void unless_refused(Call call);

  loader::Parser parser_;
  std::vector<std::string> buffers_;  ///< Kept, so that a stale view stays safe to read.
  std::vector<std::string> names_;
  std::set<std::string> sampled_;
  std::vector<Remark> remarks_;
  bool has_refused_ = false;
};

}  // namespace runbench::conformance
