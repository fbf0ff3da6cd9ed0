#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "hidden_nan.hpp"
#include "resumption.hpp"
#include "runbench/plugin/parsing.hpp"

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
  bool is_closed() const { return steps_.is_complete(); }
  /// Returns whether any record has given a number for this field.
  bool has_logged(std::string_view name) const { return memory_units_.contains(name); }

 private:
  /// The tokens of the whole run and the seconds of this launch, as a step's record gives them.
  struct TokenCount {
    double tokens = 0;
    double seconds = 0;
  };

  /// What is known of one launch. A log that was appended to holds several.
  struct Attempt {
    double epoch = 0;
    bool has_resumed = false;
    bool may_have_updated = false;     ///< A record has a learning rate or a gradient norm above 0.
    std::optional<Number> token_rate;  ///< The latest that a step's record gave.
    std::optional<Number> step_rate;   ///< The same for the rate of steps.
    std::optional<TokenCount> first_count;
    TokenCount last_count;
    bool has_described_rate = false;
    double peak_memory = 0;
    HiddenNanCheck hidden_nan;
  };

  void read(const scan::Record& record, Samples& out);
  std::int64_t step() const { return steps_.highest().value_or(0); }
  void begin_step(const scan::Record& record, Samples& out);
  void add_step_speed(const scan::Record& record, Samples& out);
  void add_closing(const scan::Record& record, Samples& out);
  void add_throughput(const scan::Record& closing, Samples& out) const;
  void add_rate_between_counts(Samples& out) const;
  void add_fields(const scan::Record& record, Samples::Point at, Samples& out);

  ChosenWarmup warmup_;
  Attempt attempt_;
  Resumption resumption_;
  scan::Record record_;
  scan::StepTracker steps_;
  /// This has every key so far, with its unit if it gives device memory, or else with "".
  std::map<std::string, std::string, std::less<>> memory_units_;
};

}  // namespace runbench::fms
