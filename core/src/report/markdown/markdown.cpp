// Text that could be read as markup is written as code. Backslashes would not be enough, because
// GitHub and GitLab still turn `@name`, `#12` and addresses into mentions and links outside code.
#include "report/formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "formats/text.hpp"
#include "formats/unicode.hpp"

namespace runbench::reports {
namespace {

constexpr std::size_t kCommentLimit = 65'536;
constexpr std::size_t kSectionBudget = 16'000;
constexpr std::size_t kLongestTitle = 500;

/// Returns a run of backticks that is longer than any in the text.
std::string fence_for(const std::string& text, std::size_t shortest) {
  std::string fence(shortest, '`');
  while (text.find(fence) != std::string::npos) fence += '`';
  return fence;
}

std::string code_span(const std::string& text) {
  if (text.empty()) return text;
  const std::string code = formats::printable(text);
  const std::string fence = fence_for(code, 1);
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", code);
}

/// Returns whether a character of a word means nothing to Markdown or to GitHub.
bool is_plain_at(const std::string& word, std::size_t at) {
  const auto character = [&](std::size_t i) {
    return static_cast<unsigned char>(i < word.size() ? word[i] : ' ');
  };
  const unsigned char next = character(at + 1);
  switch (word[at]) {
    case '_': return std::isalnum(character(at - 1)) != 0 && std::isalnum(next) != 0;
    case '.': return std::isalpha(next) == 0 && next < 0x80 && !word.starts_with("www");
    case ':':
      return next == ' ' || (std::isdigit(character(at - 1)) != 0 && std::isdigit(next) != 0);
    case ']': return next == ' ' || next == ',' || next == '.';
    case '#': return word == "#";
    case '>': return character(at - 1) == '-';
    default:
      return std::isalnum(character(at)) != 0 || character(at) >= 0x80 ||
             std::string_view(",;%()[/=+-'\"!?").find(word[at]) != std::string_view::npos;
  }
}

/// Returns the text with each word as it is, or as code if the word could be read as markup.
std::string inline_text(const std::string& text) {
  std::vector<std::string> words = formats::split(formats::printable(text), " ");
  for (std::string& word : words) {
    std::size_t at = 0;
    while (at < word.size() && is_plain_at(word, at)) ++at;
    if (at == word.size()) continue;
    const std::size_t end = std::max(at + 1, word.find_last_not_of(".,:;") + 1);
    word = code_span(word.substr(0, end)) + word.substr(end);
  }
  return formats::join(words, " ");
}

/// The same for the start of a line, where "-", "1." and the like would begin a list.
std::string line_of_text(const std::string& text) {
  const std::vector<std::string> words = formats::split_list(text, " ");
  if (words.empty()) return "";
  const std::string& first = words.front();
  const bool is_marker =
      first.starts_with('[') || (first.find_first_not_of("0123456789.)-+=#") == std::string::npos &&
                                 std::isdigit(first.back()) == 0);
  if (!is_marker) return inline_text(formats::join(words, " "));
  return code_span(first) + ' ' + inline_text(formats::join({words.begin() + 1, words.end()}, " "));
}

std::string strong(const std::string& text) {
  const std::string line = line_of_text(text);
  return line.empty() ? "" : "**" + line + "**";
}

std::string markdown_row(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = formats::replaced(std::move(cell), "|", "\\|");
  return "| " + formats::join(cells, " | ") + " |\n";
}

std::string markdown_cell(const Column& column, const Cell& cell) {
  const std::string text = formats::shortened(formats::printable(cell.text), column.most_width);
  const bool is_code = column.kind == Column::Kind::code || column.kind == Column::Kind::heading;
  std::vector<std::string> lines{is_code                  ? code_span(text)
                                 : cell.tone == Tone::bad ? strong(text)
                                                          : inline_text(text)};
  for (const std::string& note : cell.notes) lines.push_back(inline_text(note));
  return join_nonempty(lines, "<br>");
}

/// Each block ends with a blank line, and takes little more than `budget` bytes.
struct MarkdownRenderer {
  std::size_t budget;

  /// Joins the items until the budget is spent, and then counts the rest.
  template <class Items, class Render>
  std::string within_budget(const Items& items, Render render) const {
    std::string out;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (out.size() >= budget)
        return fmt::format("{}\nThe HTML report has {} more.\n", out, items.size() - i);
      out += render(items[i], MarkdownRenderer{budget - out.size()});
    }
    return out;
  }

  std::string all(const Blocks& blocks) const {
    return within_budget(blocks, [](const Block& block, const MarkdownRenderer& rest) {
      return std::visit(rest, block.content);
    });
  }

  /// Shortens a text that is longer than any reader wants, such as a line of a log.
  std::string cut(const std::string& text) const {
    return formats::shortened(formats::printable(text), std::max(budget, kLongestTitle));
  }

  std::string operator()(const Paragraph& block) const {
    const std::string lead = strong(cut(block.lead));
    const std::string text = (block.is_quoted ? code_span : line_of_text)(cut(block.text));
    return join_nonempty({lead, text}, ": ") + "\n\n";
  }

  std::string operator()(const List& block) const {
    const auto bullet = [&](const std::string& item, const MarkdownRenderer& /*rest*/) {
      return "- " + line_of_text(cut(item)) + '\n';
    };
    return within_budget(block.items, bullet) + '\n';
  }

  std::string operator()(const Tags& block) const {
    return code_span(cut(formats::join(block.items, ", "))) + "\n\n";
  }

  std::string operator()(const Fields& block) const {
    const auto bullet = [&](const auto& field, const MarkdownRenderer& /*rest*/) {
      return fmt::format("- {}: {}\n", line_of_text(field.first), code_span(cut(field.second)));
    };
    return within_budget(block.items, bullet) + '\n';
  }

  std::string operator()(const Code& block) const {
    const auto line = [&](const std::string& text, const MarkdownRenderer& /*rest*/) {
      return cut(text) + '\n';
    };
    const std::string code = within_budget(block.items, line);
    return fmt::format("{0}{1}text\n{2}{1}\n\n",
                       block.caption.empty() ? "" : (*this)(Paragraph{block.caption + ':'}),
                       fence_for(code, 3), code);
  }

  std::string operator()(const StackedBars& block) const {
    std::vector<std::string> lines = formats::split(render_terminal(Blocks{block}), "\n");
    lines.pop_back();
    return (*this)(Code{std::move(lines)});
  }

  std::string operator()(const Table& table) const {
    std::vector<std::string> titles;
    std::vector<std::string> alignments;
    for (const Column& column : table.columns) {
      titles.push_back(markdown_cell({}, {.text = column.title, .notes = {column.subtitle}}));
      alignments.emplace_back(column.kind == Column::Kind::number ? "--:" : ":--");
    }
    const auto line = [&](const Table::Row& row, const MarkdownRenderer& /*rest*/) {
      std::vector<std::string> cells;
      for (std::size_t i = 0; i < row.cells.size(); ++i)
        cells.push_back(markdown_cell(table.columns[i], row.cells[i]));
      const bool repeats_heading = table.columns[0].kind == Column::Kind::heading &&
                                   &row != table.rows.data() &&
                                   (&row - 1)->cells[0].text == row.cells[0].text;
      if (repeats_heading) cells[0].clear();
      return markdown_row(std::move(cells));
    };
    const std::string legend = table.legend();
    return markdown_row(titles) + markdown_row(alignments) + within_budget(table.rows, line) +
           '\n' + (legend.empty() ? "" : (*this)(Paragraph{legend}));
  }

  std::string operator()(const Section& section) const {
    const std::string heading = section.heading();
    return (heading.empty() ? "" : (*this)(Paragraph{"", heading})) + all(section.blocks);
  }

  std::string operator()(const LogExcerpt& /*block*/) const { return ""; }
  std::string operator()(const Charts& /*block*/) const { return ""; }
};

std::string markdown_title(const Document& document) {
  constexpr std::array kSigns{"", "✅", "❌", "❔"};
  const std::string outcome =
      join_nonempty({document.is_verdict ? document.headline : "", document.summary}, ", ");
  const std::string title = join_nonempty({document.subject, outcome}, ": ");
  return join_nonempty({"###", kSigns.at(static_cast<std::size_t>(document.tone)),
                        inline_text(formats::shortened(formats::printable(title), kLongestTitle))},
                       " ") +
         "\n\n";
}

/// Returns a top-level section. One that is too large even so, such as a table with a thousand
/// columns, is left out.
std::string markdown_section(const Section& section, std::size_t budget) {
  const MarkdownRenderer render{budget};
  // The titles of top-level sections are runbench's own words, so they need no escaping.
  std::string out = section.is_folded
                        ? fmt::format("<details><summary>{}</summary>\n\n{}\n</details>\n\n",
                                      section.title, render.all(section.blocks))
                        : render(section);
  if (out.size() <= 2 * budget + kLongestTitle) return out;
  return "The HTML report has a section that is too large to show here.\n\n";
}

}  // namespace

std::string render_markdown(Document document) {
  keep_shown(document, Shown::in_markdown);
  document.sections.insert(document.sections.begin(), {"", std::move(document.introduction)});
  std::string out;
  for (std::size_t budget = kSectionBudget; budget > 0; budget /= 2) {
    out = markdown_title(document);
    for (const Section& section : document.sections) out += markdown_section(section, budget);
    if (out.size() < kCommentLimit) break;
  }
  return out.erase(out.find_last_not_of('\n') + 1) + '\n';
}

}  // namespace runbench::reports
