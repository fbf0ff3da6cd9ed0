#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "epochs.hpp"
#include "pattern.hpp"
#include "runbench/plugin/parsing.hpp"
#include "value_reader.hpp"

namespace runbench::command {

/// Reads the metrics that the user declared. Its settings are `{patterns: {NAME: PATTERN}, json:
/// {NAME: KEY}, units: {NAME: UNIT}, step: PATTERN, done: PATTERN}`.
class PatternParser final : public LogParser {
 public:
  explicit PatternParser(const Value& settings);

  void parse(std::string_view line, Samples& out) override;
  void finish(Samples& out) override;

 private:
  struct Source {
    std::string name;
    std::optional<Pattern> pattern;  ///< It is absent for a JSON key.
    std::string key;
    ValueReader values;
    bool reads_bar_rate = false;
    std::int64_t lines = 0;      ///< The number of its values, apart from those in progress bars.
    std::int64_t bar_steps = 0;  ///< `bar_steps_` at its latest value in a bar.
    std::int64_t latest_step = 0;
    std::optional<double> latest_value;
  };

  /// The line being parsed. It is searched for a bar only once a metric is found in it.
  struct Line {
    std::string_view text;
    bool is_examined = false;
    bool is_bar = false;
    bool has_step = false;
    bool reaches_total = false;  ///< Its step or bar is the last of a printed total.
  };

  bool match(Source& source, std::string_view text, Line& line, Samples& out);
  void add(Source& source, std::string_view text, std::string_view following, Line& line,
           Samples& out);
  void match_other_forms(Source& source, Line& line, Samples& out);
  void examine(Line& line, Samples& out);
  Phase phase_of(const Source& source, const Line& line);
  const scan::Field* member_at(std::string_view key);
  std::optional<std::int64_t> step_in(Line& line, Samples& out);

  std::vector<Source> sources_;
  bool reads_json_ = false;
  scan::Record record_;
  scan::Record nested_;
  std::optional<std::size_t> values_since_loss_;  ///< It is empty until a loss has been read.
  scan::BarCounter bars_;
  scan::ProgressBar latest_bar_;  ///< Its text is left out.
  std::int64_t bar_steps_ = 0;    ///< How far the bars that hold a metric have advanced, in all.
  std::optional<Pattern> step_;
  std::optional<Pattern> done_;
  EpochWatch epochs_;
  scan::StepTracker steps_{scan::StepTracker::LowerStep::next_epoch};
};

}  // namespace runbench::command
