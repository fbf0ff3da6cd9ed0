#pragma once

#include <string>

#include "report/document/document.hpp"

namespace runbench::reports {

/// Renders a document as one HTML file, which refers to no other file and forbids the browser to
/// fetch any.
std::string render_html(Document document);

}  // namespace runbench::reports
