#pragma once

#include <map>
#include <optional>
#include <utility>

#include "determinism.hpp"
#include "formats/warmup.hpp"
#include "records.hpp"
#include "runbench/plugin/log_parser.hpp"

namespace runbench::mindspeed {

/// Reads the logs of Megatron and its descendants. Settings: `{deterministic, rules}`, the options
/// that the job ran with; both are optional.
class MegatronParser final : public LogParser {
 public:
  explicit MegatronParser(const Value& settings);

  void parse(std::string_view line, Samples& out) override;
  void finish(Samples& out) override;
  bool detect(std::string_view line) const override;

 private:
  /// What is known of one pass over the iterations. A log that was appended to holds several.
  struct Attempt {
    std::optional<std::int64_t> iteration;  ///< Of the latest record.
    std::optional<std::int64_t> planned;
    std::int64_t interval = 1;  ///< Between the latest two records.
    std::int64_t first_iteration = 0;
    double skipped = 0;
    bool has_loss = false;
    bool is_complete = false;
  };

  void add_record(const Record& record, Samples& out);
  void advance(const Record& record, Samples& out);
  void add_fields(const Record& record, const Field* loss, Samples& out);
  void check_divergence(const Record& record, const Field* loss, Samples& out) const;
  void add_memory(Samples& out) const;
  void complete(Samples& out);
  bool stops_early() const;
  bool skipped_every_iteration() const;

  bool needs_every_adjustment_;
  formats::ChosenWarmup warmup_;
  RecordReader records_;
  Adjustments adjustments_;
  Attempt attempt_;
  /// By rank and iteration, which is the order of a baseline's entries.
  std::map<std::pair<std::int64_t, std::int64_t>, MemoryReport> memory_;
};

}  // namespace runbench::mindspeed
