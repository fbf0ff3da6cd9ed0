#pragma once

#include <string>

#include "runbench/doctor.hpp"

namespace runbench::checks {

/// Takes down the findings on one topic. As an observer, it makes a finding of each warning.
class Notes final : public Observer {
 public:
  using Level = Diagnosis::Level;

  static constexpr const char* kLastResort = "correct that, and run doctor again";

  Notes(Diagnosis& diagnosis, std::string topic)
      : diagnosis_(diagnosis), topic_(std::move(topic)) {}

  void fine(std::string message) { add(Level::ok, std::move(message), ""); }

  void add(Level level, std::string message, std::string hint) {
    diagnosis_.findings.push_back({level, topic_, std::move(message), std::move(hint)});
  }

  void add(Level level, const Error& error, const char* usual_hint = kLastResort) {
    const std::string where = error.where().text();
    add(level, (where.empty() ? "" : where + ": ") + error.what(),
        error.hint().empty() ? usual_hint : error.hint());
  }

  void warning(const std::string& message) override {
    add(Level::warning, message,
        "change the suite if you did not mean that; 'runbench plan' shows it");
  }

  /// Whether `check` passed. What it throws becomes a problem, with its hint or else `usual_hint`.
  template <class Check>
  bool passes(Check check, const char* usual_hint = kLastResort) {
    try {
      check();
      return true;
    } catch (const Error& error) {
      add(Level::problem, error, usual_hint);
      return false;
    }
  }

 private:
  Diagnosis& diagnosis_;
  std::string topic_;
};

}  // namespace runbench::checks
