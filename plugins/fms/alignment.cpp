#include "alignment.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "checkout.hpp"
#include "columns.hpp"
#include "formats/text.hpp"
#include "formats/warmup.hpp"

namespace runbench::fms {
namespace {

/// The columns that one side of a comparison has.
struct Side {
  explicit Side(const Results& results) : cases(results.cases) {
    for (const CaseResult& result : cases) {
      for (const auto& [name, value] : result.settings.map()) note(settings, name);
      for (const RunResult& run : result.runs) {
        for (const auto& [name, figure] : run.metrics) {
          if (figure.value) note(metrics, name);
        }
        for (const std::string& column : kMetricColumns) {
          if (column_value(run, column)) note(metrics, column);
        }
      }
    }
  }

  bool varies(const std::string& setting) const {
    return std::ranges::any_of(cases, [&](const CaseResult& result) {
      return by_value(result.settings[setting]) != by_value(cases.front().settings[setting]);
    });
  }

  static void note(Names& names, const std::string& name) {
    if (!includes(names, name)) names.push_back(name);
  }

  const std::vector<CaseResult>& cases;
  Names settings;
  Names metrics;
};

/// What both sides are restated in.
struct TestSettings {
  Names keys;
  Names metrics;
  Names settings;
  bool are_metrics_given = false;
};

Names checked_names(const Value& given, Names known, const Names& more, const char* noun) {
  for (const std::string& name : more) Side::note(known, name);
  Names names;
  for (const Value& name : given.list()) {
    if (!includes(known, name.text())) {
      throw Error(name.where(), fmt::format("neither side has the {} {}", noun, name.quoted()),
                  formats::suggest(name.text(), known));
    }
    Side::note(names, name.text());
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

/// A base whose token rate is blank still promises a speed. Only a table with no such column does
/// not.
void add_other_speed(const Side& base, Names& metrics) {
  const auto promises_a_speed = [](const CaseResult& result) {
    return result.metrics.contains(kTokenRate) || result.metrics.contains("throughput");
  };
  if (const std::string samples = "train_samples_per_second"; includes(base.metrics, samples)) {
    metrics.push_back(samples);
  } else if (std::ranges::any_of(base.cases, promises_a_speed)) {
    metrics.emplace_back(kTokenRate);
  }
}

TestSettings terms_for(const Side& base, const Side& candidate, const Value& options) {
  TestSettings terms{.keys = keys_for(base, candidate, options["indices"])};
  if (const Value& given = options["plot_columns"]; !given.is_null()) {
    terms.metrics = checked_names(given, base.metrics, candidate.metrics, "metric");
    terms.are_metrics_given = true;
  } else {
    const Names& measured = includes(base.metrics, "train_loss") ? base.metrics : candidate.metrics;
    for (const std::string& name : kGatedColumns) {
      if (includes(measured, name) || includes(base.metrics, name)) terms.metrics.push_back(name);
    }
    // Where the base has no figure of torch's, the sampled one is all that there is for memory.
    if (!includes(terms.metrics, kTorchPeakMemory) && includes(base.metrics, kSampledMemory) &&
        includes(candidate.metrics, kSampledMemory)) {
      terms.metrics.insert(terms.metrics.begin(), kSampledMemory);
    }
    if (terms.metrics.empty()) terms.metrics = kGatedColumns;
    if (!includes(terms.metrics, kTokenRate)) add_other_speed(base, terms.metrics);
  }
  for (const std::string& name : base.settings) {
    if (includes(candidate.settings, name) && !is_incidental(name)) terms.settings.push_back(name);
  }
  return terms;
}

Figures in_columns(const RunResult& run, const Names& columns) {
  Figures restated;
  for (const std::string& column : columns) {
    const auto own = run.metrics.find(column);
    restated[column] =
        own != run.metrics.end() ? own->second : figure_of(column, column_value(run, column));
  }
  return restated;
}

Value in_columns(const Value& settings, const Names& columns) {
  Value restated = Value::Map();
  for (const std::string& column : columns) {
    const bool is_plain = column == "framework_config" && settings[column].is_null();
    restated.set(column, is_plain ? kNoFramework : by_value(settings[column]));
  }
  return restated;
}

void restate(Results& results, const TestSettings& terms) {
  for (CaseResult& result : results.cases) {
    result.id.clear();
    result.gates.clear();
    result.params = in_columns(result.settings, terms.keys);
    result.settings = in_columns(result.settings, terms.settings);
    for (RunResult& run : result.runs) {
      run.metrics = in_columns(run, terms.metrics);
      // The Trainer's own rates cover the whole run, whatever the warm-up.
      if (!includes(terms.metrics, "throughput")) run.facts.erase(formats::kChosenWarmup);
    }
  }
  results.columns = terms.metrics;
  // The first column ranks the cases.
  std::stable_partition(results.columns.begin(), results.columns.end(),
                        [](const std::string& name) { return name == kTokenRate; });
  results.ratios.clear();
  results.gates.clear();
  for (const std::string& name : terms.metrics) {
    results.gates.push_back({.metric = name,
                             .margin = kDefaultMargin,
                             .two_sided = !metric_named(name).better,
                             .required = terms.are_metrics_given});
  }
}

/// Also true of a baseline that was taken from a CSV.
bool is_upstreams(const Results& results) {
  return results.origin == kBenchmarksFormat ||
         (!results.cases.empty() && results.cases.front().params.find("num_gpus") != nullptr);
}

/// Upstream records nothing else of the machine, and what is unknown has not changed.
void keep_only_packages(Value& provenance) {
  const Value packages = provenance["python"]["packages"];
  provenance = {};
  if (!packages.is_null()) provenance.edit("python").set("packages", packages);
}

}  // namespace

void align_sides(Results& base, Results& candidate, const Value& options) {
  const bool involves_upstream = is_upstreams(base) || is_upstreams(candidate);
  if (involves_upstream) {
    keep_only_packages(base.provenance);
    keep_only_packages(candidate.provenance);
  }
  if (involves_upstream || !options["indices"].is_null() || !options["plot_columns"].is_null()) {
    const TestSettings terms = terms_for(Side(base), Side(candidate), options);
    restate(base, terms);
    restate(candidate, terms);
  }
  const Value& margin = options["threshold_ratio"];
  if (margin.is_null()) return;
  for (Results* side : {&base, &candidate}) {
    if (side->gates.empty()) side->gates = default_gates();
    for (Gate& gate : side->gates) gate.margin = margin.number();
  }
}

}  // namespace runbench::fms
