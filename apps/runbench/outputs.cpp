#include "outputs.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "console.hpp"
#include "exit_codes.hpp"
#include "formats/files.hpp"
#include "plugin_flags.hpp"

namespace runbench::cli {
namespace fs = std::filesystem;
namespace {

void check_writable(const fs::path& file) {
  if (fs::is_directory(file))
    throw Error(fmt::format("cannot write '{}': it is a directory", file.string()));
  const fs::path existing = formats::nearest_existing(file);
  const bool is_ancestor = existing != fs::absolute(file);
  if (::access((is_ancestor ? existing / "." : existing).c_str(), W_OK) != 0)
    throw formats::file_error("write", file);
}

void write_to(const fs::path& file, const std::string& text) {
  if (file.empty()) return print(text);
  if (file.has_parent_path()) formats::make_directories(file.parent_path());
  formats::write_atomically(file, text);
}

std::string format_by_extension(const fs::path& file) {
  const std::map<std::string, std::string> formats{{".json", "json"},
                                                   {".csv", "csv"},
                                                   {".html", "html"},
                                                   {".md", "markdown"},
                                                   {".xml", "junit"}};
  const auto found = formats.find(file.extension());
  return found == formats.end() ? "terminal" : found->second;
}

}  // namespace

int exit_code_of(const Comparison& comparison) {
  if (comparison.verdict == Outcome::incomplete) return kNotPassed;
  if (comparison.verdict == Outcome::regression) return kRegression;
  const auto fails = [&](const CaseComparison& judged) {
    return judged.verdict == Verdict::unsure && comparison.fails_when_unsure(judged);
  };
  return std::ranges::any_of(comparison.cases, fails) ? kUnsure : kPassed;
}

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
      "terminal, html, markdown, junit, json, csv, series, github-bigger, github-smaller, or a "
      "format of a plugin");
}

Flags terminal_or_json_flags() { return report_flags("terminal, json"); }

fs::path real_path(const fs::path& path) {
  std::error_code unknown;
  fs::path real = fs::absolute(path);
  if (fs::is_symlink(real, unknown) && !fs::exists(real, unknown))  // Writing creates its target.
    real = real.parent_path() / fs::read_symlink(real, unknown);
  real = fs::weakly_canonical(real, unknown);
  return unknown ? path : real;
}

bool Destination::write(const std::string& text) const {
  return try_to_write([&] { return text; });
}

bool Destination::try_to_write(const std::function<std::string()>& render) const {
  try {
    write_to(file, render());
    return true;
  } catch (const Error& error) {
    print_error(error);
    return false;
  }
}

std::vector<Destination> destinations(const Arguments& arguments) {
  const std::string file = arguments.find("output").value_or("");
  std::vector<Destination> all{
      {arguments.find("format").value_or(format_by_extension(file)), file}};
  for (const Arguments::Given& given : arguments.flags) {
    if (given.flag != "report") continue;
    const auto [format, path] = split_assignment(given);
    if (path.empty())
      throw Error(Location{"--report"}, fmt::format("'{}' names no file", given.value),
                  "'-' is standard output");
    all.push_back({format, path});
  }
  std::set<fs::path> taken;
  for (Destination& destination : all) {
    if (destination.file == "-") destination.file.clear();
    if (destination.file.empty()) continue;
    check_writable(destination.file);
    const bool is_shared = !taken.insert(real_path(destination.file)).second;
    if (is_shared && !fs::is_other(destination.file))
      throw Error(fmt::format("two reports would be written to '{}'", destination.file.string()));
  }
  return all;
}

Outputs::Outputs(const Arguments& arguments, Registry& registry) {
  for (const Destination& destination : destinations(arguments)) {
    reports_.emplace_back(destination, find_reporter(destination.format, registry));
  }
}

KeptSeries Outputs::kept_series() const {
  const bool shows_series = std::ranges::any_of(reports_, [](const auto& report) {
    return report.first.format == "html" || report.first.format == "series";
  });
  return shows_series ? KeptSeries::all : KeptSeries::needed;
}

bool Outputs::shows_warnings() const {
  constexpr std::array kWithWarnings{"terminal", "json", "html", "markdown", "junit"};
  return std::ranges::any_of(reports_, [&](const auto& report) {
    return std::ranges::count(kWithWarnings, report.first.format) > 0;
  });
}

void Outputs::pass_on_warnings(const Results& results) const {
  if (shows_warnings()) return;
  Console console;
  for (const CaseResult& result : results.cases) {
    for (const RunResult& run : result.runs) {
      for (const std::string& warning : run.warnings) console.warning(result.id + ": " + warning);
    }
  }
}

void Outputs::pass_on_notes(const Comparison& comparison) const {
  if (shows_warnings()) return;
  Console console;
  for (const std::string& warning : comparison.warnings) console.warning(warning);
  console.note(what_was_judged(comparison));
}

template <class Render>
int Outputs::write_all(int code, Render render) const {
  for (const auto& report : reports_) {
    if (!report.first.try_to_write([&] { return render(*report.second); })) code = kNotPassed;
  }
  return code;
}

int Outputs::deliver(const Results& results) const {
  if (results.comparison) pass_on_notes(*results.comparison);
  const int code = results.comparison ? exit_code_of(*results.comparison)
                   : results.ok()     ? kPassed
                                      : kNotPassed;
  return write_all(code, [&](Reporter& reporter) { return reporter.report(results); });
}

int Outputs::deliver(const Comparison& comparison) const {
  pass_on_notes(comparison);
  return write_all(exit_code_of(comparison), [&](Reporter& reporter) {
    if (auto text = reporter.report_comparison(comparison)) return *std::move(text);
    throw Error(fmt::format("the format '{}' cannot show a comparison", reporter.format()));
  });
}

}  // namespace runbench::cli
