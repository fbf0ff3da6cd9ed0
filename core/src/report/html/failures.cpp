#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "report/html/page.hpp"
#include "report/html/sections.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "store/excerpt.hpp"

namespace runbench::reports {
namespace {

constexpr std::size_t kOpenFailures = 3;
constexpr std::size_t kMostExcerpts = 100;

Markup log_excerpt(const FailureReport& trouble) {
  const Failure& failure = trouble.failure;
  const std::vector<store::LogLine> excerpt =
      trouble.run_directory.empty()
          ? store::read_excerpt(failure, system::Secrets(system::current_environment()))
          : store::kept_excerpt(trouble.run_directory, failure);
  Markup lines;
  for (const store::LogLine& line : excerpt) {
    lines += markup("<{0}><i>{1:>5} </i>{2}\n</{0}>", line.number == failure.line ? "mark" : "span",
                    line.number, line.text);
  }
  return lines.empty() ? lines : markup("<pre class=\"log\">{}</pre>\n", lines);
}

Markup failure_panel(const FailureReport& trouble, std::size_t index, bool is_known) {
  const Failure& failure = trouble.failure;
  Markup body = markup("<p>{}</p>\n", failure.message);
  if (!failure.hint.empty()) body += markup("<p><b>Hint:</b> {}</p>\n", failure.hint);
  if (!failure.file.empty()) {
    body += remark(Location{failure.file, static_cast<int>(failure.line)}.text());
    if (index < kMostExcerpts) body += log_excerpt(trouble);
  }
  body += command_line("To run it again", trouble.again);
  return markup("<details class=\"panel\"{}><summary>{} {}{}</summary>\n<div>{}</div></details>\n",
                index < kOpenFailures && !is_known ? " open" : "", trouble.subject,
                badge(Tone::bad, detail::name_of(failure.kind)),
                badge(Tone::neutral, is_known ? "in the base too" : ""), body);
}

}  // namespace

Markup failures_section(std::vector<FailureReport> all, const Comparison* comparison) {
  std::set<std::string> known;
  for (std::size_t i = 0; comparison != nullptr && i < comparison->cases.size(); ++i) {
    if (comparison->cases[i].verdict == Verdict::known_failure)
      known.insert(comparison->cases[i].id);
  }
  std::stable_partition(all.begin(), all.end(),
                        [&](const FailureReport& each) { return !known.contains(each.case_id); });
  Markup out;
  for (std::size_t i = 0; i < all.size(); ++i)
    out += failure_panel(all[i], i, known.contains(all[i].case_id));
  if (all.size() > kMostExcerpts)
    out += remark(fmt::format("Only the first {} have an excerpt of their log.", kMostExcerpts));
  return out;
}

}  // namespace runbench::reports
