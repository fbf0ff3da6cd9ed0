#include "report/terminal_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "formats/text.hpp"
#include "formats/text_table.hpp"
#include "formats/unicode.hpp"
#include "report/phrases.hpp"
#include "report/terminal_text.hpp"

namespace runbench::reports {
namespace {

constexpr std::size_t kGap = 2;
constexpr std::size_t kHeaderRows = 4;
constexpr std::size_t kWidestTitle = 24;
/// What figures may keep of the width, however much the parameters want.
constexpr std::size_t kRoomForFigures = 66;

std::size_t shown_width(const std::string& text) {
  return formats::display_width(formats::printable(text));
}

struct LaidColumn {
  explicit LaidColumn(const TableColumn& column)
      : source(&column), header{"", column.title, column.subtitle, ""} {
    for (const TableColumn::Cell& cell : column.cells) cells.push_back(cell.text);
    drop_from_cells(0);
  }

  /// Takes that many bytes from the front of each.
  void drop_from_cells(std::size_t count) {
    cell_width = 0;
    for (std::string& cell : cells)
      cell_width = std::max(cell_width, shown_width(cell.erase(0, count)));
  }

  bool is(TableColumn::Role role) const { return source->role == role; }

  std::size_t width() const {
    std::size_t widest = cell_width;
    for (const std::string& line : header) widest = std::max(widest, shown_width(line));
    return widest + kGap;
  }

  /// Breaks the title after an underscore and the subtitle at a blank, where that saves width.
  void fold() {
    if (const auto blank = header[2].find(' ');
        blank != std::string::npos && shown_width(header[2]) > cell_width) {
      header[3] = header[2].substr(blank + 1);
      header[2].resize(blank);
    }
    const std::string& title = source->title;
    std::vector<std::string> best = header;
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

  const TableColumn* source;
  std::vector<std::string> header;
  std::vector<std::string> cells;
  std::size_t cell_width = 0;
};

class Layout {
  using Role = TableColumn::Role;

 public:
  explicit Layout(const CaseTable& table)
      : table_(table), columns_(table.columns.begin(), table.columns.end()) {
    if (fits()) return;
    for (LaidColumn& column : columns_) {
      state_folder_once(column);
      column.fold();
    }
    for (const std::string& name :
         without(table.parameters.varying(), table.parameters.identifying())) {
      if (!fits())
        leave_out([&](const LaidColumn& column) {
          return column.is(Role::parameter) && column.source->title == name;
        });
    }
    const auto is_metric = [](const LaidColumn& column) { return column.is(Role::metric); };
    const auto is_ratio = [](const LaidColumn& column) { return column.is(Role::ratio); };
    while (!fits() && width() - parameters_width() > kRoomForFigures) {
      // The first metric after the ranking one, often the memory, outlasts the ratios.
      const bool has_spare_metric = std::ranges::count_if(columns_, is_metric) > 1;
      if (!(has_spare_metric ? leave_out(is_metric) : leave_out(is_ratio) || leave_out(is_metric)))
        break;
    }
    while (!fits() && parameters_width() > 0) hoist_widest_parameter();
  }

  std::string text() const {
    std::string legend = table_.legend(left_out_);
    if (!left_out_.empty())
      legend +=
          fmt::format(" No room for {}; --format csv has all.", formats::join(left_out_, ", "));
    const std::string notes = folders_ + flush_paragraph(legend);
    return rows_text() + (notes.empty() ? "" : '\n' + notes);
  }

 private:
  std::size_t width() const {
    return std::accumulate(
        columns_.begin(), columns_.end(), std::size_t{0},
        [](std::size_t sum, const LaidColumn& column) { return sum + column.width(); });
  }
  bool fits() const { return width() <= kTerminalWidth + kGap; }

  static std::size_t width_if_parameter(const LaidColumn& column) {
    return column.is(Role::parameter) ? column.width() : 0;
  }
  std::size_t parameters_width() const {
    std::size_t sum = 0;
    for (const LaidColumn& column : columns_) sum += width_if_parameter(column);
    return sum;
  }

  /// Drops the last column that matches, if one does.
  template <class Matches>
  bool leave_out(Matches matches) {
    const auto found = std::find_if(columns_.rbegin(), columns_.rend(), matches);
    if (found == columns_.rend()) return false;
    left_out_.push_back(found->source->title);
    columns_.erase(std::next(found).base());
    return true;
  }

  void state_folder_once(LaidColumn& column) {
    constexpr std::size_t kWorthStating = 12;
    const std::string folder = common_folder(column.cells);
    if (!column.is(Role::parameter) || folder.size() < kWorthStating) return;
    column.drop_from_cells(folder.size());
    folders_ +=
        flush_paragraph(fmt::format("Each {} starts with {}", column.source->title, folder));
  }

  void hoist_widest_parameter() {
    const auto widest = std::ranges::max_element(columns_, {}, width_if_parameter);
    hoisted_.push_back(widest->source->title);
    columns_.erase(widest);
  }

  /// The header's lines that are not blank, then a line for each row.
  std::vector<std::string> lines() const {
    formats::TextTable text;
    for (const LaidColumn& column : columns_) {
      std::vector<std::string> cells = column.header;
      cells.insert(cells.end(), column.cells.begin(), column.cells.end());
      using Align = formats::TextTable::Align;
      text.add_column(column.source->is_numeric() ? Align::right : Align::left, std::move(cells));
    }
    return text.lines();
  }

  /// Rows with the same hoisted parameters stand together, in the order of their best.
  std::string rows_text() const {
    const std::vector<std::string> all = lines();
    if (all.empty()) return "";
    std::string out;
    for (std::size_t i = 0; i < kHeaderRows; ++i) out += all[i].empty() ? "" : all[i] + '\n';

    std::vector<std::string> headings;
    std::map<std::string, std::string> rows_under;
    for (std::size_t i = 0; i < table_.ranking.rows.size(); ++i) {
      const std::string heading = assignments(table_.ranking.rows[i].result->params, hoisted_);
      if (!rows_under.contains(heading)) headings.push_back(heading);
      rows_under[heading] += all[kHeaderRows + i] + '\n';
    }
    for (const std::string& heading : headings)
      out += (hoisted_.empty() ? "" : '\n' + paragraph(heading, 0)) + rows_under[heading];
    return out;
  }

  const CaseTable& table_;
  std::vector<LaidColumn> columns_;
  Names left_out_;
  Names hoisted_;
  std::string folders_;
};

}  // namespace

std::string fitted_table(const CaseTable& table) { return Layout(table).text(); }

}  // namespace runbench::reports
