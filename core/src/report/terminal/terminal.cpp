#include "report/terminal/terminal.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/text.hpp"
#include "formats/text_table.hpp"
#include "formats/unicode.hpp"

namespace runbench::reports {
namespace {

bool needs_space_around(const Block& block) {
  return std::holds_alternative<Table>(block.content) ||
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
    if (shown == block.items.size()) return out;
    return out + terminal_paragraph(fmt::format("and {} more", block.items.size() - shown), indent);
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

  std::string operator()(Table& table) const { return terminal_table(std::move(table), indent); }

  std::string operator()(Section& section) const {
    const std::string heading = section.heading();
    if (heading.empty()) return all(section.blocks);
    return terminal_paragraph(heading, indent) + TerminalRenderer{indent + 2}.all(section.blocks);
  }

  std::string operator()(const LogExcerpt& /*block*/) const { return ""; }
  std::string operator()(const Charts& /*block*/) const { return ""; }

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
