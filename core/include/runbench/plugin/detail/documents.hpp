// The JSON keys of every SDK type. Keys are added, never renamed or removed.
#pragma once

#include <array>

#include "runbench/plugin/detail/batch.hpp"
#include "runbench/plugin/detail/codec.hpp"
#include "runbench/plugin/detail/comparison_documents.hpp"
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
  return std::array{"name",     "metric",    "failure", "warning",    "attempt",
                    "complete", "cut_short", "fact",    "unreadable", "count_back"};
}

void fields(auto& io, Location& self) {
  io("source", self.source);
  io("line", self.line);
}

void fields(auto& io, Option& self) {
  io("name", self.name);
  io("type", self.type);
  io("help", self.help);
  io("default", self.default_value);
  io("choices", self.choices);
  io("minimum", self.minimum);
  io("variable", self.variable);
  io("alias", self.alias);
  io("position", self.position);
  io("axis", self.axis);
  io("required", self.required);
  io("trailing", self.trailing);
  io("other_variables", self.other_variables);
}

void fields(auto& io, Metric& self) {
  io("name", self.name);
  io("unit", self.unit);
  io("better", self.better);
  // A stored plan is matched by its text, so "automatic" is written only where it is no median.
  Summary median = Summary::median;
  const bool writes_median = std::same_as<decltype(io), Writer&> &&
                             self.summary == Summary::automatic &&
                             default_summary(self.name) == median;
  io("summary", writes_median ? median : self.summary);
  io("warmup", self.warmup);
  io("required", self.required);
  io("detail", self.detail);
  io("curve", self.curve);
}

void fields(auto& io, Ratio& self) {
  io("name", self.name);
  io("metric", self.metric);
  io("axis", self.axis);
  io("reference", self.reference);
  io("per_unit", self.per_unit);
}

void fields(auto& io, Gate& self) {
  io("metric", self.metric);
  io("margin", self.margin);
  io("two_sided", self.two_sided);
  io("every_step", self.every_step);
  io("slack", self.slack);
  io("suspended", self.suspended);
  io("required", self.required);
}

void fields(auto& io, OptionUses& self) {
  io("reading", self.reading);
  io("comparing", self.comparing);
  io("only_comparing", self.only_comparing);
}

void fields(auto& io, ErrorPattern& self) {
  io("pattern", self.pattern);
  io("kind", self.kind);
  io("hint", self.hint);
  io("role", self.role);
  io("message", self.message);
  io("in_source_code", self.in_source_code);
}

void fields(auto& io, Description& self) {
  io("name", self.name);
  io("summary", self.summary);
  io("accelerator", self.accelerator);
  io("options", self.options);
  io("metrics", self.metrics);
  io("ratios", self.ratios);
  io("gates", self.gates);
  io("best_by", self.best_by);
  io("result_files", self.result_files);
  io("comparison_files", self.comparison_files);
  io("free_parameters", self.free_parameters);
  io("log_gates", self.log_gates);
  io("option_uses", self.option_uses);
  io("priority", self.priority);
  io("records_are_steps", self.records_are_steps);
  io("errors", self.errors);
  io("requires", self.requirements);
}

void fields(auto& io, Case& self) {
  io("params", self.params);
  io("options", self.options);
}

void fields(auto& io, Context& self) {
  io("devices", self.devices);
  io("python", self.python);
  io("python_given", self.python_given);
  io("nodes", self.nodes);
  io("ssh_config", self.ssh_config);
}

void fields(auto& io, Command& self) {
  io("name", self.name);
  io("argv", self.argv);
  io("env", self.env);
  io("unset", self.unset);
  io("cwd", self.cwd);
  io("host", self.host);
}

void fields(auto& io, Plan::Copy& self) {
  io("path", self.path);
  io("exclude", self.exclude);
  io("follow_links", self.follow_links);
  io("from", self.from);
}

void fields(auto& io, Plan::File& self) {
  io("name", self.name);
  io("text", self.text);
}

void fields(auto& io, ParserChoice& self) {
  io("plugin", self.plugin);
  io("settings", self.settings);
}

void fields(auto& io, Reading& self) {
  io("parsers", self.parsers);
  io("metrics", self.metrics);
  io("warmup", self.warmup);
  io("logs", self.logs);
}

void fields(auto& io, Plan& self) {
  io("commands", self.commands);
  io("files", self.files);
  io("hosts", self.hosts);
  io("copies", self.copies);
  io("ssh_config", self.ssh_config);
  io("follows", self.follows);
  io("devices", self.devices);
  io("picks_devices", self.picks_devices);
  io("locks", self.locks);
  io("reading", self.reading);
  io("settings", self.settings);
  io("python", self.python);
  io("requires", self.requirements);
}

void fields(auto& io, SavedRun& self) {
  io("path", self.path);
  io("id", self.id);
  io("params", self.params);
  io("log", self.log);
  io("error_log", self.error_log);
  io("was_started", self.was_started);
}

void fields(auto& io, SavedRuns& self) {
  io("runs", self.runs);
  io("format", self.format);
  io("provenance", self.provenance);
}

void fields(auto& io, Event& self) {
  io("kind", self.kind);
  io("line", self.line);
  io("position", self.position);
  io("text", self.text);
  io("hint", self.hint);
  io("value", self.value);
  io("failure", self.failure);
  io("metric", self.metric);
}

void fields(auto& io, Failure& self) {
  io("kind", self.kind);
  io("message", self.message);
  io("hint", self.hint);
  io("file", self.file);
  io("line", self.line);
}

void fields(auto& io, Figure& self) {
  io("value", self.value);
  io("unit", self.unit);
  io("better", self.better);
  io("scope", self.scope);
  io("summary", self.summary);
  io("median", self.median);
  io("slack", self.slack);
}

void fields(auto& io, Curve& self) {
  io("values", self.values);
  io("steps", self.steps);
  io("digits", self.digits);
  io("warmup", self.warmup);
}

void fields(auto& io, RunResult& self) {
  io("status", self.status);
  io("steps", self.steps);
  io("metrics", self.metrics);
  io("curves", self.curves);
  io("facts", self.facts);
  io("packed", self.packed);
  io("failure", self.failure);
  io("reason", self.reason);
  io("warnings", self.warnings);
  io("directory", self.directory);
  io("end_unconfirmed", self.end_unconfirmed);
}

void fields(auto& io, CaseResult& self) {
  io("id", self.id);
  io("params", self.params);
  io("settings", self.settings);
  io("status", self.status);
  io("metrics", self.metrics);
  io("ratios", self.ratios);
  io("gates", self.gates);
  io("runs", self.runs);
}

void fields(auto& io, Results& self) {
  io("plugin", self.plugin);
  io("origin", self.origin);
  io("directory", self.directory);
  io("columns", self.columns);
  io("ratios", self.ratios);
  io("gates", self.gates);
  io("best_by", self.best_by);
  io("setup_failure", self.setup_failure);
  io("covers_all_cases", self.covers_all_cases);
  io("provenance", self.provenance);
  io("cases", self.cases);
  io("comparison", self.comparison);
}

}  // namespace runbench::detail
