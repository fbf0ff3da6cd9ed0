// The JSON keys of every SDK type. Keys are added, never renamed or removed.
#pragma once

#include <array>

#include "runbench/plugin/comparison.hpp"
#include "runbench/plugin/detail/batch.hpp"
#include "runbench/plugin/detail/codec.hpp"
#include "runbench/plugin/launcher.hpp"
#include "runbench/plugin/log_parser.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::detail {

constexpr auto names(Spelling /*tag*/, OptionType /*type*/) {
  return std::array{"text", "integer", "number", "boolean", "path", "list", "arguments", "map"};
}
constexpr auto names(Spelling /*tag*/, Better /*better*/) { return std::array{"higher", "lower"}; }
constexpr auto names(Spelling /*tag*/, Summary /*summary*/) {
  return std::array{"median", "mean", "min", "max", "last", "automatic"};
}
constexpr auto names(Spelling /*tag*/, Priority /*priority*/) {
  return std::array{"low", "normal", "high"};
}
constexpr auto names(Spelling /*tag*/, Status /*status*/) {
  return std::array{"ok", "failed", "incomplete", "pending", "skipped"};
}
constexpr auto names(Spelling /*tag*/, FailureKind /*kind*/) {
  return std::array{"oom",     "diverged", "collective", "device",     "usage",
                    "timeout", "stalled",  "cancelled",  "no_metrics", "exit"};
}
constexpr auto catch_all(Spelling /*tag*/, FailureKind /*kind*/) { return FailureKind::exit; }
constexpr auto names(Spelling /*tag*/, ErrorPattern::Role /*role*/) {
  return std::array{"cause", "fatal", "consequence"};
}
constexpr auto names(Spelling /*tag*/, Event::Kind /*kind*/) {
  return std::array{"name",      "metric", "failure",    "warning",    "attempt", "complete",
                    "cut_short", "fact",   "unreadable", "count_back", "discard", "reopen"};
}
constexpr auto names(Spelling /*tag*/, Verdict /*verdict*/) {
  return std::array{"better",  "same",  "worse",        "unsure",    "unchecked",
                    "missing", "added", "newly_failed", "recovered", "known_failure"};
}
constexpr auto names(Spelling /*tag*/, Outcome /*outcome*/) {
  return std::array{"pass", "regression", "unsure", "incomplete"};
}
constexpr auto names(Spelling /*tag*/, Finding /*finding*/) {
  return std::array{"none", "suspect", "confirmed", "environment", "fluke", "slow_night"};
}
constexpr auto catch_all(Spelling /*tag*/, Finding /*finding*/) { return Finding::none; }
constexpr auto names(Spelling /*tag*/, Confirmation::Method /*method*/) {
  return std::array{"pairs", "reruns", "nights"};
}

RUNBENCH_FIELDS(Location, source, line);

void fields(auto& io, Option& self) {
  RUNBENCH_MEMBERS(name, type, help);
  io("default", self.default_value);
  RUNBENCH_MEMBERS(choices, minimum, variable, alias, position, axis, required, trailing,
                   other_variables);
}

void fields(auto& io, Metric& self) {
  RUNBENCH_MEMBERS(name, unit, better);
  // A stored plan is matched by its text, so "automatic" is written only where it is no median.
  Summary median = Summary::median;
  const bool writes_median = std::same_as<decltype(io), Writer&> &&
                             self.summary == Summary::automatic &&
                             default_summary(self.name) == median;
  io("summary", writes_median ? median : self.summary);
  RUNBENCH_MEMBERS(warmup, required, detail, curve);
}

RUNBENCH_FIELDS(Ratio, name, metric, axis, reference, per_unit);
RUNBENCH_FIELDS(Gate, metric, margin, two_sided, every_step, slack, suspended, required, automatic);
RUNBENCH_FIELDS(OptionUses, reading, comparing, only_comparing);
RUNBENCH_FIELDS(ErrorPattern, pattern, kind, hint, role, message, in_source_code);

void fields(auto& io, Description& self) {
  RUNBENCH_MEMBERS(name, summary, accelerator, options, metrics, ratios, gates, best_by,
                   result_files, comparison_files, free_parameters, log_gates, option_uses);
  RUNBENCH_MEMBERS(priority, records_are_steps, errors, trainers, signatures, hides_nan);
  io("requires", self.requirements);
}

RUNBENCH_FIELDS(Case, params, options);
RUNBENCH_FIELDS(Context, devices, python, python_given, nodes, ssh_config);
RUNBENCH_FIELDS(Command, name, argv, env, unset, cwd, host);
RUNBENCH_FIELDS(Plan::Copy, path, exclude, follow_links, from);
RUNBENCH_FIELDS(Plan::File, name, text);
RUNBENCH_FIELDS(ParserChoice, plugin, settings);

void fields(auto& io, Reading& self) {
  RUNBENCH_MEMBERS(parsers, metrics, warmup, logs);
  // A stored plan is matched by its text, so these are written only where they are set.
  constexpr bool kReads = !std::same_as<decltype(io), Writer&>;
  if (kReads || self.automatic) io("automatic", self.automatic);
  if (kReads || self.max_steps != 0) io("max_steps", self.max_steps);
}

void fields(auto& io, Plan& self) {
  RUNBENCH_MEMBERS(commands, files, hosts, copies, ssh_config, follows, devices, picks_devices,
                   locks, reading, settings, python);
  io("requires", self.requirements);
}

RUNBENCH_FIELDS(SavedRun, path, id, params, log, error_log, was_started);
RUNBENCH_FIELDS(SavedRuns, runs, format, provenance);
RUNBENCH_FIELDS(Event, kind, line, position, text, hint, value, failure, metric);
RUNBENCH_FIELDS(Failure, kind, message, hint, file, line);
RUNBENCH_FIELDS(Figure, value, unit, better, scope, summary, median, slack, source);
RUNBENCH_FIELDS(Curve, values, steps, digits, warmup);
RUNBENCH_FIELDS(RunResult, status, steps, metrics, curves, facts, packed, failure, reason, warnings,
                directory, end_unconfirmed);
RUNBENCH_FIELDS(CaseResult, id, params, settings, status, metrics, ratios, gates, runs);
RUNBENCH_FIELDS(Results, plugin, origin, directory, columns, ratios, gates, best_by, setup_failure,
                covers_all_cases, provenance, cases, comparison);

void fields(auto& io, StepDifference& self) {
  RUNBENCH_MEMBERS(step, base);
  io("new", self.candidate);
}

RUNBENCH_FIELDS(Onset, time, commit, good_time, good_commit, nights, slow_nights, gradual);

void fields(auto& io, MetricChange& self) {
  io("base", self.base);
  io("new", self.candidate);
  RUNBENCH_MEMBERS(change, interval, noise, base_runs);
  io("new_runs", self.candidate_runs);
  RUNBENCH_MEMBERS(runs_to_settle, first_difference, worst_difference, verdict, margin, unit, note,
                   large, finding, since, in_shift, own_change, reruns, rerun_change);
}

void fields(auto& io, Difference& self) {
  RUNBENCH_MEMBERS(name, base);
  io("new", self.candidate);
}

RUNBENCH_FIELDS(CaseComparison, id, base_id, params, verdict, metrics, failure, differences, why);
RUNBENCH_FIELDS(NextStep, purpose, command, argv);
RUNBENCH_FIELDS(Confirmation, method, base_commit, runs, reason, cause);
RUNBENCH_FIELDS(Comparison, verdict, plugin, gated, cases, differences, warnings, strict, next,
                shifts, confirmation, history_entries);

}  // namespace runbench::detail
