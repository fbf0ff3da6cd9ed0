#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/warmup.hpp"
#include "records.hpp"
#include "resumption.hpp"
#include "runbench/plugin/detail/name_index.hpp"
#include "runbench/plugin/log_parser.hpp"

namespace runbench::fms {

/// Reads the output of a transformers Trainer. That holds no step numbers, so step n is the nth
/// record with a loss.
class TrainerParser : public LogParser {
 public:
  explicit TrainerParser(const Value& settings = {}) : warmup_(settings) {}

  void parse(std::string_view line, Samples& out) override;
  void finish(Samples& out) override;
  bool detect(std::string_view line) const override;

 protected:
  /// Returns whether the latest launch has printed its closing record.
  bool is_closed() const { return attempt_.is_closed; }
  /// Returns whether any record has given a number for this field.
  bool has_logged(std::string_view name) const { return described_.contains(name); }

 private:
  /// The tokens of the whole run and the seconds of this launch, as a step's record gives them.
  struct TokenCount {
    double tokens = 0;
    double seconds = 0;
  };

  /// What is known of one launch. A log that was appended to holds several.
  struct Attempt {
    std::int64_t steps = 0;
    double first_epoch = 0;
    double epoch = 0;
    bool has_resumed = false;
    bool may_have_updated = false;     ///< A record has a learning rate or a gradient norm above 0.
    std::optional<Number> token_rate;  ///< The latest that a step's record gave.
    std::optional<Number> step_rate;   ///< Likewise.
    std::optional<TokenCount> first_count;
    TokenCount last_count;
    bool has_described_rate = false;
    double peak_memory = 0;
    bool is_closed = false;
  };

  void read(const Record& record, Samples& out);
  void begin_step(const Record& record, Samples& out);
  void add_step_speed(const Record& record, Samples& out);
  void add_closing(const Record& record, Samples& out);
  void add_throughput(const Record& closing, Samples& out) const;
  void add_rate_between_counts(Samples& out) const;
  void add_fields(const std::vector<Field>& fields, Samples::Point at, Samples& out);

  formats::ChosenWarmup warmup_;
  Attempt attempt_;
  Resumption resumption_;
  Record record_;  ///< Kept for its room.
  detail::NameIndex described_;
  /// By index in `described_`: the unit of a field that gives device memory, or else empty.
  std::vector<std::string> memory_units_;
};

}  // namespace runbench::fms
