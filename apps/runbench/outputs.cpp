#include "outputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "formats/files.hpp"

namespace runbench::cli {
namespace fs = std::filesystem;

Flags report_flags(const std::string& choices) {
  return in_section(
      "Flags for the report",
      {{"format", "NAME",
        "Sets the format of the report. The choices are " + choices + ". The default is terminal."},
       {"output", "FILE",
        "Writes the report to this file. An extension such as .json implies its format.", 'o'},
       {"report", "FORMAT=FILE", "Also writes this report. You can repeat this flag."}});
}

Flags output_flags() {
  return report_flags(
      "terminal, html, markdown, junit, json, csv, runs, series, github-bigger, github-smaller, or "
      "a "
      "format of a plugin");
}

bool Destination::write(const std::function<std::string()>& render) const {
  try {
    const std::string text = render();
    if (file.has_parent_path()) formats::make_directories(file.parent_path());
    file.empty() ? print(text) : formats::write_atomically(file, text);
    return true;
  } catch (const Error& error) {
    print_error(error);
    return false;
  }
}

std::vector<Destination> destinations(const Arguments& arguments) {
  const std::string file = arguments.find("output").value_or("");
  std::vector<Destination> all{
      {arguments.find("format").value_or(format_of_report_file(file)), file}};
  for (const Arguments::Given& given : arguments.flags) {
    if (given.flag != "report") continue;
    const auto [format, path] = split_assignment(given);
    if (path.empty())
      throw Error(Location{"--report"}, fmt::format("'{}' names no file", given.value),
                  "'-' is standard output");
    all.push_back({format, path});
  }
  for (Destination& destination : all) {
    if (destination.file == "-") destination.file.clear();
  }
  return all;
}

std::vector<fs::path> report_files(const Arguments& arguments) {
  std::vector<fs::path> files;
  for (const Destination& destination : destinations(arguments)) {
    if (!destination.file.empty()) files.push_back(destination.file);
  }
  return files;
}

void check_reports(const Arguments& arguments, const Suite& suite) {
  Tokens words = arguments.positional;
  if (suite.document()["arguments"].is_null())  // Otherwise they are the trainer's.
    words.insert(words.end(), arguments.trailing.begin(), arguments.trailing.end());
  std::vector<fs::path> inputs;
  for (const std::string& word : words) {
    std::error_code invalid;
    if (word == "-") inputs.emplace_back("/dev/stdin");
    if (fs::exists(word, invalid)) inputs.emplace_back(word);
  }
  if (const auto history = arguments.find("db")) inputs.emplace_back(*history);
  check_report_files(report_files(arguments), std::move(inputs), suite);
}

int show_plan(const SuitePlan& plan, const Arguments& arguments) {
  return write_reports(plan, {destinations(arguments).front()}) ? kPassed : kNotPassed;
}

Outputs::Outputs(const Arguments& arguments, Registry& registry) {
  constexpr std::array kWithWarnings{"terminal", "json", "html", "markdown", "junit"};
  for (const Destination& destination : destinations(arguments)) {
    reports_.emplace_back(destination, find_reporter(destination.format, registry));
    if (series_needed_by(destination.format) == KeptSeries::all) kept_series_ = KeptSeries::all;
    shows_warnings_ |= std::ranges::count(kWithWarnings, destination.format) > 0;
  }
}

int Outputs::deliver_with_warnings(const Results& results) const {
  if (shows_warnings_) return deliver(results);
  for (const CaseResult& result : results.cases) {
    for (const RunResult& run : result.runs) {
      for (const std::string& warning : run.warnings) Console().warning(result.id + ": " + warning);
    }
  }
  return deliver(results);
}

template <class Render>
int Outputs::write_all(int code, const Comparison* comparison, Render render) const {
  if (comparison != nullptr && !shows_warnings_) {
    for (const std::string& warning : comparison->warnings) Console().warning(warning);
    Console().note(what_was_judged(*comparison));
  }
  for (const auto& report : reports_) {
    if (!report.first.write([&] { return render(*report.second); })) code = kNotPassed;
  }
  return code;
}

int Outputs::deliver(const Results& results) const {
  return write_all(exit_code_of(results), results.comparison ? &*results.comparison : nullptr,
                   [&](Reporter& reporter) { return reporter.report(results); });
}

int Outputs::deliver(const Comparison& comparison) const {
  return write_all(exit_code_of(comparison), &comparison, [&](Reporter& reporter) {
    if (auto text = reporter.report_comparison(comparison)) return *std::move(text);
    throw Error(fmt::format("the format '{}' cannot show a comparison", reporter.format()));
  });
}

}  // namespace runbench::cli
