#include "measure/sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "formats/text.hpp"
#include "measure/log_reader.hpp"
#include "measure/metrics.hpp"
#include "measure/planned_rates.hpp"
#include "measure/speed.hpp"
#include "measure/step_time_unit.hpp"
#include "system/probe_names.hpp"

namespace runbench::measure {
namespace {

/// Takes away the failure with which a parser says that it cannot tell what the values are.
std::optional<Failure> take_refusal(Findings& findings) {
  std::optional<Failure> first;
  for (auto* failure : {&findings.parser_fault, &findings.declared, &findings.training_failure}) {
    if (!*failure || (*failure)->kind != FailureKind::no_metrics) continue;
    if (!first) first = *failure;
    failure->reset();
  }
  return first;
}

/// Returns the log's own name for the metric, or nothing if the parser gave none.
std::string field_of(const std::string& metric, const Findings& findings) {
  const auto field = findings.facts.find(std::string(kFieldFact) + metric);
  if (field != findings.facts.end()) return field->second;
  return metric == kStepTime && findings.has_timed_steps ? kTimestamps : "";
}

/// The probe times each step itself, so it is more exact than the timestamps of a log.
bool gives_way(const Figure& own, const Figure& other) {
  return !own.value ||
         (other.source == kFromProbe && own.source.ends_with(std::string(":") + kTimestamps));
}

/// Copies a figure with its sustained speed, which must never come from another source.
void copy_figure(const Figures& from, const std::string& name, Figures& to, const std::string& as) {
  to[as] = from.at(name);
  to.erase(sustained_name(as));
  if (const auto sustained = from.find(sustained_name(name)); sustained != from.end())
    to[sustained_name(as)] = sustained->second;
}

/// The probe has read the parameters and the optimizer's state, which settles what the logged
/// gradient norms leave open. It reports NaN in the parameters as a failure of its own.
void settle_doubts_about_norms(Findings& probe, Findings& findings) {
  const bool has_gradient = probe.facts.erase("has_gradient") > 0;
  if (has_gradient || probe.complete || probe.figures.contains(kCountedSteps))
    findings.doubt_about_last_norm.reset();
  if (!has_gradient) return;
  findings.doubt_about_zero_norms.reset();
  if (findings.training_failure && findings.training_failure->message == kNoSignOfTraining)
    findings.training_failure.reset();
}

/// A script may update its weights by itself beside an optimizer that it does not need, and its
/// loss then falls. One that logs no loss and takes no step may only be timing its backward pass.
void fail_without_updates(Findings& probe, Findings& findings) {
  const auto reason = probe.facts.extract("no_update");
  if (!reason || findings.has_falling_loss || probe.has_falling_loss || findings.training_failure)
    return;
  if (probe.steps == 0 && !value_of(findings.figures, kLoss)) return;
  findings.training_failure = {
      FailureKind::diverged, reason.mapped() + ", so nothing was trained",
      "check that each step calls backward() on the loss and then step() on an optimizer of the "
      "model's parameters. In Lightning, training_step must return the loss",
      findings.console};
}

}  // namespace

void load_parsers_of_sources(const Plan& plan, loader::Catalog& catalog) {
  const auto may_hide_nan = [&](const ParserChoice& choice) {
    const loader::LoadedPlugin* plugin = catalog.find(choice.plugin);
    return plugin != nullptr && plugin->description().hides_nan;
  };
  const auto sets_up_probe = [](const Command& command) {
    const auto variable = command.env.lower_bound(system::kProbeMode);
    return variable != command.env.end() && variable->first.starts_with(system::kProbeMode);
  };
  if (plan.reading.automatic || std::ranges::any_of(plan.reading.parsers, may_hide_nan) ||
      std::ranges::any_of(plan.commands, sets_up_probe))
    catalog.load_all();
}

std::string describe_source(const std::string& source) {
  const std::vector<std::string> parts = formats::split(source, ":");
  if (parts.size() < 2) return source == kFromProbe ? "the probe" : "the log";
  const std::string field = formats::join({parts.begin() + 2, parts.end()}, ":");
  const std::string place = parts[0] == kFromTracker ? "the tracker files" : "the log";
  if (field == kTimestamps) return "the timestamps in " + place;
  return fmt::format("{} (parser {}{})", place, parts[1],
                     field.empty() ? "" : ", field '" + field + "'");
}

void take_as_found(Findings& findings, const std::string& source, bool is_guess) {
  findings.missing.clear();
  std::erase_if(findings.figures, [](const auto& figure) { return !figure.second.value; });
  for (auto& [name, figure] : findings.figures) {
    const std::string field = field_of(sustained_source(name).value_or(name), findings);
    figure.source = field.empty() ? source : fmt::format("{}:{}", source, field);
  }
  if (!is_guess) return;
  findings.cut_short.reset();  // A healthy job may leave its loop before its bar is full.
  if (const std::optional<Failure> refusal = take_refusal(findings)) {
    static_cast<Measurements&>(findings) = {};
    findings.doubt_about_last_norm = findings.doubt_about_zero_norms = std::nullopt;
    findings.warnings.push_back(fmt::format("no figure was taken from {}: {}{}",
                                            describe_source(source), refusal->message,
                                            refusal->hint.empty() ? "" : "; " + refusal->hint));
  }
}

void fill_from(Findings other, Findings& findings) {
  if (const auto steps = other.facts.find(kCountedSteps); steps != other.facts.end())
    correct_planned_rates(Value(steps->second).if_number().value_or(INFINITY), false, findings);
  if (std::ranges::none_of(findings.figures,
                           [](const auto& figure) { return is_gradient_norm(figure.first); })) {
    if (other.doubt_about_last_norm) findings.doubt_about_last_norm = other.doubt_about_last_norm;
    if (other.doubt_about_zero_norms)
      findings.doubt_about_zero_norms = other.doubt_about_zero_norms;
  }
  const bool had_a_speed =
      value_of(findings.figures, kThroughput) || value_of(findings.figures, kStepTime);
  // The probe shows the unit of such a time later, but a tracker's time simply replaces it.
  if (const auto time = other.figures.find(kStepTime);
      time != other.figures.end() && time->second.source != kFromProbe &&
      findings.facts.erase(kUnitlessTimeFact) > 0) {
    findings.figures.erase(kStepTime);
    findings.figures.erase("first_step_time");
  }
  for (const auto& [name, figure] : other.figures) {
    if (sustained_source(name) || !gives_way(findings.figures[name], figure)) continue;
    copy_figure(other.figures, name, findings.figures, name);
    if (name == kThroughput && other.figures.contains(kStepRate))
      findings.figures[kStepRate] = other.figures.at(kStepRate);
    findings.curves.erase(name);
    findings.curves.insert(other.curves.extract(name));
  }
  findings.steps = std::max(findings.steps, other.steps);
  findings.has_falling_loss |= other.has_falling_loss;
  if (!findings.declared) findings.declared = std::move(other.declared);
  if (!findings.training_failure) findings.training_failure = std::move(other.training_failure);
  std::ranges::move(other.warnings, std::back_inserter(findings.warnings));
  if (!had_a_speed) std::ranges::move(other.caveats, std::back_inserter(findings.caveats));
}

void fill_from_probe(Findings probe, Findings& findings) {
  // A wrapper script may hide that the trainer was killed, or may end a helper after it has
  // finished.
  if (!findings.cut_short) findings.cut_short = probe.cut_short;
  findings.has_probe_seen_end = probe.complete;
  if (probe.complete && findings.error && findings.error->is_termination)
    findings.ends_in_error = false;
  take_as_found(probe, kFromProbe, true);
  settle_doubts_about_norms(probe, findings);
  fail_without_updates(probe, findings);
  if (value_of(probe.figures, kStepTime)) {
    correct_planned_rates(static_cast<double>(probe.steps), true, findings);
  } else if (const auto steps = value_of(probe.figures, kCountedSteps)) {
    correct_planned_rates(*steps, false, findings);
  }
  probe.figures.erase(kCountedSteps);
  for (const char* name : {kThroughput, kStepTime, kPeakMemory}) {
    if (probe.figures.contains(name))
      copy_figure(probe.figures, name, findings.figures, probe_name(name));
  }
  findings.facts.merge(probe.facts);
  fill_from(std::move(probe), findings);
}

}  // namespace runbench::measure
