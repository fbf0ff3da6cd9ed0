#include "store/run_details.hpp"

#include <algorithm>

#include "measure/metrics.hpp"
#include "store/result_directory.hpp"
#include "store/run_reader.hpp"

namespace runbench::store {
namespace fs = std::filesystem;

bool RunDetails::has_files(const RunResult& run) const {
  return results_.origin.empty() && !run.directory.empty();
}

Curves RunDetails::read_curves(const RunResult& run, const std::vector<std::string>& metrics,
                               Points points) {
  const RunDirectory directory(results_.directory, run.directory);
  const Plan plan = directory.plan();
  const bool lacks_a_parser = std::ranges::any_of(
      plan.reading.parsers,
      [&](const ParserChoice& choice) { return !catalog_.find(choice.plugin); });
  if (lacks_a_parser && ResultDirectory::is_one(results_.directory))
    ResultDirectory::open(results_.directory).load_parsers(catalog_);
  RunReader reader(directory, plan, catalog_, metrics);
  if (points == Points::for_a_chart) reader.thin_curves();
  RunResult again = std::move(reader).conclude();

  // A later sweep may have taken the directory's name.
  const auto wall_time = value_of(run.metrics, measure::kWallTime);
  if (wall_time && wall_time != value_of(again.metrics, measure::kWallTime))
    throw Error("'" + directory.path().string() + "' now holds another run");
  return std::move(again.curves);
}

Curves RunDetails::curves(const RunResult& run, const std::vector<std::string>& metrics,
                          Points points) {
  Curves found;
  std::vector<std::string> lacking;
  for (const std::string& name : metrics) {
    if (const auto own = run.curves.find(name); own != run.curves.end()) {
      found.insert(*own);
    } else {
      lacking.push_back(name);
    }
  }
  if (lacking.empty() || !has_files(run)) return found;
  try {
    Curves read = read_curves(run, lacking, points);
    for (const std::string& name : lacking) found.insert(read.extract(name));
  } catch (const std::runtime_error& error) {
    problem_ = error.what();
  }
  return found;
}

std::vector<devices::DeviceSample> RunDetails::device_samples(const RunResult& run) const {
  if (!has_files(run)) return {};
  const RunDirectory directory(results_.directory, run.directory);
  try {
    for (const devices::Vendor& vendor : devices::vendors()) {
      if (const fs::path file = directory.telemetry(vendor.tool); fs::is_regular_file(file))
        return vendor.read_samples(formats::read_text(file));
    }
  } catch (const std::runtime_error&) {
    return {};
  }
  return {};
}

Results with_all_curves(Results results, loader::Catalog& catalog) {
  RunDetails details(results, catalog);
  for (CaseResult& result : results.cases) {
    for (RunResult& run : result.runs) {
      std::vector<std::string> metrics;
      for (const auto& [name, figure] : run.metrics) metrics.push_back(name);
      run.curves.merge(details.curves(run, metrics, Points::all));
    }
  }
  if (!details.problem().empty()) throw Error("cannot read the series: " + details.problem());
  return results;
}

std::shared_ptr<const Results> stored_base(const Results& results) {
  if (results.directory.empty() || !results.origin.empty()) return nullptr;
  try {
    std::optional<Results> base = ResultDirectory::open(results.directory).baseline();
    return base ? std::make_shared<const Results>(*std::move(base)) : nullptr;
  } catch (const Error&) {
    return nullptr;
  }
}

}  // namespace runbench::store
