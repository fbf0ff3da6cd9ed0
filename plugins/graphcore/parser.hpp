#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "formats/warmup.hpp"
#include "records.hpp"
#include "runbench/plugin/log_parser.hpp"

namespace runbench::graphcore {

/// The fact that names the directory of the last checkpoint, and the setting that asks for it.
inline constexpr const char* kCheckpoint = "checkpoint";

/// Every instance prints the whole job's figures, so a metric takes one value at each step, from
/// whichever instance gets it into the log first.
class PoplarParser final : public LogParser {
 public:
  explicit PoplarParser(const Value& settings)
      : notes_checkpoint_(settings[kCheckpoint] == true), warmup_(settings) {}

  void parse(std::string_view line, Samples& out) override;
  void finish(Samples& out) override;
  bool detect(std::string_view line) const override;

 private:
  struct Latest {
    std::int64_t step = -1;
    double value = 0;
  };

  /// What TensorFlow 2 BERT says that it will do. It logs one record for each execution.
  struct Schedule {
    std::optional<std::int64_t> steps;
    std::optional<std::int64_t> micro_batches_per_step;
    std::optional<std::int64_t> micro_batches_per_record;

    std::int64_t steps_per_record() const;
  };

  /// What is known of one launch. A log that was appended to holds several.
  struct Attempt {
    std::set<int> announced;                    ///< The instances that have started.
    std::map<int, std::int64_t> instance_step;  ///< Of each instance's last record.
    std::vector<Latest> latest;                 ///< By metric.
    std::int64_t step = -1;                     ///< The highest so far.
    std::int64_t stride = 0;                    ///< The smallest gap between records' numbers.
    Schedule schedule;
    bool has_traceback = false;  ///< Since the last record.
    bool has_ended = false;
  };

  void read_record(const Record& record, const Piece& piece, Samples& out);
  void advance(std::int64_t step, Samples& out);
  Latest& latest_of(std::uint32_t metric);
  void add_once(std::uint32_t metric, Number number, Samples::Point at, Samples& out);
  std::int64_t next_step(int instance) const;
  void read_start(const Piece& piece, Samples& out);
  void read_schedule(std::string_view text);
  std::int64_t records_done() const;
  bool has_steps_left() const;
  void read_ending(std::string_view text, Samples& out);
  void restart(Samples& out);

  bool notes_checkpoint_;
  formats::ChosenWarmup warmup_;
  RecordReader records_;
  std::uint32_t throughput_ = records_.metrics().add(kThroughput).index;
  std::uint32_t loss_ = records_.metrics().add("loss").index;
  Attempt attempt_;
};

}  // namespace runbench::graphcore
