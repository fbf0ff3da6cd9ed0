// Combines what a run's log, its tracker files and the probe show.
#pragma once

#include <string>
#include <string_view>

#include "loader/catalog.hpp"
#include "runbench/plugin/plan.hpp"
#include "runbench/plugin/results.hpp"

namespace runbench::measure {

struct Findings;

// A `Figure::source` is "probe", or "KIND:PARSER", or "KIND:PARSER:FIELD".
constexpr const char* kFromLog = "log";
constexpr const char* kFromTracker = "tracker";
constexpr const char* kFromProbe = "probe";

/// A parser may give the log's own name for a metric in a fact that has this prefix.
constexpr std::string_view kFieldFact = "field.";
/// The field of a step time that was computed from the times of records.
constexpr const char* kTimestamps = "timestamps";

/// Returns the name under which the probe's figure is kept, whether or not the log has the metric.
inline std::string probe_name(std::string_view metric) { return "probe_" + std::string(metric); }

/// Returns whether two figures measure the same thing. One with no source was read from a log with
/// a parser that the user chose.
inline bool have_same_source(const Figure& one, const Figure& other) {
  if (!one.source.empty() && !other.source.empty()) return one.source == other.source;
  return one.source != kFromProbe && other.source != kFromProbe;
}

/// Loads all plugins if a run of the plan may leave files that none of its own parsers reads. This
/// must happen before jobs start, because their threads share the catalog.
void load_parsers_of_sources(const Plan& plan, loader::Catalog& catalog);

/// Returns a phrase such as "the log (parser general, field 'tok/s')".
std::string describe_source(const std::string& source);

/// Prepares the findings of a source that nobody named, so that nothing is required of it. `source`
/// is its "KIND:PARSER". If a parser that `is_guess` has refused, it gives a warning and no figure.
void take_as_found(Findings& findings, const std::string& source, bool is_guess);

/// Adds the figures that `findings` lacks, and any failure that the other source shows.
void fill_from(Findings other, Findings& findings);

/// Does the same with the probe's findings. It also keeps each of its figures under `probe_name`.
void fill_from_probe(Findings probe, Findings& findings);

}  // namespace runbench::measure
