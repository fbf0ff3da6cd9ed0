#include "report/raw_record.hpp"

#include <algorithm>

#include "measure/metrics.hpp"
#include "store/result_directory.hpp"
#include "store/run_reader.hpp"

namespace runbench::reports {
namespace fs = std::filesystem;

bool RawRecord::has_files(const RunResult& run) const {
  return results_.origin.empty() && !run.directory.empty();
}

Curves RawRecord::read_curves(const RunResult& run, const std::vector<std::string>& metrics,
                              Points points) {
  const store::RunDirectory directory(results_.directory, run.directory);
  const Plan plan = directory.plan();
  const bool lacks_a_parser = std::ranges::any_of(
      plan.reading.parsers,
      [&](const ParserChoice& choice) { return !catalog_.find(choice.plugin); });
  if (lacks_a_parser && store::ResultDirectory::is_one(results_.directory))
    store::ResultDirectory::open(results_.directory).load_parsers(catalog_);
  store::RunReader reader(directory, plan, catalog_, metrics);
  if (points == Points::for_a_chart) reader.thin_curves();
  RunResult again = std::move(reader).conclude();

  // A later sweep may have taken the directory's name.
  const auto wall_time = value_of(run.metrics, measure::kWallTime);
  if (wall_time && wall_time != value_of(again.metrics, measure::kWallTime))
    throw Error("'" + directory.path().string() + "' now holds another run");
  return std::move(again.curves);
}

Curves RawRecord::curves(const RunResult& run, const std::vector<std::string>& metrics,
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

std::vector<devices::DeviceSample> RawRecord::device_samples(const RunResult& run) const {
  if (!has_files(run)) return {};
  const store::RunDirectory directory(results_.directory, run.directory);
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

}  // namespace runbench::reports
