#include "report/html/svg.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "formats/unicode.hpp"
#include "report/document/document.hpp"

namespace runbench::reports {
namespace {

struct Pen {
  const char* name;    ///< The class by which the style sheet adapts it to a dark page.
  const char* colour;  ///< It applies where style sheets are blocked.
  const char* shape;   ///< The marker's path, relative to the point.
  const char* dashes;
};

constexpr const char* kCircle = "m-3.4 0a3.4 3.4 0 1 0 6.8 0a3.4 3.4 0 1 0-6.8 0";
constexpr std::array<Pen, kSeriesColours + 1> kPens{{
    {"blue", "#0072b2", kCircle, "none"},
    {"orange", "#e69f00", "m-3-3h6v6h-6z", "none"},
    {"green", "#009e73", "m0-4.4 4.2 7.4h-8.4z", "none"},
    {"red", "#d55e00", "m0-4.5 4.5 4.5-4.5 4.5-4.5-4.5z", "none"},
    {"purple", "#cc79a7", "m0 4.4 4.2-7.4h-8.4z", "6 2"},
    {"sky", "#56b4e9", "m-1.4-4h2.8v2.6h2.6v2.8h-2.6v2.6h-2.8v-2.6h-2.6v-2.8h2.6z", "2 2"},
    {"olive", "#948b1c", "m4.4 0-7.4 4.2v-8.4z", "8 2 2 2"},
    {"slate", "#4b5563", "m-4.4 0 7.4 4.2v-8.4z", "4 4"},
    {"grey", "#9aa1ac", "m-2.6 0a2.6 2.6 0 1 0 5.2 0a2.6 2.6 0 1 0-5.2 0", "none"},
}};

constexpr double kWidth = 380;
constexpr double kWideWidth = 790;
constexpr double kPlotHeight = 176;
constexpr double kLowestRow = 24;
constexpr double kHighestRow = 56;
constexpr double kTopMargin = 16;
constexpr double kBottomMargin = 38;
constexpr double kRightMargin = 12;
constexpr double kLetterWidth = 6.2;
constexpr std::size_t kLongestNarrowLabel = 22;
constexpr std::size_t kLongestLabel = 72;
/// If a chart has more markers than this, they are translucent so that dense areas show.
constexpr std::size_t kManyMarkers = 200;

const Pen& pen_of(Colour colour) { return kPens.at(static_cast<std::size_t>(colour)); }

double text_width(const std::string& text) {
  return kLetterWidth * static_cast<double>(std::min(formats::display_width(text), kLongestLabel));
}

bool has_rows(const Chart& chart) { return chart.y.kind == Axis::Kind::categories; }

Extent extent_of(const Chart& chart, double Point::*along) {
  const bool is_x = along == &Point::x;
  Extent extent;
  for (const Trace& trace : chart.traces) {
    for (const Point& point : trace.points) extent.include(point.*along);
  }
  for (const Band& band : is_x ? chart.x_bands : chart.y_bands) {
    extent.include(band.from);
    extent.include(band.to);
  }
  const Axis& axis = is_x ? chart.x : chart.y;
  if (is_x != has_rows(chart) || extent.empty() || !axis.at_least.empty()) return extent;

  // The error bar of two noisy runs can be far larger than the data, and is then cut off.
  const double reach = std::max(extent.high - extent.low, std::abs(extent.high) / 4);
  const double floor =
      extent.low >= 0 && axis.kind != Axis::Kind::percent ? extent.low / 2 : extent.low - reach;
  const double ceiling = extent.high + reach / 2;
  for (const Trace& trace : chart.traces) {
    for (const Point& point : trace.points) {
      for (const double end : {point.low, point.high})
        extent.include(std::clamp(end, floor, ceiling));
    }
  }
  return extent;
}

Markup stroke(const Trace& trace, const std::string& path) {
  const bool is_dashed = trace.style == Trace::Style::dashed;
  const bool is_reference = trace.colour == Colour::grey && !is_dashed;
  return markup(
      R"(<path d="{}" fill="none" stroke="currentColor" stroke-width="{}" stroke-dasharray="{}"/>)",
      Markup{path}, is_reference ? 3 : 1.5,
      is_dashed                           ? "5 4"
      : trace.style == Trace::Style::line ? pen_of(trace.colour).dashes
                                          : "none");
}

Markup marker(const Trace& trace, double x, double y, const std::string& tooltip) {
  return markup(R"(<path d="M{:.1f} {:.1f}{}">{}</path>)", x, y, pen_of(trace.colour).shape,
                tooltip.empty() ? Markup() : markup("<title>{}</title>", tooltip));
}

Markup coloured(const Trace& trace, const Markup& drawing) {
  const Pen& pen = pen_of(trace.colour);
  return markup(R"(<g class="{}" color="{}" fill="currentColor">{}</g>)", pen.name, pen.colour,
                drawing);
}

Markup legend(const Chart& chart) {
  Markup entries;
  std::set<std::string> seen{""};
  std::vector<const Trace*> named;
  for (const Trace& trace : chart.traces) {
    if (!trace.points.empty() && seen.insert(trace.name).second) named.push_back(&trace);
  }
  // Dashed reference lines are drawn first, but listed last, away from the legend's title.
  std::stable_partition(named.begin(), named.end(),
                        [](const Trace* each) { return each->style != Trace::Style::dashed; });
  for (const Trace* each : named) {
    const Trace& trace = *each;
    const Markup sample =
        (trace.style == Trace::Style::markers ? Markup() : stroke(trace, "M0 6h20")) +
        (trace.has_markers() ? marker(trace, 10, 6, "") : Markup());
    entries += markup(R"(<span><svg width="20" height="12" aria-hidden="true">{}</svg>{}</span> )",
                      coloured(trace, sample), trace.name);
  }
  if (entries.empty()) return {};
  const Markup title = markup("<b>{}</b> ", chart.legend_title);
  return markup(R"(<p class="legend">{}{}</p>)", chart.legend_title.empty() ? Markup() : title,
                entries);
}

class Canvas {
 public:
  explicit Canvas(const Chart& chart)
      : chart_(chart),
        x_(chart.x, extent_of(chart, &Point::x)),
        y_(chart.y, extent_of(chart, &Point::y)) {
    for (const Tick& tick : y_.ticks()) left_ = std::max(left_, text_width(tick.label) + 10);
    if (has_rows(chart)) {
      const double rows = static_cast<double>(y_.ticks().size()) + 0.2;
      height_ = std::clamp(kPlotHeight, kLowestRow * rows, kHighestRow * rows);
    }
    right_ = width() - kRightMargin;
  }

  bool is_wide() const { return chart_.is_wide || left_ > kLetterWidth * kLongestNarrowLabel + 10; }

  /// The y axis has its title in the caption, where it is easier to read than rotated.
  std::string y_title() const { return title_of(chart_.y, y_); }

  Markup svg() const {
    std::size_t markers = 0;
    Markup traces;
    for (const Trace& trace : chart_.traces) {
      traces += coloured(trace, drawn(trace));
      markers += trace.has_markers() ? trace.points.size() : 0;
    }
    return markup(
        R"(<svg role="img" aria-label="{0}" viewBox="0 0 {1} {2:.0f}" width="{1}" font-size="11" )"
        R"(stroke-linejoin="round">{3}{4}<g fill-opacity="{5}" stroke-opacity="{5}">{6}</g>{7}</svg>)",
        chart_.title, width(), bottom() + kBottomMargin, bands(), y_axis() + x_axis(),
        markers > kManyMarkers ? 0.45 : 0.92, traces, rules());
  }

 private:
  static std::string title_of(const Axis& axis, const Scale& scale) {
    return join_nonempty({axis.title, scale.is_log() && axis.ticks.empty() ? "log scale" : ""},
                         ", ");
  }

  double width() const { return is_wide() ? kWideWidth : kWidth; }
  double bottom() const { return kTopMargin + height_; }
  double x(double value) const { return left_ + (right_ - left_) * x_.position(value); }
  double y(double value) const {
    return kTopMargin + height_ * (has_rows(chart_) ? y_.position(value) : 1 - y_.position(value));
  }

  static Markup grid_line(const Axis& axis, const Tick& tick, const std::string& path) {
    const bool is_zero = axis.kind == Axis::Kind::percent && tick.value == 0;
    return markup(R"(<path d="{}" stroke="#888" stroke-opacity="{}"/>)", path, is_zero ? .9 : .2);
  }

  Markup y_axis() const {
    Markup out;
    for (const Tick& tick : y_.ticks()) {
      out +=
          grid_line(chart_.y, tick, fmt::format("M{:.0f} {:.1f}H{}", left_, y(tick.value), right_));
      out += markup(R"(<text x="{:.0f}" y="{:.1f}">{}</text>)", left_ - 6, y(tick.value) + 4,
                    formats::shortened(formats::valid_utf8(tick.label), kLongestLabel));
    }
    return markup(R"(<g text-anchor="end">{}</g>)", out);
  }

  /// A label that would run into the one before it is left out.
  Markup x_axis() const {
    Markup out = markup(R"(<path d="M{:.0f} {:.1f}H{}" stroke="#888"/>)", left_, bottom(), right_);
    double free_from = 0;
    for (const Tick& tick : x_.ticks()) {
      const double half = text_width(tick.label) / 2;
      const double at = x(tick.value);
      const double middle = std::min(at, width() - half);
      if (middle - half < free_from) continue;
      free_from = middle + half + 6;
      out += grid_line(chart_.x, tick, fmt::format("M{:.1f} {}V{:.1f}", at, kTopMargin, bottom()));
      out += markup(R"(<text x="{:.1f}" y="{:.0f}">{}</text>)", middle, bottom() + 15, tick.label);
    }
    return markup(R"(<g text-anchor="middle">{}<text x="{:.0f}" y="{:.0f}">{}</text></g>)", out,
                  (left_ + right_) / 2, bottom() + 32, title_of(chart_.x, x_));
  }

  Markup bands() const {
    const auto shade = [](double x0, double y0, double x1, double y1) {
      return markup(R"(<path d="M{0:.1f} {1:.1f}H{2:.1f}V{3:.1f}H{0:.1f}z" fill="#888" )"
                    R"(fill-opacity=".16"/>)",
                    x0, y0, x1, y1);
    };
    Markup out;
    for (const Band& band : chart_.x_bands) {
      out += shade(x(band.from), kTopMargin, std::max(x(band.to), x(band.from) + 2), bottom());
      out +=
          markup(R"(<text x="{:.1f}" y="{}">{}</text>)", x(band.from), kTopMargin - 5, band.label);
    }
    for (const Band& band : chart_.y_bands) out += shade(left_, y(band.from), right_, y(band.to));
    return out;
  }

  /// Labels stand one below the other, on the side that has room. The first is above the plot,
  /// unless a band's label is there.
  Markup rules() const {
    Markup out;
    const bool is_top_taken =
        std::ranges::any_of(chart_.x_bands, [](const Band& band) { return !band.label.empty(); });
    double label_y = is_top_taken ? kTopMargin + 11 : kTopMargin - 4;
    for (const Rule& rule : chart_.rules) {
      const double at = x(rule.x);
      const bool is_on_right = x_.position(rule.x) > 0.5;
      out += markup(
          R"(<g class="{} rule" color="{}"><path d="M{:.1f} {}V{:.1f}" stroke="currentColor" )"
          R"(stroke-dasharray="3 3"/><text x="{:.1f}" y="{}" text-anchor="{}">{}</text></g>)",
          pen_of(rule.colour).name, pen_of(rule.colour).colour, at,
          std::min(kTopMargin, label_y - 9), bottom(), at + (is_on_right ? -5 : 5), label_y,
          is_on_right ? "end" : "start", rule.label);
      label_y = label_y + 13 < bottom() ? label_y + 13 : kTopMargin + 11;
    }
    return out;
  }

  std::string line_through(const std::vector<Point>& points) const {
    std::string path;
    bool is_drawing = false;
    for (const Point& point : points) {
      const bool is_shown = std::isfinite(point.x) && std::isfinite(point.y);
      if (is_shown) {
        path += fmt::format("{}{:.1f} {:.1f}", is_drawing ? ' ' : 'M', x(point.x), y(point.y));
      }
      is_drawing = is_shown;
    }
    return path;
  }

  std::string error_bar(const Point& point) const {
    if (std::isnan(point.low) || std::isnan(point.high)) return "";
    if (has_rows(chart_))
      return fmt::format("M{:.1f} {:.1f}v6v-3H{:.1f}v3v-6", x(point.low), y(point.y) - 3,
                         x(point.high));
    return fmt::format("M{:.1f} {:.1f}h6h-3V{:.1f}h3h-6", x(point.x) - 3, y(point.low),
                       y(point.high));
  }

  Markup drawn(const Trace& trace) const {
    Markup out;
    if (trace.style != Trace::Style::markers) out += stroke(trace, line_through(trace.points));
    if (!trace.has_markers()) return out;
    std::string error_bars;
    Markup markers;
    for (const Point& point : trace.points) {
      if (!std::isfinite(point.x) || !std::isfinite(point.y)) continue;
      error_bars += error_bar(point);
      markers += marker(trace, x(point.x), y(point.y), point.tooltip);
    }
    if (!error_bars.empty()) {
      out += markup(R"(<path class="intervals" d="{}" fill="none" stroke="currentColor" )"
                    R"(stroke-opacity=".55"/>)",
                    error_bars);
    }
    return out + markers;
  }

  const Chart& chart_;
  Scale x_;
  Scale y_;
  double left_ = 34;
  double right_ = 0;
  double height_ = kPlotHeight;
};

Markup filled_box(Colour colour, double x, double y, double width, double height,
                  const std::string& tooltip) {
  return coloured({.colour = colour},
                  markup(R"(<path d="M{:.1f} {}h{:.1f}v{}H{:.1f}z"><title>{}</title></path>)", x, y,
                         width, height, x, tooltip));
}

/// A part shows its name and value, or only its value, if it has the room.
Markup stacked_bar(const StackedBars& bars, const StackedBars::Bar& bar, double y) {
  constexpr double kLeft = 48;
  constexpr double kLongest = kWideWidth - kLeft - 70;
  constexpr double kHeight = 30;
  constexpr double kLabelPadding = 12;
  const double baseline = y + kHeight / 2 + 4;
  Markup out = markup(R"(<text y="{}">{}</text>)", baseline, bar.label);
  double x = kLeft;
  for (std::size_t i = 0; i < bar.values.size(); ++i) {
    const double width = bar.values[i] / bars.longest() * kLongest;
    const std::string value = fmt::format("{:.{}f}", bar.values[i], bars.longest() < 20 ? 2 : 1);
    const std::string named = bars.parts[i].name + ' ' + value;
    out += filled_box(bars.parts[i].colour, x, y, width, kHeight, named);
    const std::string& text = text_width(named) + kLabelPadding < width ? named : value;
    if (text_width(text) + kLabelPadding < width)
      out += markup(R"(<text class="inside" x="{:.1f}" y="{}" text-anchor="middle">{}</text>)",
                    x + width / 2, baseline, text);
    x += width;
  }
  return out + markup(R"(<text x="{:.1f}" y="{}">{}</text>)", x + 6, baseline, bar.total);
}

}  // namespace

Markup render_bars(const StackedBars& bars) {
  constexpr double kRow = 38;
  Markup drawing;
  double y = 0;
  for (const StackedBars::Bar& bar : bars.items)
    drawing += stacked_bar(bars, bar, std::exchange(y, y + kRow));
  Markup entries;
  for (const StackedBars::Part& part : bars.parts)
    entries += markup(R"(<span><svg width="12" height="12" aria-hidden="true">{}</svg>{}</span> )",
                      filled_box(part.colour, 0, 0, 12, 12, ""), part.name);
  return markup(
      R"(<figure class="bars"><svg role="img" aria-label="Stacked bars" viewBox="0 0 {0} {1}" )"
      R"(width="{0}" font-size="11">{2}</svg><p class="legend">{3}</p></figure>)",
      kWideWidth, y, drawing, entries);
}

Markup render_chart(const Chart& chart) {
  const Canvas canvas(chart);
  return markup("<figure{}><figcaption><b>{}</b> <small>{}</small></figcaption>{}{}</figure>\n",
                canvas.is_wide() ? markup(R"( class="wide")") : Markup(), chart.title,
                join_nonempty({canvas.y_title(), chart.note}, " · "), canvas.svg(), legend(chart));
}

}  // namespace runbench::reports
