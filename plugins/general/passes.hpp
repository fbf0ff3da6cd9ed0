// Divides the records of one stream into passes over the data, and finds the passes that are
// evaluations although their records look like training's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "entries.hpp"
#include "pace.hpp"
#include "runbench/plugin/parsing/trend.hpp"

namespace runbench::general {

/// Finds epochs that each have two records with no step, of which the second is an evaluation.
class EpochPairs {
 public:
  /// Returns whether the record is not the first of its epoch.
  bool add(double epoch, double loss);
  bool has_any() const { return pairs_ > 0; }
  bool have_evaluations() const { return is_found_ && !is_refuted_ && !is_noise_; }

 private:
  bool is_found_ = false;
  bool is_refuted_ = false;
  bool is_noise_ = false;
  bool has_risen_ = false;      ///< The latest epoch's second loss was above its first.
  std::int64_t crossings_ = 0;  ///< How often that has changed.
  std::optional<double> epoch_;
  double loss_ = 0;
  int records_of_epoch_ = 0;
  std::int64_t pairs_ = 0;
  std::int64_t rises_within_ = 0;  ///< How often an epoch's second loss was above its first.
  std::int64_t rises_between_ = 0;
};

class Passes {
 public:
  /// A pass that stays unclear counts as `unclear_work`, which is the user's choice.
  explicit Passes(Work unclear_work = Work::unclear) : unclear_work_(unclear_work) {}

  /// Takes the next record, and writes into it which pass it belongs to.
  void add(Entry& entry);

  bool is_evaluation(const Entry& entry) const {
    return evaluations_[entry.pass] || (entry.repeats_epoch && pairs_.have_evaluations());
  }
  bool is_evaluation(std::size_t pass) const { return evaluations_[pass]; }
  /// Returns how often `is_evaluation` has changed for records that were added before.
  std::int64_t revisions() const { return revisions_; }
  /// These two describe the latest pass.
  Work work() const { return work_; }
  std::int64_t records() const { return pass_.records; }
  /// Returns whether it ends before the training pass before it did.
  bool is_short() const;
  /// Returns whether the loss fell in any pass.
  bool shows_learning() const { return has_fallen_ || pass_.losses.falls(); }
  /// Judges a stream that has no label, and began after the last record of `earlier`.
  Work work_after(const Passes& earlier) const;

 private:
  struct Pass {
    Entry first;
    std::optional<double> count;  ///< These three are those of the latest record.
    std::optional<double> last_loss;
    std::optional<double> epoch;
    double stride = 0;
    std::int64_t records = 0;
    bool shows_optimiser = true;
    bool may_be_evaluation = false;  ///< It neither goes on with training nor begins an epoch.
    scan::Trend losses;
    Pace pace;

    bool clearly_falls() const;
    bool begins_like(const Pass& training) const;
  };

  /// What the finished passes of the latest launch have shown.
  struct Earlier {
    std::optional<Pass> training;  ///< The latest whole pass of training.
    std::vector<std::size_t> forms;
    std::optional<double> first_count;
    std::int64_t passes = 0;
    bool titles_alternate = true;       ///< Every second pass had a title, and no other.
    std::optional<double> short_count;  ///< The last count of the latest short pass.
    std::int64_t whole_passes = 0;      ///< The number since that pass.
    std::int64_t period = 0;            ///< The number between that pass and the one before.
  };

  bool is_copy_of_other_rank(const Entry& entry) const;
  bool begins_pass(const Entry& entry) const;
  bool begins_pass_without_count(const Entry& entry) const;
  void begin_pass(const Entry& entry);
  void end_pass();
  void extend_pass(const Entry& entry);
  void set_work(Work work, bool has_earlier_records);
  Work judge(bool is_last) const;
  Work judge_short_pass() const;
  Work judge_whole_pass() const;
  Work judge_pass_without_count() const;
  void remember(std::size_t form);
  bool is_known(std::size_t form) const;
  bool looks_different() const;
  bool is_announced() const;
  bool has_same_total() const;
  bool has_higher_losses() const;

  Work unclear_work_;
  Pass pass_;
  Work work_ = Work::training;
  Earlier earlier_;
  bool has_fallen_ = false;
  EpochPairs pairs_;
  std::vector<bool> evaluations_;  ///< It has an item for each pass.
  std::int64_t revisions_ = 0;
};

}  // namespace runbench::general
