#pragma once

#include <string>

#include "report/document/document.hpp"

namespace runbench::reports {

/// Renders a document as GitHub-flavoured Markdown that fits in one comment on a pull request.
std::string render_markdown(Document document);

}  // namespace runbench::reports
