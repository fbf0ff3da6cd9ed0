// Renders a document as plain text.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <set>

#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "report/formats.hpp"

namespace runbench::reports {
namespace {

constexpr std::size_t kTerminalWidth = 100;

using Lines = std::vector<std::string>;
using Align = formats::TextTable::Align;

constexpr std::size_t kColumnGap = 2;
constexpr std::size_t kHeaderLines = 4;
constexpr std::size_t kWidestTitle = 24;
/// Figures may keep this much of the width, however wide the identifying columns are.
constexpr std::size_t kRoomForFigures = 66;

std::size_t widest(const Lines& texts) {
  std::size_t width = 0;
  for (const std::string& text : texts)
    width = std::max(width, formats::display_width(formats::printable(text)));
  return width;
}

Align alignment_of(const Column& column) {
  return column.kind == Column::Kind::number ? Align::right : Align::left;
}

std::string shown_text(const Column& column, const Cell& cell) {
  return formats::shortened(formats::printable(cell.text), column.most_width);
}

std::string notes_of(const Table::Row& row, std::size_t indent) {
  std::string out;
  for (const Cell& cell : row.cells) {
    for (const std::string& note : cell.notes) out += terminal_paragraph(note, indent + 2);
  }
  return out;
}

struct GridColumn {
  GridColumn(const Table& table, std::size_t index)
      : source(&table.columns[index]), header{"", source->title, source->subtitle, ""} {
    for (const Table::Row& row : table.rows) cells.push_back(shown_text(*source, row.cells[index]));
    cell_width = widest(cells);
  }

  std::size_t width() const { return std::max(cell_width, widest(header)) + kColumnGap; }

  /// Breaks the title after an underscore and the subtitle at a space, where that saves width.
  void wrap_header() {
    if (const auto space = header[2].find(' ');
        space != std::string::npos && widest({header[2]}) > cell_width) {
      header[3] = header[2].substr(space + 1);
      header[2].resize(space);
    }
    const std::string& title = source->title;
    Lines best = header;
    std::size_t narrowest = width();
    for (auto at = title.find('_'); at != std::string::npos; at = title.find('_', at + 1)) {
      header[0] = title.substr(0, at + 1);
      header[1] = title.substr(at + 1);
      if (width() < narrowest) best = header;
      narrowest = std::min(narrowest, width());
    }
    header = std::move(best);
    for (std::string& line : header)
      line = formats::shortened(formats::printable(line), std::max(kWidestTitle, cell_width));
  }

  const Column* source;
  Lines header;
  Lines cells;
  std::size_t cell_width = 0;
};

/// A table with a header. To make it fit, the grid wraps the header, states a shared directory
/// once, leaves out columns, and finally moves identifying columns into headings above the rows.
class Grid {
 public:
  Grid(const Table& table, std::size_t indent)
      : table_(table), indent_(indent), headings_(table.rows.size()) {
    for (std::size_t i = 0; i < table.columns.size(); ++i) columns_.emplace_back(table, i);
    if (fits()) return;
    for (GridColumn& column : columns_) {
      state_directory_once(column);
      column.wrap_header();
    }
    while (!fits() && leave_out_a_column()) {
    }
    while (!fits() && width_of_identifiers() > 0) move_widest_identifier();
  }

  std::string text() const {
    Table visible;
    for (const GridColumn& column : columns_) visible.columns.push_back(*column.source);
    std::string legend = visible.legend();
    if (!left_out_.empty())
      legend += fmt::format(" The table has no room for {}. {}", formats::join(left_out_, ", "),
                            table_.overflow_hint);
    const std::string notes =
        directories_ + (legend.empty() ? "" : terminal_paragraph(legend, indent_));
    return rows() + (notes.empty() ? "" : '\n' + notes);
  }

 private:
  static std::size_t width_if_identifier(const GridColumn& column) {
    return column.source->identifies_row ? column.width() : 0;
  }

  std::size_t sum_of(auto width_of) const {
    std::size_t sum = 0;
    for (const GridColumn& column : columns_) sum += std::invoke(width_of, column);
    return sum;
  }
  std::size_t width() const { return sum_of(&GridColumn::width); }
  std::size_t width_of_identifiers() const { return sum_of(width_if_identifier); }
  bool fits() const { return indent_ + width() <= kTerminalWidth + kColumnGap; }

  void state_directory_once(GridColumn& column) {
    constexpr std::size_t kShortestDirectory = 12;
    const std::string directory = common_directory(column.cells);
    if (!column.source->identifies_row || directory.size() < kShortestDirectory) return;
    for (std::string& cell : column.cells) cell.erase(0, directory.size());
    column.cell_width = widest(column.cells);
    directories_ += terminal_paragraph(
        fmt::format("Each {} starts with {}", column.source->title, directory), indent_);
  }

  /// Leaves out the last of the least important columns. Returns false if none may go.
  bool leave_out_a_column() {
    const auto least = std::min_element(columns_.rbegin(), columns_.rend(),
                                        [](const GridColumn& a, const GridColumn& b) {
                                          return a.source->importance < b.source->importance;
                                        });
    if (least == columns_.rend() || least->source->importance == Column::kEssential) return false;
    if (!least->source->identifies_row && width() - width_of_identifiers() <= kRoomForFigures)
      return false;
    left_out_.push_back(least->source->title);
    columns_.erase(std::next(least).base());
    return true;
  }

  void move_widest_identifier() {
    const auto column = std::ranges::max_element(columns_, {}, width_if_identifier);
    for (std::size_t row = 0; row < headings_.size(); ++row) {
      const std::string& value =
          table_.rows[row].cells[column->source - table_.columns.data()].text;
      if (!value.empty())
        headings_[row] +=
            (headings_[row].empty() ? "" : ", ") + column->source->title + '=' + value;
    }
    columns_.erase(column);
    has_headings_ = true;
  }

  /// Rows with the same heading stand together, where the first of them stood.
  std::string rows() const {
    formats::TextTable aligned;
    for (const GridColumn& column : columns_) {
      Lines cells = column.header;
      append(cells, column.cells);
      aligned.add_column(alignment_of(*column.source), std::move(cells));
    }
    Lines lines = aligned.lines();
    lines.resize(kHeaderLines + headings_.size());
    for (std::string& line : lines) {
      if (!line.empty()) line = std::string(indent_, ' ') + line + '\n';
    }

    Lines order;
    std::map<std::string, std::string> groups;
    for (std::size_t row = 0; row < headings_.size(); ++row) {
      if (!groups.contains(headings_[row])) order.push_back(headings_[row]);
      groups[headings_[row]] += lines[kHeaderLines + row] + notes_of(table_.rows[row], indent_);
    }
    std::string out = formats::join({lines.begin(), lines.begin() + kHeaderLines}, "");
    for (const std::string& heading : order)
      out += (has_headings_ ? '\n' + terminal_paragraph(heading, indent_) : "") + groups[heading];
    return out;
  }

  const Table& table_;
  std::size_t indent_;
  std::vector<GridColumn> columns_;
  Lines headings_;  ///< One for each row.
  bool has_headings_ = false;
  Lines left_out_;
  std::string directories_;
};

/// Lays out the rows from `first` up to `last` of a table that has no header.
std::string headerless_rows(const Table& table, std::size_t first, std::size_t last,
                            std::size_t indent) {
  formats::TextTable aligned;
  std::vector<Lines> words(last - first);
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const Column& column = table.columns[i];
    if (column.kind == Column::Kind::heading) continue;
    Lines cells;
    for (std::size_t row = first; row < last; ++row) {
      const std::string text = shown_text(column, table.rows[row].cells[i]);
      cells.push_back(text.empty() ? "" : column.prefix + text + column.suffix);
      words[row - first].push_back(cells.back());
    }
    aligned.add_column(alignment_of(column), std::move(cells));
  }
  const Lines lines = aligned.lines();
  const auto fits = [&](const Lines& texts) {
    return table.layout == Table::Layout::aligned && indent + widest(texts) <= kTerminalWidth;
  };
  const bool is_aligned = fits(lines);
  std::string out;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const std::string line = is_aligned ? lines[i] : join_nonempty(words[i], "  ");
    out += fits({line}) ? std::string(indent, ' ') + line + '\n' : terminal_paragraph(line, indent);
    out += notes_of(table.rows[first + i], indent);
  }
  return out;
}

bool has_headings(const Table& table) { return table.columns[0].kind == Column::Kind::heading; }

std::string headerless_table(const Table& table, std::size_t indent) {
  if (!has_headings(table)) return headerless_rows(table, 0, table.rows.size(), indent);
  const auto heading = [&](std::size_t row) { return table.rows[row].cells[0].text; };
  std::string out;
  for (std::size_t first = 0, last = 0; first < table.rows.size(); first = last) {
    while (last < table.rows.size() && heading(last) == heading(first)) ++last;
    out += terminal_paragraph(heading(first), indent) +
           headerless_rows(table, first, last, indent + 2);
  }
  return out;
}

bool needs_space_around(const Block& block) {
  return std::holds_alternative<Table>(block.content) ||
         std::holds_alternative<StackedBars>(block.content) ||
         std::holds_alternative<Section>(block.content);
}

struct TerminalRenderer {
  std::size_t indent = 0;

  /// At the margin, blank lines set tables and sections apart. Elsewhere the indentation does.
  std::string all(Blocks& blocks) const {
    std::string out;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      if (indent == 0 && i > 0 &&
          (needs_space_around(blocks[i - 1]) || needs_space_around(blocks[i])))
        out += '\n';
      out += std::visit(*this, blocks[i].content);
    }
    return out;
  }

  std::string operator()(const Paragraph& block) const {
    return terminal_paragraph(join_nonempty({block.lead, block.text}, ": "), indent);
  }

  std::string operator()(const List& block) const {
    const std::size_t shown = std::min(block.items.size(), block.most_in_terminal);
    std::string out;
    for (std::size_t i = 0; i < shown; ++i) out += terminal_paragraph(block.items[i], indent);
    return out + and_more(block.items.size() - shown);
  }

  std::string operator()(const Tags& block) const {
    return terminal_paragraph(formats::join(block.items, ", "), indent);
  }

  std::string operator()(const Fields& block) const {
    std::string out;
    for (const auto& [name, value] : block.items) out += unwrapped(name + ": " + value, indent);
    return out;
  }

  std::string operator()(const Code& block) const {
    std::string out = block.caption.empty() ? "" : terminal_paragraph(block.caption + ':', indent);
    const std::size_t margin = block.caption.empty() && indent > 0 ? indent : indent + 2;
    for (const std::string& line : block.items) out += unwrapped(line, margin);
    return out;
  }

  /// Each part has a character of its own, since the output has no colours.
  std::string operator()(const StackedBars& block) const {
    constexpr std::array kFills{"░", "█", "▓", "▒", "·"};
    constexpr double kLongestBar = 64;
    const auto fill = [&](std::size_t part) { return kFills.at(part % kFills.size()); };
    Lines labels;
    Lines bars;
    for (const StackedBars::Bar& bar : block.items) {
      std::string drawn;
      double end = 0;
      for (std::size_t part = 0, width = 0; part < bar.values.size(); ++part) {
        end += bar.values[part] / block.longest() * kLongestBar;
        for (; static_cast<double>(width) + 0.5 < end; ++width) drawn += fill(part);
      }
      labels.push_back(bar.label);
      bars.push_back(drawn + ' ' + bar.total);
    }
    Lines legend;
    for (const StackedBars::Part& part : block.parts)
      legend.push_back(fmt::format("{} {}", fill(legend.size()), part.name));
    labels.emplace_back();
    bars.push_back(formats::join(legend, "  "));
    formats::TextTable aligned;
    aligned.add_column(Align::left, std::move(labels));
    aligned.add_column(Align::left, std::move(bars));
    return aligned.text(std::string(indent, ' '));
  }

  /// Minor rows are only counted. In a table with headings, their headings are counted instead.
  std::string operator()(Table& table) const {
    std::set<std::string> headings;
    const std::size_t minor_rows = std::erase_if(table.rows, [&](const Table::Row& row) {
      if (row.is_minor) headings.insert(row.cells[0].text);
      return row.is_minor;
    });
    const bool is_grid = table.layout == Table::Layout::grid;
    return (is_grid ? Grid(table, indent).text() : headerless_table(table, indent)) +
           and_more(has_headings(table) ? headings.size() : minor_rows);
  }

  std::string operator()(Section& section) const {
    const std::string heading = section.heading();
    if (heading.empty()) return all(section.blocks);
    return terminal_paragraph(heading, indent) + TerminalRenderer{indent + 2}.all(section.blocks);
  }

  std::string operator()(const LogExcerpt& /*block*/) const { return ""; }
  std::string operator()(const Charts& /*block*/) const { return ""; }

  std::string and_more(std::size_t count) const {
    return count > 0 ? terminal_paragraph(fmt::format("and {} more", count), indent) : "";
  }

  static std::string unwrapped(const std::string& line, std::size_t indent) {
    return std::string(indent, ' ') + formats::printable(line) + '\n';
  }
};

}  // namespace

std::string terminal_paragraph(const std::string& text, std::size_t indent) {
  const std::size_t hanging = indent == 0 ? 0 : indent + 2;
  return std::string(indent, ' ') +
         formats::wrapped(formats::printable(text), kTerminalWidth - hanging,
                          std::string(hanging, ' ')) +
         '\n';
}

std::string render_terminal(Blocks blocks) {
  keep_shown(blocks, Shown::in_terminal);
  return TerminalRenderer().all(blocks);
}

std::string render_terminal(Document document) {
  keep_shown(document, Shown::in_terminal);
  const TerminalRenderer render;
  const std::string& lead = document.is_verdict ? document.headline : document.subject;
  std::string out = render(Paragraph{document.summary, lead}) + render.all(document.introduction);
  for (Section& section : document.sections) out += '\n' + render(section);
  return out;
}

}  // namespace runbench::reports
