#include <fmt/format.h>

#include <algorithm>

#include "formats/text.hpp"
#include "reporters.hpp"
#include "runbench/plugin/warmup.hpp"

namespace runbench::fms {
namespace {

void add_once(Names& names, const std::string& name) {
  if (!includes(names, name)) names.push_back(name);
}

/// The columns that one side of a comparison has.
struct Side {
  explicit Side(const Results& results) : cases(results.cases) {
    for (const CaseResult& result : cases) {
      for (const auto& [name, value] : result.settings.map()) add_once(settings, name);
      for (const RunResult& run : result.runs) {
        for (const auto& [name, figure] : run.metrics) {
          if (figure.value) add_once(metrics, name);
        }
        for (const std::string& column : kMetricColumns) {
          if (column_value(run, column)) add_once(metrics, column);
        }
      }
    }
  }

  bool varies(const std::string& setting) const {
    return std::ranges::any_of(cases, [&](const CaseResult& result) {
      return typed_cell(result.settings[setting]) != typed_cell(cases.front().settings[setting]);
    });
  }

  const std::vector<CaseResult>& cases;
  Names settings;
  Names metrics;
};

/// The columns to which both sides are converted.
struct SharedColumns {
  Names keys;
  Names metrics;
  Names settings;
  bool are_metrics_given = false;
};

Names checked_names(const Value& given, Names known, const Names& more, const char* noun) {
  for (const std::string& name : more) add_once(known, name);
  Names names;
  for (const Value& name : given.list()) {
    if (!includes(known, name.text())) {
      throw Error(name.where(), fmt::format("neither side has the {} {}", noun, name.quoted()),
                  formats::suggest(name.text(), known));
    }
    add_once(names, name.text());
  }
  return names;
}

/// Upstream's report may have dropped a key that had one value, so a side without the column
/// matches any one value of it. But `peft_method` is absent from full fine-tuning, and that is
/// never to be paired with LoRA.
Names keys_for(const Side& base, const Side& candidate, const Value& given) {
  Names keys = given.is_null() ? kKeyColumns
                               : checked_names(given, base.settings, candidate.settings, "column");
  std::erase_if(keys, [&](const std::string& key) {
    const bool in_base = includes(base.settings, key);
    const bool in_candidate = includes(candidate.settings, key);
    if (in_base == in_candidate) return !in_base;
    return key != "peft_method" && !base.varies(key) && !candidate.varies(key);
  });
  return keys;
}

/// Adds a speed to judge when the base has no token rate. If the base has that column but left it
/// blank, the token rate is still judged, so that the missing speed cannot pass unnoticed.
void add_other_speed(const Side& base, Names& metrics) {
  const auto has_speed_column = [](const CaseResult& result) {
    return result.metrics.contains(kTokenRate) || result.metrics.contains("throughput");
  };
  if (const std::string samples = "train_samples_per_second"; includes(base.metrics, samples)) {
    metrics.push_back(samples);
  } else if (std::ranges::any_of(base.cases, has_speed_column)) {
    metrics.emplace_back(kTokenRate);
  }
}

SharedColumns shared_columns(const Side& base, const Side& candidate, const Value& options) {
  SharedColumns shared{.keys = keys_for(base, candidate, options["indices"])};
  if (const Value& given = options["plot_columns"]; !given.is_null()) {
    shared.metrics = checked_names(given, base.metrics, candidate.metrics, "metric");
    shared.are_metrics_given = true;
  } else {
    const Names& measured = includes(base.metrics, "train_loss") ? base.metrics : candidate.metrics;
    for (const std::string& name : kGatedColumns) {
      if (includes(measured, name) || includes(base.metrics, name)) shared.metrics.push_back(name);
    }
    // If the base has no memory figure from torch, the sampled memory is judged instead.
    if (!includes(shared.metrics, kTorchPeakMemory) && includes(base.metrics, kSampledMemory) &&
        includes(candidate.metrics, kSampledMemory)) {
      shared.metrics.insert(shared.metrics.begin(), kSampledMemory);
    }
    if (shared.metrics.empty()) shared.metrics = kGatedColumns;
    if (!includes(shared.metrics, kTokenRate)) add_other_speed(base, shared.metrics);
  }
  for (const std::string& name : base.settings) {
    if (includes(candidate.settings, name) && !is_incidental(name)) shared.settings.push_back(name);
  }
  return shared;
}

Figures in_columns(const RunResult& run, const Names& columns) {
  Figures converted;
  for (const std::string& column : columns) {
    const auto own = run.metrics.find(column);
    converted[column] =
        own != run.metrics.end() ? own->second : figure_of(column, column_value(run, column));
  }
  return converted;
}

Value in_columns(const Value& settings, const Names& columns) {
  Value converted = Value::Map();
  for (const std::string& column : columns) {
    const bool is_plain = column == "framework_config" && settings[column].is_null();
    converted.set(column, is_plain ? kNoFramework : typed_cell(settings[column]));
  }
  return converted;
}

void convert(Results& results, const SharedColumns& shared) {
  for (CaseResult& result : results.cases) {
    result.id.clear();
    result.gates.clear();
    result.params = in_columns(result.settings, shared.keys);
    result.settings = in_columns(result.settings, shared.settings);
    for (RunResult& run : result.runs) {
      run.metrics = in_columns(run, shared.metrics);
      // The Trainer's own rates cover the whole run, whatever the warm-up.
      if (!includes(shared.metrics, "throughput")) run.facts.erase(kChosenWarmup);
    }
  }
  results.columns = shared.metrics;
  // The first column ranks the cases.
  std::stable_partition(results.columns.begin(), results.columns.end(),
                        [](const std::string& name) { return name == kTokenRate; });
  results.ratios.clear();
  results.gates.clear();
  for (const std::string& name : shared.metrics) {
    results.gates.push_back({.metric = name,
                             .margin = kDefaultMargin,
                             .two_sided = !metric_named(name).better,
                             .required = shared.are_metrics_given});
  }
}

/// Returns whether the results come from upstream's files, or from a baseline made from those.
bool is_from_upstream(const Results& results) {
  return results.origin == kBenchmarksFormat ||
         (!results.cases.empty() && results.cases.front().params.find("num_gpus") != nullptr);
}

/// Upstream records only the packages, so anything else would show up as a false difference.
void keep_only_packages(Value& provenance) {
  const Value packages = provenance["python"]["packages"];
  provenance = {};
  if (!packages.is_null()) provenance.edit("python").set("packages", packages);
}

}  // namespace

void BenchmarksReporter::align(Results& base, Results& candidate, const Value& options) {
  if (base.plugin != kPluginName || candidate.plugin != kPluginName) return;
  const bool involves_upstream = is_from_upstream(base) || is_from_upstream(candidate);
  if (involves_upstream) {
    keep_only_packages(base.provenance);
    keep_only_packages(candidate.provenance);
  }
  if (involves_upstream || !options["indices"].is_null() || !options["plot_columns"].is_null()) {
    const SharedColumns shared = shared_columns(Side(base), Side(candidate), options);
    convert(base, shared);
    convert(candidate, shared);
  }
  const Value& margin = options["threshold_ratio"];
  if (margin.is_null()) return;
  for (Results* side : {&base, &candidate}) {
    if (side->gates.empty()) side->gates = default_gates();
    for (Gate& gate : side->gates) gate.margin = margin.number();
  }
}

}  // namespace runbench::fms
