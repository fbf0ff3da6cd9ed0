#include "formats/csv.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <optional>
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::formats {
namespace {

using Cells = std::vector<std::string>;

constexpr int kMaxLinesAboveHeader = 30;
constexpr std::size_t kMaxColumns = 16384;  // Spreadsheets have the same limit.
constexpr std::size_t kMaxCells = 2'000'000;

/// Spreadsheets pad cells and group digits with no-break and thin spaces.
std::string with_plain_spaces(std::string cell) {
  for (const char* space : {"\u00a0", "\u2009", "\u202f"})
    cell = replaced(std::move(cell), space, " ");
  return cell;
}

/// Splits RFC 4180 text into rows. A quoted cell may span lines.
class RowCursor {
 public:
  RowCursor(std::string_view text, char separator, int line)
      : rest_(text), ends_{separator, '\r', '\n'}, line_(line) {}

  bool done() const { return rest_.empty(); }
  char separator() const { return ends_.front(); }
  int line() const { return line_; }
  std::string_view rest() const { return rest_; }

  /// Returns nothing if a quote is never closed. A row that is too wide is cut just past the limit.
  std::optional<Cells> take_row() {
    Cells cells;
    do {
      std::string cell;
      while (take(' ')) continue;
      if (take('"') && !take_quoted(cell)) return std::nullopt;
      cell += take_up_to(ends_);
      cells.emplace_back(scan::trimmed(with_plain_spaces(std::move(cell))));
    } while (cells.size() <= kMaxColumns && take(separator()));
    skip_line();
    return cells;
  }

  void skip_line() {
    take_up_to("\r\n");
    take('\r');
    take('\n');
    ++line_;
  }

 private:
  bool take(char wanted) {
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  std::string_view take_up_to(std::string_view ends) {
    const std::string_view piece = rest_.substr(0, rest_.find_first_of(ends));
    rest_.remove_prefix(piece.size());
    return piece;
  }

  bool take_quoted(std::string& cell) {
    while (true) {
      const std::string_view piece = take_up_to("\"");
      line_ += static_cast<int>(std::ranges::count(piece, '\n'));
      cell += piece;
      if (!take('"')) return false;
      if (!take('"')) return true;
      cell += '"';
    }
  }

  std::string_view rest_;
  std::string ends_;  ///< The separator, then the line ends.
  int line_;
};

Cells column_names(Cells cells) {
  for (std::string& cell : cells) cell = join(split_list(lower_case(cell), " -\r\n"), "_");
  return cells;
}

struct CsvHeader {
  Cells names;
  int line;
  RowCursor body;
};

std::optional<CsvHeader> find_header(std::string_view text, const HeaderTest& is_header) {
  for (RowCursor top(text, ',', 1); !top.done() && top.line() <= kMaxLinesAboveHeader;
       top.skip_line()) {
    for (const char separator : {',', ';', '\t', '|'}) {
      RowCursor body(top.rest(), separator, top.line());
      Cells names = column_names(body.take_row().value_or(Cells()));
      if (is_header(names)) return CsvHeader{std::move(names), top.line(), body};
    }
  }
  return std::nullopt;
}

/// Returns the number in `text` with a point and no grouping, if `decimal` can be its decimal mark.
std::optional<std::string> normalized_number(std::string_view text, char decimal) {
  const std::size_t start = text.find_first_of("+-") == 0 ? 1 : 0;
  const std::size_t end = std::min(text.find_first_of(std::string{decimal, 'e', 'E'}), text.size());
  const std::string_view whole = text.substr(start, end - start);
  const std::size_t mark = whole.find_first_of("., '");
  const Cells groups = split(whole, mark == std::string_view::npos ? "" : whole.substr(mark, 1));
  if (groups.size() > 1) {
    const auto is_full = [](const std::string& group) { return group.size() == 3; };
    const std::string& head = groups.front();
    if (head.empty() || head.size() > 3 || head.front() == '0' ||
        !std::all_of(groups.begin() + 1, groups.end(), is_full))
      return std::nullopt;
  }
  if (scan::contains(groups.back(), ".") ||
      (decimal == ',' && scan::contains(text.substr(end), ".")))
    return std::nullopt;
  const std::string number = (text.starts_with('-') ? "-" : "") + join(groups, "") +
                             replaced(std::string(text.substr(end)), {&decimal, 1}, ".");
  return Value(number).if_number() ? std::optional(number) : std::nullopt;
}

/// The decimal marks that some cells prove to be in use. `1,234` and `1.234` prove neither.
struct DecimalMarks {
  bool point = false;
  bool comma = false;

  void learn(const Value& cell) {
    // A spreadsheet leaves a foreign `2.0e-5` as it is, whatever its own mark.
    if (cell.is_null() || cell.text().find_first_of("eE") != std::string::npos) return;
    const bool fits_point = normalized_number(cell.text(), '.').has_value();
    const bool fits_comma = normalized_number(cell.text(), ',').has_value();
    point |= fits_point && !fits_comma;
    comma |= fits_comma && !fits_point;
  }
  bool is_known() const { return point != comma; }
};

/// Without evidence, `1.234` is read as programs write it, and `1,234` stays text.
void normalize(Value& cell, const DecimalMarks& marks) {
  if (cell.is_null()) return;
  const auto by_point = normalized_number(cell.text(), '.');
  const auto by_comma = normalized_number(cell.text(), ',');
  const bool is_ambiguous = by_point && by_comma && *by_point != *by_comma;
  if (is_ambiguous && marks.point && marks.comma) {
    throw Error(cell.where(),
                fmt::format("{} may be {} or {}", cell.quoted(), *by_point, *by_comma),
                "the table has both decimal points and decimal commas; use one of them");
  }
  if (is_ambiguous && !marks.is_known()) return;
  const auto& number = !by_point || (is_ambiguous && marks.comma) ? by_comma : by_point;
  if (number) cell = Value(*number).at(cell.where());
}

/// A column's own cells decide its decimal mark, or if they cannot, those of the whole table.
void normalize_numbers(CsvTable& table, char separator) {
  DecimalMarks everywhere;
  std::vector<DecimalMarks> by_column(table.columns.size());
  for (const Value& row : table.rows) {
    for (std::size_t i = 0; i < by_column.size(); ++i) {
      everywhere.learn(row.map()[i].second);
      by_column[i].learn(row.map()[i].second);
    }
  }
  if (separator == ',' && everywhere.point) everywhere.comma = false;  // "0,1" is then a list.
  for (Value& row : table.rows) {
    for (std::size_t i = 0; i < by_column.size(); ++i)
      normalize(row.edit_map()[i].second, by_column[i].is_known() ? by_column[i] : everywhere);
  }
}

/// Returns the number of cells up to the last one that is not blank.
std::size_t filled_width(const Cells& cells) {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

void check_size(const CsvTable& table, const Cells& next_row, const Location& where) {
  if (next_row.size() > kMaxColumns)
    throw Error(where, fmt::format("this row has more than {} cells", kMaxColumns));
  if (table.rows.size() * table.columns.size() > kMaxCells)
    throw Error(where, fmt::format("the table has more than {} cells", kMaxCells));
}

Value named_cells(const Cells& names, const Cells& cells, const Location& where) {
  if (cells.size() < filled_width(names) || filled_width(cells) > names.size()) {
    throw Error(where,
                fmt::format("this row has {}, but the header has {}", counted(cells.size(), "cell"),
                            names.size()),
                "give each column a cell, even a blank one, and quote a cell that holds the "
                "separator; start a note with '# '");
  }
  Value::Map row;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!names[i].empty())
      row.emplace_back(names[i], (cells[i].empty() ? Value() : Value(cells[i])).at(where));
  }
  return Value(std::move(row)).at(where);
}

}  // namespace

std::string csv_line(const std::vector<std::string>& cells) {
  std::vector<std::string> written;
  for (const std::string& cell : cells) {
    const std::string text = valid_utf8(cell);
    const bool plain = text.find_first_of(",\"\r\n") == std::string::npos;
    written.push_back(plain ? text : '"' + replaced(text, "\"", "\"\"") + '"');
  }
  return join(written, ",") + '\n';
}

std::string inert_cell(const std::string& text) {
  const bool formula = text.find_first_of("=+-@\t\r") == 0 && !scan::plain_number(text);
  return formula ? '\'' + text : text;
}

bool has_csv_header(std::string_view text, const HeaderTest& is_header) {
  return find_header(text, is_header).has_value();
}

CsvTable parse_csv(std::string_view text, const std::string& source, const HeaderTest& is_header) {
  std::optional<CsvHeader> header = find_header(text, is_header);
  if (!header) throw Error(Location{source}, "none of the first lines is the table's header");

  CsvTable table;
  check_size(table, header->names, {source, header->line});
  for (const std::string& name : header->names) {
    if (std::ranges::count(table.columns, name) > 0) {
      throw Error(Location{source, header->line}, "the column '" + name + "' appears twice",
                  "remove or rename one of them");
    }
    if (!name.empty()) table.columns.push_back(name);
  }
  for (RowCursor& body = header->body; !body.done();) {
    if (body.rest().starts_with("# ") || body.rest().starts_with("```")) {
      body.skip_line();
      continue;
    }
    const Location where{source, body.line()};
    const std::optional<Cells> cells = body.take_row();
    if (!cells)
      throw Error(where, "a quote in this row is never closed", "was the file cut short?");
    check_size(table, *cells, where);
    if (filled_width(*cells) > 0 && column_names(*cells) != header->names)
      table.rows.push_back(named_cells(header->names, *cells, where));
  }
  normalize_numbers(table, header->body.separator());
  return table;
}

}  // namespace runbench::formats
