// Draws a chart.
#pragma once

#include <vector>

#include "report/document/document.hpp"
#include "report/html/markup.hpp"

namespace runbench::reports {

/// Maps values to positions along one axis, and chooses the ticks.
class Scale {
 public:
  /// The extent may be empty or a single value.
  Scale(const Axis& axis, Extent extent);

  /// Returns 0 at the low end and 1 at the high end. A value beyond an end is placed at that end.
  double position(double value) const;
  const std::vector<Tick>& ticks() const { return ticks_; }
  bool is_log() const { return is_log_; }

 private:
  bool is_log_;
  double low_;  ///< Both ends are logarithms if the scale is logarithmic.
  double high_;
  std::vector<Tick> ticks_;
};

/// Returns a `<figure>` with the chart's caption, drawing and legend. The drawing is plain SVG,
/// which needs no script and is legible without the style sheet.
Markup render_chart(const Chart& chart);
Markup render_bars(const StackedBars& bars);

}  // namespace runbench::reports
