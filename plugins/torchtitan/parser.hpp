#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/warmup.hpp"
#include "recipe_check.hpp"
#include "runbench/plugin/log_parser.hpp"

namespace runbench::torchtitan {

/// Its settings are those of `RecipeCheck` and `ChosenWarmup`.
class TitanParser final : public LogParser {
 public:
  explicit TitanParser(const Value& settings);

  void parse(std::string_view line, Samples& out) override;
  void finish(Samples& out) override;
  bool detect(std::string_view line) const override;

 private:
  struct Field {
    std::string_view key;
    std::string_view rest;         ///< The line from the value on.
    std::optional<Number> number;  ///< It is absent if the value is unreadable.
  };

  /// What is known of one launch. A log that was appended to holds several.
  struct Attempt {
    bool has_started = false;
    bool has_ended = false;
    std::int64_t first_step = 1;  ///< It includes compilation.
    std::optional<std::int64_t> planned_steps;
    std::optional<std::int64_t> step;  ///< The highest so far.
    std::int64_t opening_step = 0;     ///< The first that the log shows.
    std::optional<double> opening_time;
    double latest_time = 0;
    std::string recipe = kUnquantised;
    bool has_loss = false;
    bool is_complete = false;
  };

  bool read_records(std::string_view line, Samples& out);
  void add_record(std::string_view line, bool is_validation, Samples& out);
  void add_fields(Samples::Point at, Samples& out);
  bool is_of_another_launch(std::int64_t step, std::optional<double> time) const;
  void advance(std::int64_t step, std::optional<double> time, Samples& out);
  void read_context(std::string_view line, Samples& out);
  void note_start(Samples& out);
  void restart(Samples& out);

  RecipeCheck recipe_check_;
  formats::ChosenWarmup warmup_;
  Attempt attempt_;
  std::vector<Field> fields_;
};

}  // namespace runbench::torchtitan
