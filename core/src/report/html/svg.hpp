#pragma once

#include "report/document/chart.hpp"
#include "report/html/markup.hpp"

namespace runbench::reports {

/// Returns a `<figure>` with the chart's caption, drawing and legend. The drawing is plain SVG,
/// which needs no script and is legible without the style sheet.
Markup render_chart(const Chart& chart);

}  // namespace runbench::reports
