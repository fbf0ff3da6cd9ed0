// The checks of this machine, and what all of the checks use to report their findings.
#pragma once

#include <filesystem>
#include <string>

#include "runbench/doctor.hpp"
#include "suite/planner.hpp"

namespace runbench::checks {

/// Collects the findings on one topic. As an observer, it makes a finding of each warning.
class Findings final : public Observer {
 public:
  using Level = Diagnosis::Level;

  static constexpr const char* kDefaultHint = "correct that, and run doctor again";

  Findings(Diagnosis& diagnosis, std::string topic)
      : diagnosis_(diagnosis), topic_(std::move(topic)) {}

  void ok(std::string message) { add(Level::ok, std::move(message), ""); }

  void add(Level level, std::string message, std::string hint) {
    diagnosis_.findings.push_back({level, topic_, std::move(message), std::move(hint)});
  }

  void add(Level level, const Error& error, const char* default_hint = kDefaultHint) {
    const std::string where = error.where().text();
    add(level, (where.empty() ? "" : where + ": ") + error.what(),
        error.hint().empty() ? default_hint : error.hint());
  }

  void warning(const std::string& message) override {
    add(Level::warning, message,
        "change the suite if you did not mean that; 'runbench plan' shows it");
  }

  /// Returns whether `check` passed. What it throws becomes a problem, with its hint or else
  /// `default_hint`.
  template <class Check>
  bool passes(Check check, const char* default_hint = kDefaultHint) {
    try {
      check();
      return true;
    } catch (const Error& error) {
      add(Level::problem, error, default_hint);
      return false;
    }
  }

 private:
  Diagnosis& diagnosis_;
  std::string topic_;
};

void check_installation(Findings findings, Registry& registry);
void check_tools(Findings findings);
void check_devices(Findings findings, const devices::Pool& pool, bool are_needed);
void check_disk(Findings findings, const std::filesystem::path& results);

}  // namespace runbench::checks
