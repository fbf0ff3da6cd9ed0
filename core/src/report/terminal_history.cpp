#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "formats/text.hpp"
#include "formats/text_table.hpp"
#include "formats/unicode.hpp"
#include "formats/units.hpp"
#include "report/reporters.hpp"
#include "report/terminal_text.hpp"
#include "report/trends.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "suite/matrix.hpp"

namespace runbench::reports {
namespace {

/// Each mark is the mean of some entries. The scale spans at least 10%, so that noise looks small.
std::string sparkline(const std::vector<double>& values) {
  constexpr std::array kMarks{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const std::ptrdiff_t count = std::min<std::ptrdiff_t>(std::ssize(values), 20);
  std::vector<double> means;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    const auto begin = values.begin() + i * std::ssize(values) / count;
    const auto end = values.begin() + (i + 1) * std::ssize(values) / count;
    means.push_back(std::reduce(begin, end) / static_cast<double>(end - begin));
  }
  const auto [low, high] = std::ranges::minmax(means);
  const double middle = std::midpoint(low, high);
  const double span = std::max(high - low, 0.1 * std::abs(middle));
  std::string line;
  for (const double mean : means) {
    const double height = std::isnormal(span) ? 0.5 + (mean - middle) / span : 0.5;
    line += kMarks.at(std::lround(height * (kMarks.size() - 1)));
  }
  return line;
}

std::string signed_share(const std::optional<double>& change) {
  if (!change) return "from 0";
  return std::abs(*change) < 0.001 ? fmt::format("{:+.2g}%", *change * 100)
                                   : fmt::format("{:+.1f}%", *change * 100);
}

/// Rows of cells, of which the columns at `right` are figures.
std::string history_table(const std::vector<std::vector<std::string>>& rows,
                          std::initializer_list<std::size_t> right) {
  formats::TextTable table;
  for (std::size_t column = 0; column < rows.front().size(); ++column) {
    std::vector<std::string> cells;
    for (const auto& row : rows) cells.push_back(row[column]);
    table.add_column(std::ranges::count(right, column) > 0 ? formats::TextTable::Align::right
                                                           : formats::TextTable::Align::left,
                     std::move(cells));
  }
  return table.text("  ");
}

class HistoryText {
 public:
  explicit HistoryText(const History& history) : history_(history) {
    for (const Value::Member& member : history.cases.front().params.map()) {
      const auto shares_it = [&](const CaseHistory& past) {
        return past.params[member.first] == member.second;
      };
      if (history.cases.size() > 1 && std::ranges::all_of(history.cases, shares_it))
        constants_.set(member.first, member.second);
    }
  }

  std::string text() const {
    std::string out = heading() + trends() + changes() + failures();
    if (!history_.warnings.empty()) out += "\nWarnings\n";
    for (const std::string& warning : history_.warnings) out += paragraph(warning);
    return out + next_step(history_.next);
  }

 private:
  struct Change {
    const CaseHistory* past;
    const Trend* trend;
    const ChangePoint* point;
  };

  std::string label(const CaseHistory& past) const {
    if (constants_.is_null()) return past.id;
    Value varying = past.params;
    for (const auto& [name, value] : constants_.map()) varying.erase(name);
    return suite::case_id(varying);
  }

  std::string day(std::size_t entry) const { return history_.entries[entry].time.substr(0, 10); }

  std::string heading() const {
    const std::size_t count = history_.entries.size();
    return paragraph(fmt::format("{}: {} over {} {}, {} to {}", history_.plugin,
                                 formats::counted(history_.cases.size(), "case"), count,
                                 count == 1 ? "entry" : "entries", day(0), day(count - 1)),
                     0) +
           (constants_.is_null() ? "" : paragraph("all with " + suite::case_id(constants_), 0));
  }

  std::string course(const Trend& trend) const {
    std::vector<std::string> parts;
    if (const std::size_t count = trend.change_points.size(); count > 0) {
      const ChangePoint& last = trend.change_points.back();
      parts.push_back(fmt::format("{} on {}", signed_share(last.change), day(last.after)));
      if (count > 1) parts.push_back(fmt::format("{} earlier", count - 1));
    }
    if (trend.drift) parts.push_back("drifts " + signed_share(trend.drift));
    if (const auto off = latest_departure(trend)) parts.push_back("latest is " + signed_share(off));
    if (parts.empty())
      parts.emplace_back(trend.values.size() < kFewestSteadyEntries ? "too few entries" : "steady");
    if (trend.entries.back() + 1 < history_.entries.size())
      parts.push_back("ends " + day(trend.entries.back()));
    return formats::join(parts, ", ");
  }

  /// A table for each metric.
  std::string trends() const {
    std::vector<std::string> titles;
    std::map<std::string, std::vector<std::vector<std::string>>> tables;
    for (const CaseHistory& past : history_.cases) {
      for (const Trend& trend : past.trends) {
        const std::string title =
            trend.metric + (trend.unit.empty() ? "" : " (" + trend.unit + ")");
        auto& rows = tables[title];
        if (rows.empty()) {
          titles.push_back(title);
          rows.push_back({"case", "trend", "level", "latest", "noise", ""});
        }
        rows.push_back(
            {label(past), sparkline(trend.values), formats::format_figure(trend.levels.back()),
             formats::format_figure(trend.values.back()),
             trend.noise ? fmt::format("{:.1f}%", *trend.noise * 100) : "-", course(trend)});
      }
    }
    std::string out;
    for (const std::string& title : titles)
      out += '\n' + paragraph(title, 0) + history_table(tables[title], {2, 3, 4});
    return out;
  }

  std::string commit_range(const ChangePoint& point) const {
    const HistoryEntry& from = history_.entries[point.from];
    const HistoryEntry& to = history_.entries[point.to];
    const std::string when = fmt::format("between {} and {}", from.time, to.time);
    if (from.commit.empty() || to.commit.empty()) return when + "; the commits are not known";
    if (from.commit == to.commit) return fmt::format("{}, both at commit {:.12}", when, to.commit);
    return fmt::format("{}, in commits {:.12}..{:.12}", when, from.commit, to.commit);
  }

  /// Changes at one entry most likely share a cause, so the one that is placed best speaks for all.
  std::string changes_at(const std::vector<Change>& group) const {
    constexpr std::size_t kMostDifferences = 8;
    std::vector<std::vector<std::string>> rows;
    for (const auto& [past, trend, point] : group) {
      rows.push_back({detail::name_of(point->verdict), label(*past), trend->metric,
                      formats::format_figure(point->base), "->",
                      formats::format_figure(point->candidate), signed_share(point->change)});
    }
    const ChangePoint& sharpest = *std::ranges::min(group, {}, [](const Change& change) {
                                     return change.point->to - change.point->from;
                                   }).point;
    std::string out = fmt::format("\nChange on {}\n", day(sharpest.after)) +
                      history_table(rows, {3, 5, 6}) + paragraph(commit_range(sharpest));
    const auto shown = [](const Value& side) {
      return side.is_null() ? "none" : formats::shortened(side.text(), 60);
    };
    const std::vector<Difference>& others = sharpest.differences;
    for (std::size_t i = 0; i < std::min(others.size(), kMostDifferences); ++i)
      out += paragraph(fmt::format("also changed: {}: {} -> {}", others[i].name,
                                   shown(others[i].base), shown(others[i].candidate)));
    if (others.size() > kMostDifferences)
      out += paragraph(
          fmt::format("and {} more, which --format json lists", others.size() - kMostDifferences));
    return out;
  }

  std::string changes() const {
    std::map<std::size_t, std::vector<Change>> groups;
    for (const CaseHistory& past : history_.cases) {
      for (const Trend& trend : past.trends) {
        for (const ChangePoint& point : trend.change_points)
          groups[point.after].push_back({&past, &trend, &point});
      }
    }
    std::string out = groups.empty() ? "\nNo change point was found.\n" : "";
    for (const auto& [entry, group] : groups) out += changes_at(group);
    return out;
  }

  std::string failures() const {
    std::string out;
    for (const CaseHistory& past : history_.cases) {
      if (past.failures.empty()) continue;
      out += paragraph(fmt::format("{}: {}, last on {}", label(past),
                                   formats::counted(past.failures.size(), "time"),
                                   day(past.failures.back())));
    }
    return out.empty() ? out : "\nFailed\n" + out;
  }

  const History& history_;
  Value constants_;  ///< The parameters that all cases share.
};

}  // namespace

std::string terminal_history(const History& history) {
  if (history.entries.empty() || history.cases.empty()) return "The history is empty.\n";
  return HistoryText(history).text();
}

}  // namespace runbench::reports
