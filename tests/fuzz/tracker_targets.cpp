// The single files of experiment trackers. Their folders are seeds of `fuzz_results`.
#include <algorithm>

#include "formats/files.hpp"
#include "fuzz/sandbox.hpp"
#include "fuzz/targets.hpp"
#include "runbench/read.hpp"
#include "runbench/report.hpp"
#include "support/tracker_files.hpp"

namespace runbench::fuzz {
namespace {

/// Random bytes would not get past the checksums, so the input gives only the records. Three line
/// breaks end each.
test::tracker::Records records_in(std::string_view input) {
  test::tracker::Records records;
  for (auto end = input.find("\n\n\n"); end != std::string_view::npos; end = input.find("\n\n\n")) {
    records.emplace_back(input.substr(0, end));
    input.remove_prefix(end + 3);
  }
  return records;
}

}  // namespace

void fuzz_tracker_file(std::string_view input) {
  unpack("");
  formats::write_new("file", input);
  const Suite suite(Value::Map{{"plugin", "trackers"}});
  const Results results = parse({"file"}, suite, registry(), KeptSeries::all);
  for (const CaseResult& result : results.cases) {
    const RunResult& run = result.runs.front();
    require(!run.failure || !run.failure->message.starts_with("plugin 'trackers' failed"),
            "a parser takes any file");
    for (const auto& [name, curve] : run.curves) {
      require(std::ranges::adjacent_find(curve.steps, std::greater_equal()) == curve.steps.end(),
              "the steps of a curve rise");
    }
  }
  find_reporter("json", registry())->report(results);
}

void fuzz_tensorboard(std::string_view input) {
  fuzz_tracker_file(test::tracker::event_file(records_in(input)));
}

void fuzz_wandb(std::string_view input) {
  fuzz_tracker_file(test::tracker::wandb_file(records_in(input)));
}

}  // namespace runbench::fuzz
