// The rules of the plugin contract. Each throws an `Error` if the plugin breaks it.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "conformance/transcript.hpp"
#include "loader/loaded_plugin.hpp"
#include "runbench/suite.hpp"
#include "suite/config.hpp"

namespace runbench::conformance {

constexpr const char* kKeepStateApart =
    "keep state in the parser's members, not in static variables";

/// The plugin under test, and what its author gave to test it with.
struct Subject {
  const loader::LoadedPlugin& plugin;
  Registry& registry;
  suite::Config config;
  std::vector<SampleLog> logs;                       ///< There is at least one.
  std::vector<std::filesystem::path> whole_samples;  ///< The parser reads these with `read_run`.
};

/// The reason why a rule could not be tried. It is empty if the rule was tried.
using SkipReason = std::optional<std::string>;

/// Returns the message of an `Error` that the plugin threw on purpose. A fault is rethrown.
SkipReason refusal_of(const std::function<void()>& call);

/// Returns lines that any job may print, and that no format may claim.
std::vector<SampleLine> ordinary_lines();

void require_correct_described_names(const Description& description);
void require_correct_reported_names(const Subject& subject, const MetricNames& names);

SkipReason reads_its_logs(const Subject& subject);
SkipReason detects_only_its_own(const Subject& subject);
SkipReason parsers_share_nothing(const Subject& subject);
SkipReason ignores_chunk_boundaries(const Subject& subject);
SkipReason survives_damaged_logs(const Subject& subject);
/// Starts a parser with the settings that `runbench parse` would give it.
Transcript start_parser(const Subject& subject);

bool is_read_as_a_whole(const loader::LoadedPlugin& plugin, const std::filesystem::path& path);
void require_no_runs_in_other_paths(const Subject& subject);
SkipReason reads_saved_runs(const Subject& subject);
SkipReason survives_truncated_files(const Subject& subject);

SkipReason reports_any_results(const Subject& subject);
SkipReason declines_foreign_files(const Subject& subject);

}  // namespace runbench::conformance
