// Finds a last launch whose loss has a name that the parser does not know. The loss of the launch
// before it would be a wrong result.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "layout.hpp"

namespace runbench::general {

class UnknownLoss {
 public:
  /// Takes a line that has a known training loss.
  void add_loss();
  /// Takes a record with a counter and `other_values`. `is_new_launch` is set if the messages
  /// since the latest loss show that a job has begun.
  void add_record(const Layout& layout, const Skeleton& line, bool is_new_launch);

  /// If the log ends with such a launch, this returns the fields that may be its loss.
  std::vector<std::string> candidates() const;

 private:
  bool has_loss_ = false;
  std::set<std::string> companions_;  ///< The fields that a known loss has followed.

  // These describe the records since the latest loss.
  std::vector<std::string> names_;
  std::int64_t records_ = 0;
  std::int64_t falls_ = 0;
  double first_value_ = 0;
  double value_ = 0;
  bool trains_ = false;
};

}  // namespace runbench::general
