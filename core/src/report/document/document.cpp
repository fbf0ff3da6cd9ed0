#include "report/document/document.hpp"

#include <algorithm>

#include "formats/text.hpp"

namespace runbench::reports {
namespace {

/// Removes the hidden parts of a block, and returns whether anything is left.
struct Pruner {
  Medium medium;

  bool shows(Shown shown) const {
    switch (shown) {
      case Shown::in_terminal: return medium == Medium::terminal;
      case Shown::in_summary: return medium != Medium::html;
      case Shown::in_html: return medium == Medium::html;
      default: return true;
    }
  }

  bool operator()(Paragraph& block) const { return !block.text.empty() || !block.lead.empty(); }
  bool operator()(List& block) const { return !block.items.empty(); }
  bool operator()(Tags& block) const { return !block.items.empty(); }
  bool operator()(Code& block) const { return !block.lines.empty(); }
  bool operator()(LogExcerpt& block) const { return shows(Shown::in_html) && !block.lines.empty(); }
  bool operator()(Charts& block) const { return shows(Shown::in_html) && !block.items.empty(); }

  bool operator()(Fields& block) const {
    std::erase_if(block.items, [](const auto& field) { return field.second.empty(); });
    return !block.items.empty();
  }

  bool operator()(Table& table) const {
    table.remove_columns(
        [&](std::size_t i) { return !shows(table.columns[i].shown) || table.is_blank(i); });
    return !table.columns.empty();
  }

  bool operator()(Section& section) const {
    keep_shown(section.blocks, medium);
    return !section.blocks.empty();
  }
};

}  // namespace

bool Table::is_blank(std::size_t column) const {
  return std::ranges::all_of(rows, [&](const Row& row) {
    return row.cells[column].text.empty() && row.cells[column].notes.empty();
  });
}

std::string Table::legend() const {
  std::vector<std::string> sentences;
  for (const Column& column : columns) {
    if (std::ranges::count(sentences, column.legend) == 0) sentences.push_back(column.legend);
  }
  return join_nonempty(sentences, " ");
}

std::string Section::heading() const {
  if (is_self_evident) return "";
  std::vector<std::string> words;
  for (const Badge& badge : badges) words.push_back(badge.text);
  return join_nonempty({title, join_nonempty(words, ", ")}, ": ");
}

void keep_shown(Blocks& blocks, Medium medium) {
  const Pruner pruner{medium};
  Blocks kept;
  for (Block& block : blocks) {
    if (pruner.shows(block.shown) && std::visit(pruner, block.content))
      kept.push_back(std::move(block));
  }
  blocks = std::move(kept);
}

void keep_shown(Document& document, Medium medium) {
  keep_shown(document.introduction, medium);
  for (Section& section : document.sections) keep_shown(section.blocks, medium);
  std::erase_if(document.sections, [](const Section& section) { return section.blocks.empty(); });
}

}  // namespace runbench::reports
