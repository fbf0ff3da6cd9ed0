// The model of a report for people. The code in content/ builds a `Document` from a result, and the
// terminal, Markdown and HTML formats render it without knowing what it is about.
//
// Every string is plain text, which each format escapes. A block with nothing in it is never shown,
// so a builder need not test for that.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "formats/text.hpp"
#include "report/document/chart.hpp"

namespace runbench::reports {

/// A set of formats, such as those that show a block or a column.
enum class Shown {
  in_terminal = 1,
  in_markdown = 2,
  in_html = 4,
  in_summary = in_terminal | in_markdown,
  everywhere = in_summary | in_html,
};

/// Whether a finding is good or bad news. The formats never show a tone by colour alone.
enum class Tone { neutral, good, bad, uncertain };

struct Paragraph {
  std::string text;
  std::string lead;        ///< Emphasised words that come first, followed by a colon.
  bool is_minor = false;   ///< HTML shows it in small print.
  bool is_quoted = false;  ///< The text comes from a log, so Markdown shows all of it as code.
};

struct List {
  std::vector<std::string> items;
  std::size_t most_in_terminal = SIZE_MAX;
};

/// Short labels on one line, such as the parameters that all cases share.
struct Tags {
  std::vector<std::string> items;
};

/// Named values, such as paths, which are never wrapped so that they can be copied.
struct Fields {
  std::vector<std::pair<std::string, std::string>> items;
};

/// Lines that are never wrapped, such as a command.
struct Code {
  std::vector<std::string> items;
  std::string caption;
};

/// Numbered lines of a log. Only HTML shows them.
struct LogExcerpt {
  std::vector<std::pair<std::int64_t, std::string>> items;
  std::int64_t marked_line = 0;
};

/// Charts side by side. Only HTML shows them.
struct Charts {
  std::vector<Chart> items;
};

/// Horizontal bars on one scale, each of them stacked from the same parts.
struct StackedBars {
  struct Part {
    std::string name;
    Colour colour = Colour::grey;
  };
  struct Bar {
    std::string label;
    std::vector<double> values;  ///< One for each part. None is negative.
    std::string total;           ///< The text at the end of the bar.
  };

  std::vector<Bar> items;
  std::vector<Part> parts;

  /// Returns the sum of the longest bar, which is never 0.
  double longest() const;
};

struct Cell {
  std::string text;
  std::optional<double> number;  ///< HTML sorts the column by it.
  Tone tone = Tone::neutral;
  std::vector<std::string> notes;  ///< Further lines below the text.
  std::optional<double> bar;       ///< The length of a bar beside the text, from 0 to 1.
  std::string link;                ///< The `anchor` of a section.
};

struct Column {
  enum class Kind {
    text,
    number,
    code,     ///< The user's exact text, such as a parameter's value.
    status,   ///< A word or two, which HTML shows as a badge.
    heading,  ///< Names a group of adjacent rows. The terminal prints it once, above the group.
  };
  static constexpr int kEssential = INT32_MAX;

  std::string title;
  Kind kind = Kind::text;
  std::string subtitle;  ///< Usually the unit.
  std::string legend;    ///< Sentences below the table that explain this column.
  Shown shown = Shown::everywhere;
  std::size_t most_width = SIZE_MAX;  ///< The terminal and Markdown shorten longer cells.

  /// Where a table has no header, these words stand before and after each cell.
  std::string prefix;
  std::string suffix;

  /// If the table is too wide, the terminal leaves out the least important columns, and then moves
  /// the columns that identify a row into headings.
  int importance = kEssential;
  bool identifies_row = false;
};

struct Table {
  /// How the terminal lays out the rows. Markdown and HTML always show a grid.
  enum class Layout {
    grid,
    aligned,    ///< There is no header. Rows that are too long become wrapped sentences.
    sentences,  ///< There is no header, and each row is a wrapped sentence.
  };
  struct Row {
    std::vector<Cell> cells;  ///< One for each column.
    bool is_minor = false;    ///< The terminal only counts such rows.
  };

  std::vector<Column> columns;
  std::vector<Row> rows;
  Layout layout = Layout::grid;
  std::string overflow_hint;  ///< A sentence on where to find the columns that were left out.

  /// Returns the columns' legends, each of them once.
  std::string legend() const;
};

struct Block;
using Blocks = std::vector<Block>;

struct Badge {
  std::string text;
  Tone tone = Tone::neutral;
};

/// HTML links to each top-level section that has a title, and shows a nested one as a panel.
struct Section {
  std::string title;
  Blocks blocks;
  /// The content needs no introduction, so only HTML shows the title.
  bool is_self_evident = false;
  /// The reader must open it. This holds at the top level in Markdown, and for panels in HTML.
  bool is_folded = false;
  std::vector<Badge> badges;
  std::string anchor;
  Shown shown = Shown::everywhere;

  /// Returns "TITLE: BADGE, BADGE", or nothing if the terminal and Markdown show no title.
  std::string heading() const;
};

struct Block {
  template <class Content>
  Block(Content block, Shown where = Shown::everywhere) : content(std::move(block)), shown(where) {}

  std::variant<Paragraph, List, Tags, Fields, Code, LogExcerpt, Charts, StackedBars, Table, Section>
      content;
  Shown shown;
};

struct Document {
  std::string subject;   ///< The plugin's name.
  std::string headline;  ///< The outcome in a few words. Only HTML shows one that is no verdict.
  std::string summary;   ///< It follows the headline.
  Tone tone = Tone::neutral;
  bool is_verdict = false;
  std::vector<std::string> origin;  ///< When, where and from what code, for HTML's page header.
  Blocks introduction;              ///< These belong to the headline.
  std::vector<Section> sections;
};

/// Removes all that the format does not show, and then all that is empty. The renderers start with
/// this.
void keep_shown(Blocks& blocks, Shown format);
void keep_shown(Document& document, Shown format);

/// Moves `more` to the end of `items`.
template <class Item>
void append(std::vector<Item>& items, std::vector<Item> more) {
  items.insert(items.end(), std::make_move_iterator(more.begin()),
               std::make_move_iterator(more.end()));
}

inline std::string join_nonempty(std::vector<std::string> pieces, std::string_view separator) {
  std::erase(pieces, "");
  return formats::join(pieces, separator);
}

/// Returns the longest prefix that ends in a slash and that all the texts share.
inline std::string common_directory(const std::vector<std::string>& texts) {
  if (texts.empty()) return "";
  std::string shared = texts.front();
  for (const std::string& text : texts)
    shared.erase(std::ranges::mismatch(shared, text).in1, shared.end());
  return shared.substr(0, shared.rfind('/') + 1);
}

}  // namespace runbench::reports
