// CSV and other tables, whose header names the numbers in the rows below it.
#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runbench/plugin/parsing/field_names.hpp"

namespace runbench::general {

class Table {
 public:
  /// Returns the table that the line begins, if it names a loss, or a counter and a speed.
  /// `losses` are the names that a description gives for the loss.
  static std::optional<Table> with_header(std::string_view line,
                                          const std::vector<std::string>& losses) {
    using Role = scan::Meaning::Role;
    Table table;
    const std::size_t mark = line.find_first_of(",;|");
    if (mark != std::string_view::npos) table.delimiter_ = line[mark];
    // Where wide gaps separate the names, one space is part of a name.
    const bool has_wide_gaps =
        scan::contains(scan::trimmed(line), "  ") || scan::contains(line, "\t");
    while (!scan::trimmed(line).empty()) {
      const std::string_view name = table.take_cell(line, has_wide_gaps);
      if (starts_with_number(name) || scan::contains(name, ": ")) return std::nullopt;
      table.names_.emplace_back(name);
    }
    std::set<Role> roles;
    for (const std::string& name : table.names_)
      roles.insert(std::ranges::count(losses, name) > 0 ? Role::loss : scan::meaning_of(name).role);
    table.has_counter_ = roles.contains(Role::step) || roles.contains(Role::epoch);
    const bool has_columns = has_wide_gaps || mark != std::string_view::npos;
    table.is_certain_ = table.has_counter_ && has_columns && table.names_.size() >= 5;
    const bool is_header = table.has_counter_
                               ? roles.contains(Role::loss) || roles.contains(Role::throughput)
                               : has_columns && roles.contains(Role::loss);
    return is_header ? std::optional(table) : std::nullopt;
  }

  /// If the line is a row, this writes it as `name: cell` pairs and then any text after its cells.
  bool read_row(std::string_view line, std::string& named) {
    bool is_row = name_cells(line, named);
    // If the rows have no cell for it, `#` marks the header as a comment.
    if (!is_row && rows_ == 0 && names_.front() == "#") {
      names_.erase(names_.begin());
      is_row = name_cells(line, named);
      if (!is_row) names_.insert(names_.begin(), "#");
    }
    ++(is_row ? rows_ : other_lines_);
    return is_row;
  }

  /// Returns whether the header was no header after all, since no row came soon after it.
  bool lacks_rows() const { return !is_certain_ && rows_ == 0 && other_lines_ > 2; }

 private:
  static bool starts_with_number(std::string_view cell) {
    return scan::take_plain_number(cell).has_value();
  }

  bool name_cells(std::string_view line, std::string& named) const {
    named.clear();
    std::size_t numbers = 0;
    for (const std::string& name : names_) {
      if (delimiter_ == ' ' && scan::trimmed(line).empty()) return false;
      const std::string_view cell = take_cell(line, false);
      if (starts_with_number(cell)) {
        ++numbers;
      } else if ((delimiter_ == ' ' && numbers == 0) || (!has_counter_ && !cell.empty())) {
        return false;  // Without a counter, rows with text compare models and are no steps.
      }
      if (!cell.empty()) named.append(name).append(": ").append(cell).append(", ");
    }
    // A further cell shows that the first was an index, as in the tables of pandas.
    if (!has_counter_ && !scan::trimmed(line).empty()) return false;
    named += line;
    return numbers >= 2 &&
           (delimiter_ == ' ' ? 2 * numbers > names_.size() : scan::trimmed(line).empty());
  }

  std::string_view take_cell(std::string_view& line, bool keeps_spaces) const {
    if (delimiter_ == ' ') line = scan::trimmed(line);
    std::size_t end = line.find(delimiter_);
    if (delimiter_ == ' ') end = std::min(line.find('\t'), keeps_spaces ? line.find("  ") : end);
    std::string_view cell = scan::trimmed(line.substr(0, end));
    line.remove_prefix(end == std::string_view::npos ? line.size() : end + 1);
    if (cell.size() > 1 && cell.front() == '"' && cell.back() == '"')
      cell = cell.substr(1, cell.size() - 2);
    return cell;
  }

  char delimiter_ = ' ';
  std::vector<std::string> names_;
  bool has_counter_ = false;
  /// The header has too many columns to be a sentence or a chart's axes.
  bool is_certain_ = false;
  std::size_t rows_ = 0;
  std::size_t other_lines_ = 0;
};

}  // namespace runbench::general
