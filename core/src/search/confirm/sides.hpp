#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "search/ab/variant.hpp"
#include "search/confirm/confirm.hpp"
#include "search/confirm/old_code.hpp"

namespace runbench::search {

/// Throws if there are changes. Runs of other code, or in another environment, confirm nothing.
void check_is_unchanged(const launch::Session::Changes& changes, const char* when);

/// The two variants of a confirmation, which live in the folder `confirm` of the sweep's directory.
/// The old one is a clone of the base's commit. The new one has the sweep's own plans, so it runs
/// exactly what was measured, uncommitted and untracked files included.
class Sides {
 public:
  /// Decides whether the old code can run, or reads what an earlier call decided. It starts
  /// nothing. Throws if the sweep's code has changed since it was measured.
  Sides(const Comparison& comparison, const FinishedSweep& sweep, SearchContext& context);

  bool has_old_code() const { return !record_.commit.empty(); }
  /// The first is empty if there is no old code, and the second says why.
  const std::string& commit() const { return record_.commit; }
  const std::string& why_no_old_code() const { return record_.why_no_old_code; }
  /// Returns the settings in which the old side differs, unless an earlier call has announced them.
  std::vector<Difference> old_settings() const;
  /// Returns the duration of the sweep, as the first call saw it.
  double sweep_seconds() const { return record_.sweep_seconds; }

  /// Creates or opens the variants and runs their set-ups. It gives the old code up if that fails,
  /// and throws if the new code cannot run.
  void prepare();
  void give_up_old_code(const std::string& reason);

  Variant& old_side() { return *old_; }
  Variant& new_side() { return *new_; }

  /// The contents of `confirm.json`.
  struct Record {
    std::string subject;  ///< Identifies the results and the base that the runs confirm.
    std::string checkout;
    std::string commit;
    std::string why_no_old_code;
    double sweep_seconds = 0;
    bool is_prepared = false;
  };

 private:
  void begin(const Comparison& comparison);
  void create_variants();
  void open_variants();
  std::unique_ptr<Variant> create(const std::string& name, const char* folder,
                                  suite::Planned planned);
  void save() const;
  template <class Step>
  void with_old_code(Step step);

  const FinishedSweep& sweep_;
  SearchContext& context_;
  std::filesystem::path root_;
  Record record_;
  std::optional<OldCode> old_code_;
  std::unique_ptr<Variant> old_;
  std::unique_ptr<Variant> new_;
};

}  // namespace runbench::search
