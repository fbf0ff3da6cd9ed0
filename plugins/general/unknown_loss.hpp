// Finds a last launch whose loss has a name that the parser does not know. Its speed alone would be
// an incomplete result, and the loss of the launch before it a wrong one.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "layout.hpp"
#include "runbench/plugin/parsing/trend.hpp"

namespace runbench::general {

struct Entry;

class UnknownLoss {
 public:
  /// Takes a line that has a known training loss, and whether the log has named an epoch so far.
  void add_loss(const Slot& loss, bool has_epochs);
  /// Takes a line with `other_values`. `is_new_launch` is set if the messages since the latest loss
  /// show that a job has begun.
  void add_record(const Layout& layout, const Skeleton& line, const Entry& entry,
                  bool is_new_launch);
  /// Takes a line that has only scores.
  void add_scores(const Entry& entry, bool is_new_launch);

  /// If the log may end with such a launch, this returns the fields that may be its loss, and then
  /// any known loss before it. The field is `none` for a launch that prints only scores.
  std::vector<std::string> candidates() const;
  /// Returns one of those fields whose latest value is not finite, or else an empty name.
  std::string diverged_field() const;

 private:
  /// The records since the latest loss that begin with the same field.
  struct Series {
    std::vector<std::string> names;
    std::vector<scan::Trend> values;
    std::pair<std::optional<double>, std::optional<double>> counters;
    std::string diverged_field;
    std::int64_t records = 0;
    bool has_speed = false;
    bool has_advanced = false;
    bool counts_like_training = false;  ///< An epoch rose, or a count that is called a step.
    bool trains = false;
    bool is_announced_as_evaluation = false;

    bool may_be_launch() const;
  };

  bool may_hold_loss(const Series& series) const;

  std::string loss_;
  std::optional<double> first_scored_epoch_;
  bool has_loss_without_epochs_ = false;
  bool has_scored_epochs_ = false;
  std::set<std::string> companions_;  ///< The fields that a known loss has followed.
  std::map<std::string, Series> series_;
};

}  // namespace runbench::general
