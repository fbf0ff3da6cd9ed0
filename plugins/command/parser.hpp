#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pattern.hpp"
#include "runbench/plugin/log_parser.hpp"

namespace runbench::command {

/// Settings: `{patterns: {NAME: PATTERN}, json: {NAME: KEY}, step: PATTERN, done: PATTERN}`.
class PatternParser final : public LogParser {
 public:
  explicit PatternParser(const Value& settings);

  void parse(std::string_view line, Samples& out) override;
  void finish(Samples& out) override;

 private:
  struct Source {
    std::string name;
    std::optional<Pattern> pattern;  ///< Absent for a JSON key.
    std::string key;
    std::string unit;  ///< What followed the first value.
    std::int64_t count = 0;
    std::int64_t latest_step = 0;
    bool has_warned = false;
  };

  void watch_for_crash(std::string_view line);
  void match(Source& source, std::string_view line, Samples& out);
  void add(Source& source, std::string_view text, std::string_view line, Samples& out);
  std::optional<std::int64_t> step_in(std::string_view line, Samples& out);

  std::vector<Source> sources_;
  bool reads_json_ = false;
  std::optional<Pattern> step_;
  std::optional<std::int64_t> first_step_;
  std::int64_t latest_step_ = 0;
  std::int64_t steps_before_ = 0;
  bool has_crashed_ = false;  ///< Since the latest step.
  bool is_ignoring_ = false;
  std::optional<Pattern> done_;
  bool is_done_ = false;
};

}  // namespace runbench::command
