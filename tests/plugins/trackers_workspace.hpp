#pragma once

#include <map>

#include "support/tracker_files.hpp"
#include "support/workspace.hpp"

namespace runbench::test {

using Curve = std::map<std::int64_t, double>;  ///< The value at each step.

inline Curve curve(const Value& run, const std::string& metric) {
  const Value& stored = run["curves"][metric];
  Curve points;
  for (std::size_t i = 0; i < stored["values"].list().size(); ++i)
    points[stored["steps"].list().at(i).integer()] = stored["values"].list()[i].number();
  return points;
}

inline double figure(const Value& run, const std::string& metric) {
  return run["metrics"][metric]["value"].if_number().value_or(NAN);
}

class TrackerWorkspace : public Workspace {
 protected:
  /// Returns the cases with all their series, whatever their statuses are.
  Value::List cases_in(const std::string& source, const Words& flags = {}) {
    const Finished parsed = runbench(
        Words{"parse", source, "--format", "json", "--report", "series=series.csv"} + flags);
    EXPECT_THAT(parsed.code, ::testing::AnyOf(0, 3)) << parsed.err;
    const Value results = parsed.json();
    EXPECT_EQ(results["plugin"], "trackers");
    return results["cases"].list();
  }

  Value run_in(const std::string& source, const Words& flags = {}) {
    const Value::List cases = cases_in(source, flags);
    EXPECT_EQ(cases.size(), 1);
    return cases.at(0)["runs"].list().at(0);
  }

  /// Writes the event file of the launch with that number.
  fs::path write_events(const fs::path& folder, const tracker::Records& events, int launch = 0) {
    return write(folder / fmt::format("events.out.tfevents.170000000{0}.node.4{0}.0", launch),
                 tracker::event_file(events));
  }

  /// Returns an event for each step. The first comes at `start`, and a step takes two seconds.
  static tracker::Records events_of(const std::string& tag, const Curve& points, double start = 0) {
    tracker::Records events;
    for (const auto& [step, value] : points) {
      const auto since_start = static_cast<double>(2 * (step - points.begin()->first));
      events.push_back(tracker::scalar(step, start + since_start, tag, value));
    }
    return events;
  }
};

}  // namespace runbench::test
