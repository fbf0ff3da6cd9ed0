#include "report/formats.hpp"

#include <array>

#include "formats/text.hpp"
#include "report/html/markup.hpp"
#include "report/html/svg.hpp"

namespace runbench::reports {
namespace {

constexpr const char* kStyle =
#include "src/report/html/report.css.inc"
    ;
constexpr const char* kScript =
#include "src/report/html/report.js.inc"
    ;

constexpr std::string_view kPage = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{0}: {1} · runbench</title>
<style>{2}</style>
</head>
<body>
<header><p><b>runbench</b> <span class="subject">{0}</span> {3}</p></header>
<main>
<div class="banner {4}"><span class="sign" aria-hidden="true">{5}</span>
<div><h1>{1} <span>{6}</span></h1>
{7}</div></div>
<nav>{8}</nav>
{9}</main>
<script>{10}</script>
</body>
</html>
)";

const char* class_of(Tone tone) {
  return std::array{"neutral", "good", "bad", "uncertain"}.at(static_cast<std::size_t>(tone));
}

/// Joins what `render` makes of each item.
template <class Items, class Render>
Markup each(const Items& items, Render render) {
  Markup out;
  for (const auto& item : items) out += render(item);
  return out;
}

Markup html_badge(const Badge& badge) {
  if (badge.text.empty()) return {};
  return markup(R"(<span class="badge {}">{}</span>)", class_of(badge.tone), badge.text);
}

Markup class_attribute(const Column& column, Tone tone) {
  const bool is_tinted = tone != Tone::neutral && column.kind != Column::Kind::status;
  const std::string classes = join_nonempty(
      {column.kind == Column::Kind::number ? "n" : "", is_tinted ? class_of(tone) : ""}, " ");
  return classes.empty() ? Markup() : markup(R"( class="{}")", classes);
}

/// A long title may wrap after an underscore.
Markup html_header(const Column& column) {
  const std::string title = formats::replaced(escaped(column.title), "_", "_<wbr>");
  return markup(R"(<th scope="col" data-name="{}"{}><span>{}</span><small>{}</small></th>)",
                column.title, class_attribute(column, Tone::neutral), Markup{title},
                column.subtitle);
}

Markup html_cell(const Column& column, const Cell& cell) {
  Markup content = column.kind == Column::Kind::status ? html_badge({cell.text, cell.tone})
                   : column.kind == Column::Kind::code ? markup("<code>{}</code>", cell.text)
                                                       : markup("{}", cell.text);
  if (!cell.link.empty()) content = markup(R"(<a href="#{}">{}</a>)", cell.link, content);
  if (cell.bar)
    content += markup(R"(<i class="bar" style="--share:{:.0f}%"></i>)", 100 * *cell.bar);
  for (const std::string& note : cell.notes) content += markup("<small>{}</small>", note);
  return markup("<td{}{}>{}</td>", class_attribute(column, cell.tone),
                cell.number ? markup(R"( data-key="{}")", *cell.number) : Markup(), content);
}

struct HtmlRenderer {
  Markup all(const Blocks& blocks) const {
    return each(blocks, [&](const Block& block) { return std::visit(*this, block.content); });
  }

  Markup operator()(const Paragraph& block) const {
    const Markup lead = markup("<b>{}</b>{}", block.lead, block.text.empty() ? "" : ": ");
    return markup("<p{}>{}{}</p>\n", Markup{block.is_minor ? R"( class="remark")" : ""},
                  block.lead.empty() ? Markup() : lead, block.text);
  }

  Markup operator()(const List& block) const {
    const auto item = [](const std::string& text) { return markup("<li>{}</li>\n", text); };
    return markup("<ul>\n{}</ul>\n", each(block.items, item));
  }

  Markup operator()(const Tags& block) const {
    const auto tag = [](const std::string& text) { return markup("<code>{}</code> ", text); };
    return markup("<p class=\"tags\">{}</p>\n", each(block.items, tag));
  }

  Markup operator()(const Fields& block) const {
    const auto field = [](const auto& item) {
      return markup("<dt>{}</dt><dd>{}</dd>\n", item.first, item.second);
    };
    return markup("<dl>\n{}</dl>\n", each(block.items, field));
  }

  Markup operator()(const Code& block) const {
    return remark(block.caption.empty() ? "" : block.caption + ':') +
           markup("<pre class=\"command\">{}</pre>\n", formats::join(block.items, "\n"));
  }

  Markup operator()(const LogExcerpt& block) const {
    const auto line = [&](const auto& item) {
      return markup("<{0}><i>{1:>5} </i>{2}\n</{0}>",
                    item.first == block.marked_line ? "mark" : "span", item.first, item.second);
    };
    return markup("<pre class=\"log\">{}</pre>\n", each(block.items, line));
  }

  Markup operator()(const Charts& block) const {
    return markup("<div class=\"charts\">\n{}</div>\n", each(block.items, render_chart));
  }

  Markup operator()(const StackedBars& block) const { return render_bars(block); }

  /// The page's script makes a table with several rows sortable and filterable.
  Markup operator()(const Table& table) const {
    const auto line = [&](const Table::Row& row) {
      Markup cells;
      for (std::size_t i = 0; i < row.cells.size(); ++i)
        cells += html_cell(table.columns[i], row.cells[i]);
      return markup("<tr>{}</tr>\n", cells);
    };
    return markup(
        "<div class=\"table{}\"><div class=\"scroll\"><table>\n<thead><tr>{}</tr></thead>\n"
        "<tbody>\n{}</tbody></table></div></div>\n{}",
        table.rows.size() > 1 ? " interactive" : "", each(table.columns, html_header),
        each(table.rows, line), remark(table.legend()));
  }

  Markup operator()(const Section& section) const {
    if (section.title.empty()) return all(section.blocks);
    return markup(
        "<details class=\"panel\"{}><summary>{} {}</summary>\n<div{}>{}</div></details>\n",
        section.is_folded ? "" : " open", section.title, each(section.badges, html_badge),
        section.anchor.empty() ? Markup() : markup(R"( id="{}")", section.anchor),
        all(section.blocks));
  }

  Markup remark(const std::string& text) const {
    return text.empty() ? Markup() : (*this)(Paragraph{.text = text, .is_minor = true});
  }
};

}  // namespace

std::string render_html(Document document) {
  constexpr std::array kSigns{"·", "✓", "✕", "?"};
  keep_shown(document, Shown::in_html);
  const HtmlRenderer render;
  Markup links;
  Markup sections;
  for (const Section& section : document.sections) {
    if (section.title.empty()) {
      sections += markup("<section>\n{}</section>\n", render.all(section.blocks));
      continue;
    }
    const std::string id = formats::replaced(formats::lower_case(section.title), " ", "-");
    links += markup(R"(<a href="#{}">{}</a> )", id, section.title);
    sections += markup("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, section.title,
                       render.all(section.blocks));
  }
  std::erase(document.origin, "");
  const auto fact = [](const std::string& text) { return markup("<span>{}</span> ", text); };
  return markup(kPage, document.subject, document.headline, Markup{kStyle},
                each(document.origin, fact), class_of(document.tone),
                kSigns.at(static_cast<std::size_t>(document.tone)), document.summary,
                render.all(document.introduction), links, sections, Markup{kScript})
      .source;
}

}  // namespace runbench::reports
