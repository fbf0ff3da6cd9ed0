// The document on a history.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "formats/unicode.hpp"
#include "formats/units.hpp"
#include "measure/summary.hpp"
#include "report/content/documents.hpp"
#include "report/content/wording.hpp"

namespace runbench::reports {
namespace {

/// A trend with fewer entries is not called steady, because it could not have shown a change.
constexpr std::size_t kFewestSteadyEntries = 6;

/// Returns how far the latest value is from its level, if that is unusual. A step needs three
/// entries to become a change point, and must not be called steady until then.
std::optional<double> latest_deviation(const Trend& trend) {
  constexpr double kStandardDeviations = 3;
  const double deviation = trend.values.back() / trend.levels.back() - 1;
  const double usual =
      std::max(Gate().margin, kStandardDeviations * trend.noise.value_or(INFINITY));
  if (!std::isfinite(deviation) || std::abs(deviation) <= usual) return std::nullopt;
  return deviation;
}

/// Each bar is the mean of some entries. The scale spans at least 10%, so that noise looks small.
std::string sparkline(const std::vector<double>& values) {
  constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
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
    line += kBars.at(std::lround(height * (kBars.size() - 1)));
  }
  return line;
}

std::string step_size(const ChangePoint& point) {
  return point.change ? signed_percent(*point.change) : "from 0";
}

Cell number_cell(double value) { return {formats::format_figure(value), value}; }

std::vector<std::string> difference_lines(const ChangePoint& point, const std::string& prefix) {
  constexpr std::size_t kMostLines = 8;
  const auto shown = [](const Value& side) { return formats::shortened(side_text(side), 60); };
  std::vector<std::string> lines;
  for (const auto& [name, base, candidate] : point.differences) {
    if (lines.size() < kMostLines)
      lines.push_back(fmt::format("{}{}: {} -> {}", prefix, name, shown(base), shown(candidate)));
  }
  if (point.differences.size() > kMostLines)
    lines.push_back(
        fmt::format("--format json lists {} more.", point.differences.size() - kMostLines));
  return lines;
}

struct CaseTrend {
  const CaseHistory* owner;
  const Trend* trend;
  std::string label;

  /// The charts with the lowest numbers come first.
  int urgency() const {
    if (std::ranges::count(trend->change_points, Verdict::worse, &ChangePoint::verdict) > 0)
      return 0;
    return !trend->change_points.empty() || trend->drift || latest_deviation(*trend) ? 1 : 2;
  }
};

class HistoryBuilder {
  using Kind = Column::Kind;
  using Change = std::pair<const CaseTrend*, const ChangePoint*>;

 public:
  explicit HistoryBuilder(const History& history) : history_(history), parameters_(history.cases) {
    for (const CaseHistory& one : history.cases) {
      for (const Trend& trend : one.trends)
        trends_.push_back({&one, &trend, parameters_.label(one)});
    }
  }

  Document build() const {
    const std::size_t count = history_.entries.size();
    Document document = headline();
    document.summary =
        fmt::format("{} over {} {}, {} to {}", formats::counted(history_.cases.size(), "case"),
                    count, count == 1 ? "entry" : "entries", day(0), day(count - 1));
    if (!parameters_.varying.empty())
      document.introduction.emplace_back(Tags{parameters_.constants});
    document.sections = {change_points(), charts(), tables(), failures()};
    append(document.sections,
           {warnings_section(List{history_.warnings}), next_section(history_.next)});
    return document;
  }

 private:
  std::string day(std::size_t entry) const { return history_.entries.at(entry).time.substr(0, 10); }
  std::string commit(std::size_t entry) const {
    return history_.entries.at(entry).commit.substr(0, 12);
  }

  Document headline() const {
    std::map<std::string, std::size_t> counts;
    std::size_t changes = 0;
    std::size_t longest = 0;
    for (const auto& [owner, trend, label] : trends_) {
      for (const ChangePoint& point : trend->change_points) ++counts[words_for(point.verdict)];
      if (trend->drift) ++counts["drifting"];
      if (latest_deviation(*trend)) ++counts["with an unusual latest entry"];
      changes += trend->change_points.size();
      longest = std::max(longest, trend->values.size());
    }
    const bool is_short = changes == 0 && longest < kFewestSteadyEntries;
    const bool is_calm = !is_short && counts.size() == counts.count("better");
    const std::string no_change = is_short ? "Too few entries" : "No change point";
    return {.subject = history_.plugin,
            .headline = changes > 0 ? formats::counted(changes, "change point") : no_change,
            .tone = counts.contains("worse") ? Tone::bad : (is_calm ? Tone::good : Tone::uncertain),
            .origin = {"history"},
            .introduction = {{Paragraph{.lead = counts_text(counts)}, Shown::in_html}}};
  }

  std::string when_it_happened(const ChangePoint& point) const {
    const std::string when =
        fmt::format("It happened between {} and {}", history_.entries.at(point.from).time,
                    history_.entries.at(point.to).time);
    const std::string from = commit(point.from);
    const std::string to = commit(point.to);
    if (from.empty() || to.empty()) return when + ". The commits are not known.";
    if (from == to) return fmt::format("{}, both at commit {}.", when, to);
    return fmt::format("{}, in commits {}..{}.", when, from, to);
  }

  /// Changes at one entry probably share a cause, so the narrowest range of commits stands for all.
  Section changes_at_one_entry(const std::vector<Change>& changes) const {
    Table table{{{"verdict", Kind::status},
                 {"case"},
                 {"metric"},
                 {"base", Kind::number},
                 {.title = "new", .kind = Kind::number, .prefix = "-> "},
                 {.title = "unit", .shown = Shown::in_html},
                 {"change", Kind::number},
                 {.title = "commits", .kind = Kind::code, .shown = Shown::in_html},
                 {.title = "what else changed", .shown = Shown::in_html}},
                {},
                Table::Layout::aligned};
    for (const auto& [named, point] : changes) {
      const Tone tone = tone_of(point->verdict);
      table.rows.push_back({{{.text = words_for(point->verdict), .tone = tone},
                             {named->label},
                             {named->trend->metric},
                             number_cell(point->base),
                             number_cell(point->candidate),
                             {named->trend->unit},
                             {step_size(*point), point->change, tone},
                             {join_nonempty({commit(point->from), commit(point->to)}, "..")},
                             {.notes = difference_lines(*point, "")}}});
    }
    const auto range = [](const Change& change) { return change.second->to - change.second->from; };
    const ChangePoint& narrowest = *std::ranges::min(changes, {}, range).second;
    return {"Change on " + day(narrowest.after),
            {std::move(table),
             Paragraph{when_it_happened(narrowest)},
             {List{difference_lines(narrowest, "also changed: ")}, Shown::in_summary}}};
  }

  Section change_points() const {
    std::map<std::size_t, std::vector<Change>> by_entry;
    for (const CaseTrend& named : trends_) {
      for (const ChangePoint& point : named.trend->change_points)
        by_entry[point.after].emplace_back(&named, &point);
    }
    Section section{.title = "Change points", .is_self_evident = true};
    for (const auto& [entry, changes] : by_entry)
      section.blocks.emplace_back(changes_at_one_entry(changes));
    if (by_entry.empty())
      section.blocks.emplace_back(Paragraph{"No change point was found."}, Shown::in_summary);
    return section;
  }

  Cell remarks(const Trend& trend) const {
    std::vector<std::string> parts;
    if (const std::size_t count = trend.change_points.size(); count > 0) {
      const ChangePoint& last = trend.change_points.back();
      parts.push_back(fmt::format("{} on {}", step_size(last), day(last.after)));
      if (count > 1) parts.push_back(formats::counted(count - 1, "earlier change"));
    }
    if (trend.drift) parts.push_back("drifts " + signed_percent(*trend.drift));
    const std::optional<double> deviation = latest_deviation(trend);
    if (deviation) parts.push_back("latest is " + signed_percent(*deviation));
    if (parts.empty())
      parts.emplace_back(trend.values.size() < kFewestSteadyEntries ? "too few entries" : "steady");
    if (trend.entries.back() + 1 < history_.entries.size())
      parts.push_back("ends " + day(trend.entries.back()));
    return {formats::join(parts, ", "), trend.drift, deviation ? Tone::uncertain : Tone::neutral};
  }

  /// Returns a table for each metric.
  Section tables() const {
    Names titles;
    std::map<std::string, std::vector<Table::Row>> rows;
    for (const auto& [owner, trend, label] : trends_) {
      const std::string title =
          trend->metric + (trend->unit.empty() ? "" : " (" + trend->unit + ")");
      add_once(titles, title);
      rows[title].push_back(
          {{{label},
            {sparkline(trend->values)},
            number_cell(trend->levels.back()),
            number_cell(trend->values.back()),
            {trend->noise ? fmt::format("{:.1f}%", *trend->noise * 100) : "-", trend->noise},
            remarks(*trend)}});
    }
    const std::vector<Column> columns{{"case"},
                                      {"trend"},
                                      {"level", Kind::number},
                                      {"latest", Kind::number},
                                      {"noise", Kind::number},
                                      {"remarks"}};
    Section section{.title = "Cases", .is_self_evident = true};
    for (const std::string& title : titles)
      section.blocks.emplace_back(Section{title, {Table{columns, std::move(rows[title])}}});
    return section;
  }

  Section failures() const {
    List list;
    for (const CaseHistory& one : history_.cases) {
      if (one.failures.empty()) continue;
      list.items.push_back(fmt::format("{} failed {}, last on {}.", parameters_.label(one),
                                       formats::counted(one.failures.size(), "time"),
                                       day(one.failures.back())));
    }
    return {"Failures", {std::move(list)}};
  }

  Axis date_axis() const {
    constexpr std::size_t kTicks = 4;
    Axis axis;
    for (std::size_t i = 0; i < kTicks; ++i) {
      const std::size_t entry = i * (history_.entries.size() - 1) / (kTicks - 1);
      axis.ticks.push_back({static_cast<double>(entry), day(entry)});
    }
    return axis;
  }

  Chart trend_chart(const CaseTrend& named) const {
    constexpr std::size_t kBuckets = 100;
    constexpr double kLeastRange = 0.05;  // On each side of the level, so that noise looks small.
    const Trend& trend = *named.trend;
    Trace level{"", Colour::grey, Trace::Style::line};
    for (const std::size_t i : measure::thinned(trend.levels, kBuckets))
      level.points.push_back({static_cast<double>(trend.entries[i]), trend.levels[i]});
    Trace values;
    for (const std::size_t i : measure::thinned(trend.values, kBuckets)) {
      const std::size_t entry = trend.entries[i];
      values.points.push_back({static_cast<double>(entry), trend.values[i],
                               join_nonempty({history_.entries.at(entry).time, commit(entry),
                                              with_unit(trend.values[i], trend.unit)},
                                             "\n")});
    }
    Chart chart{trend.metric,
                named.label,
                date_axis(),
                {trend.unit},
                {std::move(level), std::move(values)}};
    for (const double side : {-kLeastRange, kLeastRange})
      chart.y.at_least.include(trend.levels.front() * (1 + side));
    for (const ChangePoint& point : trend.change_points) {
      chart.rules.push_back({static_cast<double>(point.before + point.after) / 2,
                             step_size(point) + ' ' + words_for(point.verdict),
                             point.verdict == Verdict::worse ? Colour::red : Colour::blue});
    }
    for (const std::size_t entry : named.owner->failures)
      chart.x_bands.push_back({static_cast<double>(entry) - 0.5, static_cast<double>(entry) + 0.5});
    return chart;
  }

  Section charts() const {
    constexpr std::size_t kMostBytes = std::size_t{6} << 20U;
    if (trends_.empty()) return {};
    std::vector<CaseTrend> trends = trends_;
    std::ranges::stable_sort(trends, {}, &CaseTrend::urgency);
    Charts drawn;
    for (std::size_t bytes = 0; drawn.items.size() < trends.size() && bytes < kMostBytes;)
      bytes +=
          drawn.items.emplace_back(trend_chart(trends[drawn.items.size()])).approximate_bytes();
    const std::size_t left_out = trends.size() - drawn.items.size();
    Section section{"Trends",
                    {html_note("Each marker is an entry, and the line is the fitted level. Entries "
                               "in which the case failed are shaded.")}};
    section.blocks.emplace_back(std::move(drawn));
    if (left_out > 0)
      section.blocks.push_back(left_out_note(left_out, "chart", "--only chooses cases."));
    return section;
  }

  const History& history_;
  Parameters parameters_;
  std::vector<CaseTrend> trends_;
};

}  // namespace

Document document_of(const History& history) {
  if (history.entries.empty() || history.cases.empty())
    return {.subject = history.plugin, .headline = "The history is empty.", .is_verdict = true};
  return HistoryBuilder(history).build();
}

}  // namespace runbench::reports
