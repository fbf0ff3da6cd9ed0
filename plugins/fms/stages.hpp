#pragma once

#include <string>

#include "runbench/plugin/log_parser.hpp"

namespace runbench::fms {

/// A script may run several Trainers, one after another. Its figures are those of the last one, but
/// its sustained throughput is the work of all of them over their time.
class Stages {
 public:
  /// Takes the throughput and the run time of a closing record.
  void add(const std::string& unit, double rate, double seconds) {
    if (unit != unit_) work_ = seconds_ = count_ = 0;
    unit_ = unit;
    ++count_;
    work_ += rate * seconds;
    seconds_ += seconds;
  }

  /// Notes that the work of a stage is unknown.
  void refuse() { is_refused_ = true; }

  void report(Samples& out) const {
    constexpr const char* kName = "sustained_throughput";
    if (is_refused_ || count_ < 2 || seconds_ <= 0) return;
    out.describe({.name = kName,
                  .unit = unit_,
                  .better = Better::higher,
                  .summary = Summary::last,
                  .detail = true});
    out.add(kName, {work_ / seconds_});
  }

 private:
  std::string unit_;
  bool is_refused_ = false;
  int count_ = 0;
  double work_ = 0;
  double seconds_ = 0;
};

}  // namespace runbench::fms
