#include <fmt/format.h>

#include <array>

#include "formats/text.hpp"
#include "formats/text_table.hpp"
#include "formats/unicode.hpp"
#include "report/reporters.hpp"
#include "report/terminal_text.hpp"
#include "report/verdict_text.hpp"
#include "runbench/bisect.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "store/stored_document.hpp"

namespace runbench {

void fields(auto& io, Bisection::Commit& self) {
  io("id", self.id);
  io("subject", self.subject);
}

void fields(auto& io, Bisection::Probe& self) {
  io("commit", self.commit);
  io("change", self.change);
}

void fields(auto& io, Bisection& self) {
  io("verdict", self.ends.verdict);
  io("suspects", self.suspects);
  io("case", self.case_id);
  io("metric", self.metric);
  io("probes", self.probes);
  io("ends", self.ends);
  io("warnings", self.warnings);
  io("next", self.next);
}

namespace reports {
namespace {

std::string commit_line(const Bisection::Commit& commit) {
  return fmt::format("{:.12} {}", commit.id, formats::shortened(commit.subject, 60));
}

std::string suspects_text(const std::vector<Bisection::Commit>& suspects) {
  constexpr std::size_t kMostShown = 12;
  std::string out = suspects.size() == 1
                        ? "The first bad commit is\n"
                        : fmt::format("The first bad commit is one of these {}\n", suspects.size());
  for (std::size_t i = 0; i < suspects.size(); ++i) {
    if (i + 1 < kMostShown || i + 1 == suspects.size()) {
      out += paragraph(commit_line(suspects[i]));
    } else if (i + 1 == kMostShown) {
      out += "  ...\n";
    }
  }
  return out;
}

std::string probe_verdict(Verdict verdict) {
  if (verdict == Verdict::unchecked) return "skipped";
  if (verdict == Verdict::unsure) return "unsure";
  return verdict == Verdict::worse ? "bad" : "good";
}

std::string probe_detail(const MetricChange& change) {
  if (change.verdict == Verdict::unchecked) return formats::shortened(change.note, 70);
  return fmt::format(
      "{}, {} a side",
      change.first_difference ? step_text(*change.first_difference) : change_text(change),
      formats::counted(change.candidate_runs, "run"));
}

std::string probes_text(const Bisection& bisection) {
  if (bisection.probes.empty()) return {};
  std::array<std::vector<std::string>, 3> columns;
  for (const auto& [commit, change] : bisection.probes) {
    columns[0].push_back(fmt::format("{:.12}", commit.id));
    columns[1].push_back(probe_verdict(change.verdict));
    columns[2].push_back(probe_detail(change));
  }
  formats::TextTable table;
  for (auto& cells : columns) table.add_column(formats::TextTable::Align::left, std::move(cells));
  return '\n' +
         flush_paragraph(fmt::format("Tried against the good end: {} of {}", bisection.metric,
                                     bisection.case_id)) +
         table.text("  ");
}

std::string terminal_bisection(const Bisection& bisection) {
  const std::string finding = bisection.suspects.empty()
                                  ? "There is no certain loss to follow.\n"
                                  : suspects_text(bisection.suspects) + probes_text(bisection);
  return finding + titled_list("Warnings", bisection.warnings) + "\nFrom end to end, " +
         terminal_comparison(bisection.ends) + next_step(bisection.next);
}

}  // namespace
}  // namespace reports

std::string report(const Bisection& bisection, const std::string& format) {
  if (format == "terminal") return reports::terminal_bisection(bisection);
  if (format == "json") return store::versioned_json(detail::encode(bisection));
  throw Error("a bisection has no format '" + format + "'",
              formats::suggest(format, {"terminal", "json"}));
}

}  // namespace runbench
