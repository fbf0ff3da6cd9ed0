#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "suite/planner.hpp"

namespace runbench::search {

/// Plans a suite with one parameter set to whatever value a search asks for.
class ProbePlanner : private Observer {
 public:
  ProbePlanner(const Suite& suite, std::string parameter, loader::Catalog& catalog,
               Observer& observer);

  /// Plans the suite at both ends of the range. Throws if the parameter does not change the jobs.
  suite::Planned plan_ends(std::int64_t low, std::int64_t high);

  /// Returns the set-up for these values, since some plugins prepare data for each case. It also
  /// covers both ends of the range, so that it rarely changes between rounds.
  Plan plan_setup(std::set<std::int64_t> values);

  /// Returns the case that has that value, and whose `other_params` have that id.
  const PlannedCase& plan(const std::string& id, std::int64_t value);

  /// Returns the suite, with the values that were planned last.
  const Value& document() const { return document_; }

  Value other_params(const PlannedCase& point) const;

 private:
  suite::Planned plan_at(const std::set<std::int64_t>& values);

  // Planning again would say the same again.
  void note(const std::string& message) override;
  void warning(const std::string& message) override;

  Value document_;
  std::string parameter_;
  loader::Catalog& catalog_;
  Observer& observer_;
  std::set<std::int64_t> ends_;
  std::set<std::string> seen_;
  std::map<std::int64_t, std::map<std::string, PlannedCase>> cases_;
};

}  // namespace runbench::search
