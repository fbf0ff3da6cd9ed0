// Decides whether a log that no other parser knows comes from a trainer.
#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "entries.hpp"

namespace runbench::general {

class Detector {
 public:
  explicit Detector(EntryReader reader) : reader_(std::move(reader)) {}

  /// Takes the log's lines in order, since one may need an earlier line, such as a table's header.
  bool shows_training(std::string_view line);

 private:
  bool shows_failure_of_trainer(std::string_view line);
  bool is_falling_loss(const Slot& field, const Entry& entry);
  bool is_record_without_loss(const Layout& layout, const Entry& entry);
  /// One record without a counter may be a setting or a result, so it takes several.
  bool has_enough_bare_records() { return ++bare_records_ >= 3; }

  EntryReader reader_;
  int bare_records_ = 0;
  // These three follow the records whose loss is a whole number.
  std::pair<std::optional<double>, std::optional<double>> counters_;
  std::optional<double> lowest_loss_;
  int falls_ = 0;
  bool has_named_script_ = false;  ///< A traceback went through a file such as `train.py`.
};

}  // namespace runbench::general
