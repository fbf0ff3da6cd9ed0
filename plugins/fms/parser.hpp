#pragma once

#include <optional>
#include <string>

#include "records.hpp"
#include "runbench/plugin/detail/name_index.hpp"
#include "runbench/plugin/log_parser.hpp"

namespace runbench::fms {

/// Reads the output of a transformers Trainer. That holds no step numbers, so step n is the nth
/// record with a loss.
class TrainerParser final : public LogParser {
 public:
  void parse(std::string_view line, Samples& out) override;
  void finish(Samples& out) override;
  bool detect(std::string_view line) const override;

 private:
  /// What is known of one launch. A log that was appended to holds several.
  struct Attempt {
    std::int64_t steps = 0;
    double first_epoch = 0;
    double epoch = 0;
    bool has_whole_job_rate = false;
    std::optional<std::string> doubt;  ///< What is odd about the latest step.
    bool is_closed = false;
  };

  void begin_step(const Record& record, Samples& out);
  void add(const Record& record, Samples::Point at, Samples& out);

  Attempt attempt_;
  Record record_;  ///< Kept for its room.
  detail::NameIndex described_;
};

}  // namespace runbench::fms
