// The JSON keys of a comparison. Keys are added, never renamed or removed.
#pragma once

#include <array>

#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/detail/codec.hpp"

namespace runbench::detail {

constexpr auto names(Spelling /*tag*/, Verdict /*verdict*/) {
  return std::array{"better",  "same",  "worse",        "unsure",    "unchecked",
                    "missing", "added", "newly_failed", "recovered", "known_failure"};
}
constexpr auto names(Spelling /*tag*/, Outcome /*outcome*/) {
  return std::array{"pass", "regression", "unsure", "incomplete"};
}

void fields(auto& io, StepDifference& self) {
  io("step", self.step);
  io("base", self.base);
  io("new", self.candidate);
}

void fields(auto& io, MetricChange& self) {
  io("base", self.base);
  io("new", self.candidate);
  io("change", self.change);
  io("interval", self.interval);
  io("noise", self.noise);
  io("base_runs", self.base_runs);
  io("new_runs", self.candidate_runs);
  io("runs_to_settle", self.runs_to_settle);
  io("first_difference", self.first_difference);
  io("worst_difference", self.worst_difference);
  io("verdict", self.verdict);
  io("margin", self.margin);
  io("unit", self.unit);
  io("note", self.note);
  io("large", self.large);
}

void fields(auto& io, Difference& self) {
  io("name", self.name);
  io("base", self.base);
  io("new", self.candidate);
}

void fields(auto& io, CaseComparison& self) {
  io("id", self.id);
  io("base_id", self.base_id);
  io("params", self.params);
  io("verdict", self.verdict);
  io("metrics", self.metrics);
  io("failure", self.failure);
  io("differences", self.differences);
}

void fields(auto& io, NextStep& self) {
  io("purpose", self.purpose);
  io("command", self.command);
  io("argv", self.argv);
}

void fields(auto& io, Comparison& self) {
  io("verdict", self.verdict);
  io("plugin", self.plugin);
  io("gated", self.gated);
  io("cases", self.cases);
  io("differences", self.differences);
  io("warnings", self.warnings);
  io("strict", self.strict);
  io("next", self.next);
}

}  // namespace runbench::detail
