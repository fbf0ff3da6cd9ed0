// Suites, the files that launchers read, and stored results, through the library's API.
#include <array>

#include "formats/files.hpp"
#include "formats/json.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "formats/yaml.hpp"
#include "fuzz/sandbox.hpp"
#include "fuzz/targets.hpp"
#include "launch/scripts/batch_script.hpp"
#include "launch/slurm/job_record.hpp"
#include "runbench/compare.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "runbench/read.hpp"
#include "runbench/report.hpp"
#include "runbench/suite.hpp"

namespace runbench::fuzz {
namespace {

Suite self_contained(Value document) {
  detail::for_each_node(document, [](const Value& node) {
    if (node.is_string()) refuse_outside_paths(node.text());  // Escapes are undone by now.
  });
  return Suite(std::move(document));
}

void require_json(const std::string& text) {
  require(unless_refused([&] { return formats::parse_json(text, "report"); }).has_value(),
          "a report in JSON can be read");
}

/// One format for each input, since all would take too long.
void check_reports(const Results& results, const std::optional<Comparison>& comparison,
                   std::uint64_t choice) {
  constexpr std::array kFormats{"terminal", "json", "csv",    "markdown",
                                "junit",    "html", "series", "github-bigger"};
  const std::string format = kFormats[choice % kFormats.size()];
  const auto reporter = find_reporter(format, registry());
  for (const std::string& text :
       {reporter->report(results),
        comparison ? reporter->report_comparison(*comparison).value_or("{}") : "{}"}) {
    require_same(formats::valid_utf8(text), text, "a report is in UTF-8");
    if (format == "json" || format == "github-bigger") require_json(text);
  }
}

void check_baseline(const Results& results) {
  const auto text = unless_refused([&] { return baseline(results, registry()); });
  if (!text) return;
  require_json(*text);
  formats::write_atomically("taken.json", *text);
  unless_refused([] { return read_results("taken.json", {}, registry()); });
}

}  // namespace

void fuzz_suite(std::string_view input) {
  unpack(input);
  Observer silent;
  const SuitePlan planned =
      plan(self_contained(formats::read_yaml("suite.yaml")), registry(), silent);
  require(!planned.cases.empty(), "a plan has a case");
  if (const auto& request = planned.cases.front().slurm) slurm::batch_script(*request);
  if (input.size() % 2 == 0) return require_json(report(planned, "json"));
  report(planned, "terminal");
}

/// Reads `new`, and judges it against `base`, or else against itself.
void fuzz_results(std::string_view input) {
  unpack(input);
  if (std::filesystem::is_directory("new")) {
    unless_refused([] { return parse({"new"}, {}, registry()); });
    slurm::cause_of_ending({}, {"new", "runs/a/1"}, {.status = Status::incomplete});
  }
  const Results candidate = read_results("new", {}, registry());
  const Results base =
      std::filesystem::exists("base") ? read_results("base", {}, registry()) : candidate;
  check_reports(candidate, unless_refused([&] { return compare(base, candidate, {}, registry()); }),
                formats::stable_hash(input));
  check_baseline(candidate);
}

void fuzz_probe_folder(std::string_view input) {
  unpack(input);
  const Results results = read_results("runbench-probe", {}, registry());
  check_reports(results, std::nullopt, formats::stable_hash(input));
}

}  // namespace runbench::fuzz
