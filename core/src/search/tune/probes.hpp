// Chooses the values that `tune` tries, and plans their cases.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "runbench/tune.hpp"
#include "search/ab/variant.hpp"

namespace runbench::search {

/// Plans a suite with one parameter set to whatever value a search asks for.
class ProbePlanner {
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

  Value document_;
  std::string parameter_;
  loader::Catalog& catalog_;
  RelabelingObserver observer_;  ///< It drops the notes and warnings that each plan repeats.
  std::set<std::int64_t> ends_;
  std::map<std::int64_t, std::map<std::string, PlannedCase>> cases_;
};

/// A binary search for the largest value that passes. It needs log2 of the number of values,
/// rounded up, and at most two more tries.
class Bracket {
 public:
  enum class Answer { passed, out_of_memory, failed };

  /// Throws if the range holds no multiple of the step.
  explicit Bracket(const TuneOptions& options);

  std::int64_t lowest() const { return first_ * step_; }
  std::int64_t highest() const { return last_ * step_; }

  /// Returns the value to try next, or nothing if the search is over.
  std::optional<std::int64_t> next() const;
  /// Records the outcome of the value that `next` returned.
  void record(std::int64_t value, Answer answer);

  TunedCase::Limit limit() const;

 private:
  // The other members are in units of `step_`.
  std::int64_t step_;
  std::int64_t first_ = 0;
  std::int64_t last_ = 0;
  std::int64_t passed_ = 0;  ///< The highest value that passed, or `first_ - 1`.
  std::int64_t failed_ = 0;  ///< The lowest value that failed, or `last_ + 1`.
  TunedCase::Limit above_ = TunedCase::Limit::range;
};

}  // namespace runbench::search
