// The formats that render a document. Each is in the folder of its name.
#pragma once

#include <string>

#include "report/document/document.hpp"

namespace runbench::reports {

/// Returns plain text that is at most 100 columns wide, apart from paths and commands.
std::string render_terminal(Document document);
/// Renders a part of a document, for a format that quotes plain text.
std::string render_terminal(Blocks blocks);

/// Returns GitHub-flavoured Markdown that fits in one comment on a pull request.
std::string render_markdown(Document document);

/// Returns one HTML file, which refers to no other file and forbids the browser to fetch any.
std::string render_html(Document document);

}  // namespace runbench::reports
