#include "report/document/document.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "formats/text.hpp"

namespace runbench::reports {
namespace {

/// Removes the hidden parts of a block, and returns whether anything is left.
struct Pruner {
  Shown format;

  bool shows(Shown shown) const {
    return (static_cast<int>(shown) & static_cast<int>(format)) != 0;
  }

  bool operator()(auto& block) const { return !block.items.empty(); }
  bool operator()(Paragraph& block) const { return !block.text.empty() || !block.lead.empty(); }
  bool operator()(LogExcerpt& block) const { return shows(Shown::in_html) && !block.items.empty(); }
  bool operator()(Charts& block) const { return shows(Shown::in_html) && !block.items.empty(); }

  bool operator()(Fields& block) const {
    std::erase_if(block.items, [](const auto& field) { return field.second.empty(); });
    return !block.items.empty();
  }

  bool operator()(Table& table) const {
    for (auto i = std::ssize(table.columns) - 1; i >= 0; --i) {
      const bool is_blank = std::ranges::all_of(table.rows, [&](const Table::Row& row) {
        return row.cells[i].text.empty() && row.cells[i].notes.empty();
      });
      if (!is_blank && shows(table.columns[i].shown)) continue;
      table.columns.erase(table.columns.begin() + i);
      for (Table::Row& row : table.rows) row.cells.erase(row.cells.begin() + i);
    }
    return !table.columns.empty();
  }

  bool operator()(Section& section) const {
    if (!shows(section.shown)) section.blocks.clear();
    keep_shown(section.blocks, format);
    return !section.blocks.empty();
  }
};

}  // namespace

double StackedBars::longest() const {
  double longest = std::numeric_limits<double>::min();
  for (const Bar& bar : items)
    longest = std::max(longest, std::accumulate(bar.values.begin(), bar.values.end(), 0.0));
  return longest;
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

void keep_shown(Blocks& blocks, Shown format) {
  const Pruner pruner{format};
  Blocks kept;
  for (Block& block : blocks) {
    if (pruner.shows(block.shown) && std::visit(pruner, block.content))
      kept.push_back(std::move(block));
  }
  blocks = std::move(kept);
}

void keep_shown(Document& document, Shown format) {
  keep_shown(document.introduction, format);
  std::ranges::for_each(document.sections, Pruner{format});
  std::erase_if(document.sections, [](const Section& section) { return section.blocks.empty(); });
}

}  // namespace runbench::reports
