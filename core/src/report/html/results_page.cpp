// The HTML report on results, on a comparison, or on both.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "compare/next_step.hpp"
#include "formats/text.hpp"
#include "report/html/page.hpp"
#include "report/html/sections.hpp"
#include "report/overview.hpp"
#include "report/phrases.hpp"
#include "report/reporters.hpp"
#include "report/terminal_text.hpp"
#include "report/verdict_text.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "store/result_directory.hpp"

namespace runbench::reports {
namespace {

constexpr std::size_t kMostHighlights = 4;
constexpr std::size_t kMostListed = 500;

/// The text at a path of the provenance, whatever shape a plugin's format gave it.
std::string fact_at(const Value& tree, std::initializer_list<const char*> path) {
  const Value* node = &tree;
  for (const char* key : path) {
    if (!node->is_map()) return "";
    node = &(*node)[key];
  }
  return text_of(*node);
}

std::vector<std::string> header_facts(const Value& provenance) {
  const std::string started = fact_at(provenance, {"started"});
  const std::string commit = fact_at(provenance, {"git", "commit"}).substr(0, 10);
  return {formats::replaced(formats::replaced(started, "T", " "), "Z", " UTC"),
          fact_at(provenance, {"host", "name"}),
          joined_unless_empty({fact_at(provenance, {"git", "branch"}), commit,
                               fact_at(provenance, {"git", "dirty"}) == "true" ? "(modified)" : ""},
                              " ")};
}

/// Where, when and from what code one side of a comparison came, as far as that is known.
Markup side_remark(const std::string& title, const Results* side) {
  if (side == nullptr) return {};
  std::vector<std::string> facts = header_facts(side->provenance);
  if (!side->directory.empty())
    facts.insert(facts.begin(), comparison::display_path(side->directory));
  std::erase(facts, "");
  return facts.empty() ? Markup() : remark(title + ": " + formats::join(facts, ", "));
}

Markup constant_chips(const Parameters& parameters) {
  Markup chips;
  for (const std::string& constant : parameters.constants())
    chips += markup("<code>{}</code> ", constant);
  return chips.empty() ? chips : markup("<p class=\"constants\">{}</p>\n", chips);
}

Markup causes_of_failure(const std::vector<FailureReport>& all) {
  std::map<std::string, std::size_t> counts;
  for (const FailureReport& trouble : all) ++counts[detail::name_of(trouble.failure.kind)];
  std::vector<std::string> causes;
  for (const auto& [kind, count] : counts) causes.push_back(fmt::format("{} {}", count, kind));
  if (causes.empty()) return {};
  return markup("<p><a href=\"#failures\">Failures</a>: <b>{}</b></p>\n",
                formats::join(causes, ", "));
}

Banner results_banner(const Results& results, const CaseTable& table) {
  const bool has_failed = results.setup_failure || std::ranges::count(results.cases, Status::failed,
                                                                      &CaseResult::status) > 0;
  Banner banner = results.ok() ? Banner{Tone::good, "Passed"}
                  : has_failed ? Banner{Tone::bad, "Failed"}
                               : Banner{Tone::doubtful, "Incomplete"};
  banner.summary = status_counts(results);
  banner.details = causes_of_failure(troubles(results, table.parameters));
  const std::vector<Ranking::Winner>& winners = table.ranking.winners;
  for (std::size_t i = 0; i < std::min(winners.size(), kMostHighlights); ++i) {
    banner.details += markup(
        "<p>{}: <b>{}</b> with {}{}</p>\n", winners[i].title, winners[i].figure, winners[i].label,
        winners[i].ties > 0 ? fmt::format("; {} more tied", winners[i].ties) : "");
  }
  banner.details += constant_chips(table.parameters);
  return banner;
}

/// For each metric that got worse, the case in which it moved most; a parted curve before all.
Markup worst_changes(const Comparison& comparison, const Parameters& parameters) {
  const auto size_of = [](const MetricChange& change) {
    return change.first_difference ? HUGE_VAL : std::abs(change.change.value_or(0));
  };
  Markup out;
  for (const std::string& metric : compared_metrics(comparison)) {
    const CaseComparison* worst = nullptr;
    std::size_t count = 0;
    for (const CaseComparison& judged : comparison.cases) {
      const auto found = judged.metrics.find(metric);
      if (found == judged.metrics.end() || found->second.verdict != Verdict::worse) continue;
      ++count;
      if (worst == nullptr || size_of(found->second) > size_of(worst->metrics.at(metric)))
        worst = &judged;
    }
    if (worst == nullptr) continue;
    const MetricChange& change = worst->metrics.at(metric);
    out +=
        markup("<p><b>{} {}</b>{}{}</p>\n", metric,
               change.first_difference ? "differs from " + step_text(*change.first_difference)
                                       : change_text(change),
               comparison.cases.size() > 1 ? " with " + parameters.label(*worst) : "",
               count > 1 ? "; worse in " + formats::counted(count - 1, "other case") + " too" : "");
  }
  return out;
}

Banner comparison_banner(const Comparison& comparison) {
  constexpr std::array kTones{Tone::good, Tone::bad, Tone::doubtful, Tone::bad};
  constexpr std::array kHeadlines{"Pass", "Regression", "Unsure", "Incomplete"};
  const auto outcome = static_cast<std::size_t>(comparison.verdict);
  const Parameters parameters(comparison.cases);
  return {kTones.at(outcome), kHeadlines.at(outcome), verdict_counts(comparison),
          worst_changes(comparison, parameters) +
              causes_of_failure(new_failures(comparison, parameters)) +
              remark(what_was_judged(comparison)) + constant_chips(parameters)};
}

DataTable::Cell case_cell(const TableColumn& column, const Ranking& ranking, std::size_t index) {
  const auto& [text, number] = column.cells[index];
  const Ranking::Row& row = ranking.rows[index];
  if (column.role == TableColumn::Role::status) {
    const bool is_plain = row.result->status == Status::ok && row.mark == Ranking::Mark::none;
    return {badge(is_plain ? Tone::neutral : tone_of(row.result->status), text)};
  }
  return {Markup::text(text), number};
}

/// The ranking metric has a bar beside it, as a share of the largest.
Markup cases_section(const CaseTable& table, const RunPanels& panels) {
  DataTable data;
  double largest = 0;
  for (const TableColumn& column : table.columns) {
    const bool is_spread = column.role == TableColumn::Role::spread;
    data.add_column(is_spread ? "±" : column.title, column.subtitle, column.is_numeric());
    if (column.role != TableColumn::Role::ranking_metric) continue;
    for (std::size_t i = 0; i < column.cells.size(); ++i) {
      if (table.ranking.rows[i].rank > 0)
        largest = std::max(largest, column.cells[i].number.value_or(0));
    }
  }
  if (!panels.anchors.empty()) data.add_column("", "", false);

  for (std::size_t i = 0; i < table.ranking.rows.size(); ++i) {
    const Ranking::Row& row = table.ranking.rows[i];
    std::vector<DataTable::Cell> cells;
    for (const TableColumn& column : table.columns) {
      DataTable::Cell& cell = cells.emplace_back(case_cell(column, table.ranking, i));
      if (column.role == TableColumn::Role::ranking_metric && row.rank > 0 && cell.key > 0 &&
          !table.ranking.winners.empty()) {
        cell.content += markup(R"(<i class="bar" style="--share:{:.0f}%"></i>)",
                               100 * cell.key.value_or(0) / largest);
      }
    }
    if (const auto anchor = panels.anchors.find(row.result); anchor != panels.anchors.end()) {
      cells.push_back({markup(R"(<a href="#{}">curves</a>)", anchor->second)});
    } else if (!panels.anchors.empty()) {
      cells.emplace_back();
    }
    data.add_row(cells);
  }
  return data.html() + remark(table.legend());
}

std::string page_of(const Results& results, Reference reference, loader::Catalog& catalog) {
  const Comparison* comparison = reference.comparison;
  const CaseTable table(results);
  const RunPanels panels = run_panels(results, table, reference, catalog);
  Page page(
      results.plugin, header_facts(results.provenance),
      comparison != nullptr ? comparison_banner(*comparison) : results_banner(results, table));
  if (comparison != nullptr) {
    page.add_section("Old against new", side_remark("Base", reference.base) +
                                            side_remark("New", &results) +
                                            changes_section(*comparison));
    page.add_section("What else changed", differences_section(*comparison));
    page.add_section("Curves", panels.body);
  }
  page.add_section(comparison != nullptr ? "New results" : "Cases", cases_section(table, panels));
  page.add_section("Charts", sweep_charts(results, table));
  page.add_section("Failures", failures_section(troubles(results, table.parameters), comparison));
  page.add_section("Not run", bullet_list(skip_reasons(results, table.parameters)));
  page.add_section(
      "Warnings", bullet_list(at_most(kMostListed, comparison != nullptr
                                                       ? comparison->warnings
                                                       : run_warnings(results, table.parameters))));
  if (comparison == nullptr) page.add_section("Curves", panels.body);
  page.add_section("Provenance", provenance_section(results.provenance));
  page.add_section("Next", command_line("To do the rest", resume_command(results)) +
                               (comparison != nullptr ? next_command(comparison->next) : Markup()));
  return page.text();
}

/// A stored comparison lacks its sides, but its directory keeps a copy of the base.
std::optional<Results> stored_base(const Results& results) {
  try {
    if (has_own_directory(results))
      return store::ResultDirectory::open(results.directory).baseline();
  } catch (const Error&) {
    return std::nullopt;  // The report is worth having without the base's curves.
  }
  return std::nullopt;
}

}  // namespace

std::string html(const Results& results, loader::Catalog& catalog) {
  if (!results.comparison) return page_of(results, {}, catalog);
  const Comparison& comparison = *results.comparison;
  if (comparison.base) return page_of(results, {&comparison, comparison.base.get()}, catalog);
  const std::optional<Results> base = stored_base(results);
  return page_of(results, {&comparison, base ? &*base : nullptr}, catalog);
}

std::string html_comparison(const Comparison& comparison, loader::Catalog& catalog) {
  const Results nothing{.plugin = comparison.plugin};
  return page_of(comparison.candidate ? *comparison.candidate : nothing,
                 {&comparison, comparison.base.get()}, catalog);
}

}  // namespace runbench::reports
