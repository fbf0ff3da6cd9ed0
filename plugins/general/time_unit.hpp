// Works out whether a time that is printed without a unit is in seconds or in milliseconds. Such a
// time is read as seconds until then.
#pragma once

#include <cstdint>
#include <optional>

#include "entries.hpp"

namespace runbench::general {

enum class AssumedUnit : std::uint8_t {
  seconds,
  customary_seconds,  ///< Such a time is nearly always in seconds, but the log does not show it.
  milliseconds,
  unknown,
};

class TimeUnit {
 public:
  /// Takes a record with its `time` in ms, and the number of steps since the record before.
  /// `is_one_step` is set if the time's name says that it covers a single step.
  void add(const Entry& entry, double time, double steps, bool is_one_step);

  /// These three give the unit by the records' own timers, by the mean time of a step that other
  /// lines give, and by a time that other lines give for all the records. Times are in ms.
  AssumedUnit by_timers() const;
  AssumedUnit by_step_time(double step_time) const;
  AssumedUnit by_total_time(double total) const;
  /// Returns the only unit that makes the time, or the work in a step, plausible. Below
  /// `customary_limit` seconds, it falls back on the custom.
  AssumedUnit by_size(double customary_limit, const Slot* rate) const;

  /// Returns the seconds of all the records, if each covers one step or else all since the last.
  double total(bool is_by_step) const {
    return (is_by_step ? all_.by_step : all_.by_record) / 1000;
  }

 private:
  /// The time of some records, if each covers one step, and if it covers all since the one before.
  struct Sums {
    double by_step = 0;
    double by_record = 0;

    void add(const Sums& more) {
      by_step += more.by_step;
      by_record += more.by_record;
    }
  };
  /// A clock, an elapsed time or an eta, and the records since it was last read.
  struct Timer {
    std::optional<double> reading;
    Sums sums;
  };

  static AssumedUnit nearest(const Sums& sums, double elapsed, double tolerance);
  void follow(Timer& timer, std::optional<double> reading, const Sums& sums, bool is_clock);
  void vote(AssumedUnit unit);

  Timer clock_;
  Timer elapsed_;
  Timer eta_;
  std::int64_t lead_of_seconds_ = 0;
  Sums all_;
  double steps_ = 0;
  std::optional<double> shortest_;
  double work_ = 0;  ///< The latest throughput times the latest time in seconds.
};

}  // namespace runbench::general
