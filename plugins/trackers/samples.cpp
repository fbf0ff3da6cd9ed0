#include "samples.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "fields.hpp"
#include "transformers.hpp"

namespace runbench::trackers {
namespace {

constexpr std::size_t kMostListed = 12;

/// Returns the flags that pick each of the tags, as a shell needs them.
std::string flags_for(std::string_view metric, const std::vector<Field>& fields) {
  std::vector<std::string> flags;
  for (const Field& field : fields) {
    if (flags.size() == kMostListed) {
      flags.push_back(fmt::format("or one of {} more", fields.size() - kMostListed));
      break;
    }
    std::string quoted;
    for (const char c : field.tag) quoted += c == '\'' ? R"('\'')" : std::string(1, c);
    flags.push_back(fmt::format("--field '{}={}'", metric, quoted));
  }
  return fmt::format("{}", fmt::join(flags, ", "));
}

/// Points that follow each other faster than any training step were written afterwards, in a loop.
bool was_logged_during_training(const Points& points) {
  constexpr double kShortestStep = 1e-4;
  std::size_t too_close = 0;
  for (std::size_t i = 1; i < points.size(); ++i) {
    const double seconds = points[i].time - points[i - 1].time;
    too_close += seconds > 0 && seconds < kShortestStep ? 1 : 0;
  }
  return 2 * too_close < points.size();
}

/// Turns one recording into samples. The points of one tag, the clock, give the run its steps and
/// their times. Other tags may count epochs or samples in place of steps.
class SampleWriter {
 public:
  SampleWriter(Recording recording, Samples& out) : recording_(std::move(recording)), out_(out) {}

  void write(const Value& fields) {
    if (!recording_.scalars.empty()) {
      remove_abandoned_points(fields);
      for (const SharedMetric& metric : kSharedMetrics) write_shared(metric, fields);
      write_tag(clock_tag_);  // It comes first, in case no shared metric gave the steps.
      for (const auto& [tag, points] : recording_.scalars) write_tag(tag);
    }
    if (const auto& dropped = recording_.dropped_tags; !dropped.empty()) {
      out_.warn(fmt::format("the run has too many points, so {} tags such as '{}' were left out",
                            dropped.size(), *dropped.begin()));
    }
    write_ending();
  }

 private:
  /// Returns the candidates for the metric, or only the tag that the user chose.
  std::vector<Field> fields_for(const SharedMetric& metric, const Value& fields) const {
    if (fields[metric.name].is_null()) return best_fields(metric, recording_);
    const std::string& tag = fields[metric.name].text();
    if (!recording_.scalars.contains(tag)) return {};
    return {{tag, meaning_of_tag(tag, recording_).unit}};
  }

  /// The clock is the loss or another shared metric, and otherwise the longest training series.
  std::string clock_tag(const Value& fields) const {
    for (const SharedMetric& metric : kSharedMetrics) {
      if (const auto found = fields_for(metric, fields); !found.empty()) return found.front().tag;
    }
    const auto score = [&](const auto& scalar) {
      return std::pair(!meaning_of_tag(scalar.first, recording_).is_evaluation,
                       scalar.second.size());
    };
    return std::ranges::max_element(recording_.scalars, {}, score)->first;
  }

  void remove_abandoned_points(const Value& fields) {
    clock_tag_ = clock_tag(fields);
    const Points& points = clock();
    const Point restart = *std::ranges::find(points, points.back().launch, &Point::launch);
    recording_.remove_abandoned_points(restart);
    if (restart.launch != points.front().launch) {
      out_.warn(fmt::format("the job started again at step {}; the last value of each step counts",
                            restart.step));
    }
  }

  const Points& clock() const { return recording_.scalars.at(clock_tag_); }

  void write_shared(const SharedMetric& metric, const Value& fields) {
    std::vector<Field> found = fields_for(metric, fields);
    if (found.size() == 1) return write_field(metric, found.front());
    if (!found.empty()) {
      out_.fail(FailureKind::no_metrics,
                fmt::format("{} tags could be the {}; choose one with {}", found.size(),
                            metric.name, flags_for(metric.name, found)));
    } else if (!fields[metric.name].is_null()) {
      for (const auto& [tag, points] : recording_.scalars) found.push_back({tag});
      out_.fail(FailureKind::no_metrics,
                fmt::format("the run has no tag {}; choose one with {}",
                            fields[metric.name].quoted(), flags_for(metric.name, found)));
    }
  }

  void write_field(const SharedMetric& metric, const Field& field) {
    const bool converts = !metric.unit.empty() && scan::convert({1}, field.unit, metric.unit);
    out_.describe({std::string(metric.name), converts ? std::string(metric.unit) : field.unit});
    if (field.tag == metric.name) written_tags_.insert(field.tag);
    write_series(metric.name, field.tag, [&](double value) {
      return converts ? scan::convert({value}, field.unit, metric.unit) : Number{value};
    });
    out_.fact(fmt::format("field.{}", metric.name), field.tag);
  }

  /// A tag with the name of a shared metric keeps that name only if it is that metric.
  void write_tag(const std::string& tag) {
    if (!written_tags_.insert(tag).second) return;
    const bool is_taken = std::ranges::count(kSharedMetrics, tag, &SharedMetric::name) > 0;
    const std::string name = is_taken ? "tag/" + tag : tag;
    const scan::Meaning meaning = meaning_of_tag(tag, recording_);
    const bool is_speed = meaning.role == Role::throughput || meaning.role == Role::step_time;
    const bool is_peak = meaning.role == Role::memory;
    out_.describe(
        {.name = name,
         .unit = meaning.unit,
         .better = meaning.role == Role::loss ? std::optional(Better::lower) : std::nullopt,
         .summary = is_speed ? Summary::median : (is_peak ? Summary::max : Summary::last),
         .detail = true});
    write_series(name, tag, [](double value) { return Number{value}; });
  }

  /// Whether the tag is logged at the clock's steps, from the first half of the run on. Only then
  /// may the core conclude from its values that nothing was trained.
  bool follows_training(const std::string& tag, const Points& points) const {
    return !meaning_of_tag(tag, recording_).is_evaluation &&
           points.front().step <= clock()[clock().size() / 2].step &&
           std::ranges::includes(clock(), points, {}, &Point::step, &Point::step);
  }

  /// Whether the tag is a gradient norm that became NaN or infinite too late for a loss to follow.
  bool ends_in_bad_norm(const std::string& tag, const Points& points) const {
    const auto is_finite = [](const Point& point) { return std::isfinite(point.value); };
    const auto bad = std::find_if(points.rbegin(), points.rend(), is_finite).base();
    return bad != points.end() && bad->step >= clock().back().step &&
           meaning_of_tag(tag, recording_).role == Role::grad_norm;
  }

  template <class Convert>
  void write_series(std::string_view name, const std::string& tag, Convert convert) {
    const Points& points = recording_.scalars.at(tag);
    const bool is_clock = tag == clock_tag_ && !std::exchange(has_written_steps_, true);
    const bool is_judged =
        is_clock || follows_training(tag, points) || ends_in_bad_norm(tag, points);
    const Phase phase = is_judged ? Phase::training : Phase::evaluation;
    // The core looks for pauses between the timestamps of a speed.
    const bool is_speed = name == "step_time" || name == "throughput";
    const bool is_timed =
        (is_clock || (is_speed && phase == Phase::training)) && was_logged_during_training(points);
    int launch = points.front().launch;
    for (const Point& point : points) {
      // The time between two launches is not that of a step.
      if (is_timed && std::exchange(launch, point.launch) != point.launch) out_.count_went_back();
      if (const std::optional<Number> number = convert(point.value))
        out_.add(name, *number,
                 {.step = point.step, .phase = phase, .time = is_timed ? point.time : NAN});
    }
    if (is_clock && is_timed && points.size() > 1 && !std::isnan(points.back().time))
      out_.fact("field.step_time", "timestamps");
  }

  void write_ending() {
    if (const auto steps = transformers::steps_taken(recording_))
      out_.fact("counted_steps", std::to_string(*steps));
    transformers::check_ending(recording_);
    if (recording_.failure) {
      out_.fail(FailureKind::exit, *recording_.failure);
    } else if (recording_.damage) {
      out_.cut_short(*recording_.damage);
      out_.fact("end", "damaged");
    } else if (recording_.missing_end && !recording_.is_finished) {
      out_.cut_short(*recording_.missing_end);
    } else if (recording_.scalars.empty()) {
      out_.fail(FailureKind::no_metrics, "the tracker recorded no scalar for this run");
    } else if (recording_.is_finished) {
      out_.complete();
    } else {
      out_.fact("end", "not recorded");
    }
  }

  Recording recording_;
  Samples& out_;
  std::string clock_tag_;
  std::set<std::string> written_tags_;  ///< Those that were written under their own names.
  bool has_written_steps_ = false;
};

}  // namespace

void add_samples(Recording recording, const Value& fields, Samples& out) {
  transformers::correct_rates(recording);
  SampleWriter(std::move(recording), out).write(fields);
}

}  // namespace runbench::trackers
