#include "measure/explanation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "formats/units.hpp"
#include "measure/settling.hpp"
#include "measure/speed.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin/scanner.hpp"
#include "system/secrets.hpp"

namespace runbench::measure {
namespace {

using Indices = std::vector<std::size_t>;

/// Shortens a long line to the part that holds the sample's value, if the value can be found.
std::string part_showing(const std::string& line, const Sample& sample) {
  constexpr std::size_t kWidth = 88;
  constexpr std::size_t kLead = 48;
  std::size_t start = 0;
  for (std::size_t at = 0; line.size() > kWidth && at < line.size(); ++at) {
    if (!scan::is_digit(line[at]) ||
        (at > 0 && (scan::is_word(line[at - 1]) || line[at - 1] == '.')))
      continue;
    std::string_view rest = std::string_view(line).substr(at);
    const std::optional<Number> number = scan::take_number(rest);
    if (!number || number->value != std::abs(sample.value)) continue;
    if (line.size() - rest.size() > kWidth - 3) start = line.find(' ', at - std::min(at, kLead));
    if (start > at) start = at;
    break;
  }
  return formats::shortened(formats::printable((start > 0 ? "..." : "") + line.substr(start)),
                            kWidth);
}

class FigureExplainer {
 public:
  FigureExplainer(const Metric& metric, const Series& series, const Origins& origins,
                  const std::string& console)
      : metric_(with_rule_settled(metric, series)),
        described_(metric),
        series_(series),
        origins_(origins),
        console_(console),
        figure_(summarise(series, metric_)) {
    WarmupFilter warmup(series, metric_);
    for (const Sample& sample : series) {
      (warmup.leaves_out(sample) ? left_out_ : counted_).push_back(samples_.size());
      samples_.push_back(sample);
    }
  }

  std::string text(std::optional<double> sustained) const {
    std::string out = heading();
    if (!left_out_.empty()) {
      out += fmt::format("  left out as warm-up{}: {}, {}\n",
                         described_.warmup == kAutoWarmup ? " (auto)" : "",
                         formats::counted(left_out_.size(), "value"), places(left_out_));
    }
    for (const std::size_t index : examples()) out += example(index);
    if (!has_sustained_speed(metric_)) return out;
    if (sustained) {
      out += fmt::format("  {} = {}: the work divided by the time that it took\n",
                         formats::printable(sustained_name(metric_.name)),
                         formats::format_figure(*sustained));
    }
    for (const StabilityWarning& found : stability_warnings(series_, metric_))
      out += "  warning: " + found.evidence + '\n';
    return out;
  }

 private:
  std::string heading() const {
    const std::string name = formats::printable(metric_.name);
    if (!figure_) return name + " has no value\n";
    const std::string rule =
        counted_.size() == 1
            ? "the only value"
            : fmt::format("the {} of {} values", detail::name_of(metric_.summary), counted_.size());
    return fmt::format("{} = {}{}{}: {}, {}\n", name, formats::format_figure(*figure_),
                       metric_.unit.empty() ? "" : " ", formats::printable(metric_.unit), rule,
                       places(counted_));
  }

  std::string place(std::size_t index) const {
    const Origin& origin = *origins_[index];
    if (origin.line == 0 && origin.file.empty()) return "the end of the log";
    if (origin.line == 0) return fmt::format("step {}", samples_[index].step);
    const std::string file = std::filesystem::path(origin.file).filename();
    return fmt::format("line {}{}", origin.line,
                       origin.file == console_ ? "" : " of " + formats::printable(file));
  }

  std::string places(const Indices& indices) const {
    const std::string first = place(indices.front());
    const std::string last = place(indices.back());
    return "from " + (first == last ? first : first + " to " + last);
  }

  /// Returns the first and last samples of an average, and otherwise the sample that is the figure.
  Indices examples() const {
    if (counted_.empty()) return {};
    if (is_average(metric_) && counted_.size() > 1) return {counted_.front(), counted_.back()};
    const auto is_figure = [&](std::size_t index) {
      return samples_[index].value == figure_ || std::isnan(samples_[index].value);
    };
    const auto found = std::find_if(counted_.rbegin(), counted_.rend(), is_figure);
    return {found == counted_.rend() ? counted_.back() : *found};
  }

  std::string example(std::size_t index) const {
    const Sample& sample = samples_[index];
    const std::string where = place(index);
    const bool adds_step = sample.step >= 0 && !where.starts_with("step");
    const std::string out = fmt::format("  {} gave {}{}\n", where, Value(sample.value).text(),
                                        adds_step ? fmt::format(" at step {}", sample.step) : "");
    const std::string text =
        system::Secrets(system::current_environment()).redacted(origins_[index]->text);
    return text.empty() ? out : out + "    | " + part_showing(text, sample) + '\n';
  }

  Metric metric_;
  const Metric& described_;
  const Series& series_;
  const Origins& origins_;
  const std::string& console_;
  std::optional<double> figure_;
  std::vector<Sample> samples_;
  Indices counted_;
  Indices left_out_;
};

}  // namespace

std::string explain_figure(const Metric& metric, const Series& series, const Origins& origins,
                           const std::string& console, std::optional<double> sustained) {
  return FigureExplainer(metric, series, origins, console).text(sustained);
}

std::string explain_fields(const std::map<std::string, std::string>& facts) {
  std::string text;
  for (const auto& [name, field] : facts) {
    if (name.starts_with("field."))
      text += formats::printable(name.substr(name.find('.') + 1) + " is read from " + field) + '\n';
  }
  return text;
}

}  // namespace runbench::measure
