// A chart as data. html/svg.cpp draws it.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

namespace runbench::reports {

/// The colours of Okabe and Ito's palette, which colour-blind readers can tell apart. Each colour
/// also has its own marker shape.
enum class Colour { blue, orange, green, red, purple, sky, olive, slate, grey };

/// The number of colours for data series. Grey is reserved for references, such as the base.
inline constexpr std::size_t kSeriesColours = 8;
inline Colour colour_at(std::size_t index) { return static_cast<Colour>(index % kSeriesColours); }

/// The range of the finite values that were included.
struct Extent {
  /// Values are limited to this, so that their difference and its reciprocal stay finite.
  static constexpr double kLargest = 1e150;

  double low = HUGE_VAL;
  double high = -HUGE_VAL;

  void include(double value) {
    if (!std::isfinite(value)) return;
    low = std::min(low, std::clamp(value, -kLargest, kLargest));
    high = std::max(high, std::clamp(value, -kLargest, kLargest));
  }
  bool empty() const { return low > high; }
};

struct Tick {
  double value = 0;
  std::string label;
};

struct Axis {
  enum class Kind {
    linear,
    from_zero,
    log_if_wide,  ///< Logarithmic if the values are positive and span a factor of 8 or more.
    whole,        ///< Linear, with ticks only at whole numbers.
    percent,      ///< Linear, with signed ticks. It always shows 0.
    categories,   ///< The ticks are 0, 1, 2 and so on, and each has room on both sides.
  };

  std::string title;
  Kind kind = Kind::linear;
  std::vector<Tick> ticks;  ///< If it is empty, round numbers are chosen.
  /// The axis covers this range whatever the data. If it is set, error bars do not widen the axis.
  Extent at_least;
};

struct Point {
  double x = 0;
  double y = 0;  ///< A value that is not finite leaves a gap.
  std::string tooltip;
  /// The ends of an error bar along y, or along x if y has categories.
  double low = NAN;
  double high = NAN;
};

struct Trace {
  enum class Style { markers, line, line_and_markers, dashed };

  std::string name;  ///< Traces with the same name share one entry in the legend.
  Colour colour = Colour::blue;
  Style style = Style::markers;
  std::vector<Point> points;

  bool has_markers() const { return style == Style::markers || style == Style::line_and_markers; }
};

/// A shaded range of one axis.
struct Band {
  double from = 0;
  double to = 0;
  std::string label;
};

/// A vertical line at an event.
struct Rule {
  double x = 0;
  std::string label;
  Colour colour = Colour::red;
};

struct Chart {
  std::string title;
  std::string note;
  Axis x;
  Axis y;  ///< Categories run from the top down.
  std::vector<Trace> traces;
  std::vector<Band> x_bands;
  std::vector<Band> y_bands;
  std::vector<Rule> rules;
  bool is_wide = false;      ///< It is twice as wide. Long category names also make it so.
  std::string legend_title;  ///< The parameter whose values name the coloured traces.

  /// Estimates the size of the drawn chart, so that a builder can keep a report small.
  std::size_t approximate_bytes() const {
    std::size_t bytes = 2000;
    for (const Trace& trace : traces)
      bytes += trace.points.size() * (trace.has_markers() ? 150 : 12);
    return bytes;
  }
};

}  // namespace runbench::reports
