#include "fields.hpp"

#include <algorithm>
#include <tuple>

#include "transformers.hpp"

namespace runbench::trackers {
namespace {

/// A tag whose name alone does not give its unit, or does not rank it above the trainer's others.
struct KnownTag {
  std::string_view tag;
  std::string_view beside;  ///< A tag that identifies the trainer.
  Role role;
  const char* unit;
};

constexpr std::string_view kTitanLoss = "loss_metrics/global_avg_loss";
constexpr std::string_view kMegatronLoss = "lm loss";
constexpr int kKnownRank = 100;

constexpr std::array<KnownTag, 8> kKnownTags{{
    {kTitanLoss, kTitanLoss, Role::loss, ""},
    {"throughput(tps)", kTitanLoss, Role::throughput, "tokens/s/GPU"},
    {"time_metrics/end_to_end(s)", kTitanLoss, Role::step_time, "s"},
    {"memory/max_reserved(GiB)", kTitanLoss, Role::memory, "GiB"},
    {kMegatronLoss, kMegatronLoss, Role::loss, ""},
    {"throughput", kMegatronLoss, Role::throughput, "TFLOP/s/GPU"},
    {"iteration-time", kMegatronLoss, Role::step_time, "s"},
    {"mem-max-allocated-bytes", kMegatronLoss, Role::memory, "bytes"},
}};

bool has_times(const Recording& recording) {
  return std::ranges::any_of(recording.scalars, [](const auto& scalar) {
    return scalar.second.size() > 1 && !std::isnan(scalar.second.front().time);
  });
}

/// A number without a unit is used only if there is no other source for the metric.
bool is_usable(const SharedMetric& metric, const std::string& tag, const scan::Meaning& meaning,
               const Recording& recording) {
  if (meaning.role != metric.role || meaning.is_evaluation) return false;
  if (metric.role == Role::memory) return !meaning.unit.empty() || tag == metric.name;
  if (metric.role != Role::step_time) return true;
  const bool is_precise = !meaning.unit.empty() && recording.scalars.at(tag).size() > 1;
  return is_precise || !has_times(recording);
}

double peak_gib(const Points& points, const std::string& unit) {
  double peak = 0;
  for (const Point& point : points) peak = std::fmax(peak, point.value);
  return scan::convert({peak}, unit, "GiB").value_or(Number()).value;
}

bool have_same_values(const Points& a, const Points& b) {
  return std::ranges::equal(a, b, [](const Point& x, const Point& y) {
    return x.value == y.value || (std::isnan(x.value) && std::isnan(y.value));
  });
}

/// A folder may hold two versions of a script that name their loss differently. The better name may
/// then belong to the earlier run, so each loss that a later launch began is a candidate too.
void add_later_losses(const Recording& recording, std::vector<Field>& best) {
  const Point& end = recording.scalars.at(best.front().tag).back();
  for (const auto& [tag, points] : recording.scalars) {
    if (!(points.front().time > end.time) || points.front().launch == end.launch) continue;
    const scan::Meaning meaning = meaning_of_tag(tag, recording);
    if (meaning.role == Role::loss && !meaning.is_evaluation && points.size() > 1)
      best.push_back({tag});
  }
}

}  // namespace

scan::Meaning meaning_of_tag(const std::string& tag, const Recording& recording) {
  for (const KnownTag& known : kKnownTags) {
    if (known.tag == tag && recording.scalars.contains(known.beside))
      return {known.role, kKnownRank, known.unit};
  }
  // These are MLflow's samples of the machine, Megatron's copies with samples in place of steps,
  // and the closing values beside TensorBoard's hyperparameters.
  if (tag.starts_with("system/") || tag.ends_with(" vs samples") || scan::contains(tag, "hparam/"))
    return {.is_evaluation = true};
  scan::Meaning meaning = scan::meaning_of(tag);
  transformers::correct_meaning(tag, recording, meaning);
  return meaning;
}

std::vector<Field> best_fields(const SharedMetric& metric, const Recording& recording) {
  std::vector<Field> best;
  std::tuple<int, bool, double, std::string> best_score;
  for (const auto& [tag, points] : recording.scalars) {
    const scan::Meaning meaning = meaning_of_tag(tag, recording);
    if (!is_usable(metric, tag, meaning, recording)) continue;
    // Of several memories, the largest is the peak. Speeds in different units measure the same
    // thing, so the unit decides, and `tokens/s` sorts after `samples/s`.
    const std::tuple score(meaning.rank, scan::names_training(scan::Words(tag)),
                           metric.role == Role::memory ? peak_gib(points, meaning.unit) : 0,
                           meaning.unit);
    if (best.empty() || score > best_score) {
      best = {{tag, meaning.unit}};
      best_score = score;
    } else if (score == best_score && metric.role != Role::memory &&
               !have_same_values(points, recording.scalars.at(best.front().tag))) {
      best.push_back({tag, meaning.unit});
    }
  }
  if (metric.role == Role::loss && best.size() == 1) add_later_losses(recording, best);
  return best;
}

}  // namespace runbench::trackers
