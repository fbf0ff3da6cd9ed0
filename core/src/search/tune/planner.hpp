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

  /// The suite at both ends of the range. Throws unless the parameter makes a difference.
  suite::Planned plan_ends(std::int64_t low, std::int64_t high);

  /// The set-up that these values need, as some plugins prepare data for each case. It includes
  /// both ends of the range, so that it stays the same where it can.
  Plan plan_setup(std::set<std::int64_t> values);

  /// The case with that value, among those whose `other_params` have that id.
  const PlannedCase& plan(const std::string& id, std::int64_t value);

  /// The suite, with the values that were planned last.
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
  std::set<std::string> said_;
  std::map<std::int64_t, std::map<std::string, PlannedCase>> cases_;
};

}  // namespace runbench::search
