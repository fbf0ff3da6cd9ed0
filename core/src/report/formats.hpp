// The built-in report formats. The first three render a document, and the others are for programs.
#pragma once

#include <string>

#include "report/document/document.hpp"
#include "runbench/plugin/results.hpp"
#include "runbench/suite.hpp"
#include "runbench/why.hpp"

namespace runbench::reports {

/// Returns plain text that is at most 100 columns wide, apart from paths and commands.
std::string render_terminal(Document document);
/// Renders a part of a document, for a format that quotes plain text.
std::string render_terminal(Blocks blocks);
/// Returns one paragraph of the terminal format: wrapped, safe to print, and with a final newline.
std::string terminal_paragraph(const std::string& text, std::size_t indent);

/// Returns GitHub-flavoured Markdown that fits in one comment on a pull request.
std::string render_markdown(Document document);

/// Returns one HTML file, which refers to no other file and forbids the browser to fetch any.
std::string render_html(Document document);

std::string json(const Results& results);
std::string json(const Comparison& comparison);
std::string json(const SuitePlan& plan);
std::string json(const WhyResult& result);

/// Returns the JSON that github-action-benchmark's custom tools read. Each of those tools takes the
/// metrics of one direction.
std::string benchmark_action(const Results& results, Better better);

/// Returns a row for each case.
std::string csv(const Results& results);
/// Returns a row for each metric of each case.
std::string csv(const Comparison& comparison);

/// Returns CSV with a row for each run.
std::string runs_csv(const Results& results);

/// Returns CSV with a row for each point of each curve that the runs hold.
std::string series(const Results& results);
std::string series(const Results& base, const Results& candidate);

/// Returns a test case for each case. It has a failure or an error whenever the exit code is not 0.
std::string junit(const Results& results);
std::string junit(const Comparison& comparison);

}  // namespace runbench::reports
