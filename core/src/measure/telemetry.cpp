#include "measure/telemetry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "formats/text.hpp"
#include "measure/hardware.hpp"
#include "measure/metrics.hpp"
#include "measure/summary.hpp"

namespace runbench::measure {
namespace {

using devices::DeviceSample;
using Track = std::vector<DeviceSample>;  ///< One device's samples, from before the job on.
using Quantity = std::optional<double> DeviceSample::*;
using MaybeNumber = std::optional<double>;

constexpr double kMibPerGib = 1024;

std::span<const DeviceSample> during(const Track& track) { return std::span(track).subspan(1); }

MaybeNumber summary_of(const std::vector<MaybeNumber>& values, Summary rule) {
  Series series;
  for (const MaybeNumber& value : values) {
    if (value) series.push_back({*value});
  }
  return summarise(series, {.summary = rule});
}

MaybeNumber highest(const Track& track, Quantity quantity) {
  std::vector<MaybeNumber> values;
  for (const DeviceSample& sample : during(track)) values.push_back(sample.*quantity);
  return summary_of(values, Summary::max);
}

/// Returns the values at which utilisation was at least half of its peak, which excludes start-up.
std::vector<MaybeNumber> while_busy(const Track& track, Quantity quantity) {
  const double busy = highest(track, &DeviceSample::utilisation).value_or(0) / 2;
  std::vector<MaybeNumber> values;
  for (const DeviceSample& sample : during(track)) {
    if (sample.utilisation >= busy && sample.*quantity) values.push_back(sample.*quantity);
  }
  return values;
}

MaybeNumber typical_utilisation(const Track& track) {
  return summary_of(while_busy(track, &DeviceSample::utilisation), Summary::median);
}

/// Returns the median under load. Power is an average over the last second, so the first two busy
/// samples still show the idle device, so the median needs three more.
MaybeNumber typical(const Track& track, Quantity quantity) {
  constexpr std::size_t kFewestBusySamples = 5;
  const std::vector<MaybeNumber> values = while_busy(track, quantity);
  const bool has_enough =
      highest(track, &DeviceSample::utilisation) > 0 && values.size() >= kFewestBusySamples;
  return has_enough ? summary_of(values, Summary::median) : std::nullopt;
}

MaybeNumber growth_mib(const Track& track) {
  const MaybeNumber peak = highest(track, &DeviceSample::memory_mib);
  return peak && track.front().memory_mib
             ? MaybeNumber(std::max(0.0, *peak - *track.front().memory_mib))
             : std::nullopt;
}

/// Averages over the time that the samples span, by the trapezoid rule.
MaybeNumber mean_watts(const Track& track) {
  double joules = 0;
  double seconds = 0;
  const DeviceSample* previous = nullptr;
  for (const DeviceSample& sample : during(track)) {
    if (!sample.watts) continue;
    const double gap = previous == nullptr ? 0 : std::max(0.0, sample.seconds - previous->seconds);
    joules += gap * (*sample.watts + (previous == nullptr ? 0 : *previous->watts)) / 2;
    seconds += gap;
    previous = &sample;
  }
  return seconds > 0 ? MaybeNumber(joules / seconds) : std::nullopt;
}

/// Returns nothing unless every device has a value, because a partial total would be wrong.
template <class Measure>
MaybeNumber across(const std::vector<Track>& tracks, Summary rule, Measure measure,
                   double scale = 1) {
  std::vector<MaybeNumber> values;
  for (const Track& track : tracks) values.push_back(measure(track));
  const MaybeNumber summary =
      std::ranges::count(values, MaybeNumber()) == 0 ? summary_of(values, rule) : std::nullopt;
  return summary ? MaybeNumber(*summary * scale) : std::nullopt;
}

bool is_occupied(const DeviceSample& sample) { return sample.memory_mib > sample.idle_memory_mib; }

/// Returns the peak, without the memory that another program held before the job.
MaybeNumber own_peak_mib(const Track& track) {
  const MaybeNumber growth = growth_mib(track);
  return is_occupied(track.front()) && growth > 0 ? growth
                                                  : highest(track, &DeviceSample::memory_mib);
}

/// A desktop holds memory but computes little, and a job that has just ended leaves a high
/// utilisation but no memory. Neither slows the next job down.
bool was_shared(const Track& track) {
  constexpr double kLeastUtilisation = 50;
  return is_occupied(track.front()) && track.front().utilisation >= kLeastUtilisation;
}

/// A device that reports no memory, such as a GB10, counts if it went from idle to working.
bool was_used(const Track& track) {
  if (const MaybeNumber growth = growth_mib(track)) return *growth > 0;
  return !track.front().is_working() &&
         std::ranges::any_of(during(track), &DeviceSample::is_working);
}

std::vector<Track> tracks_of(const Telemetry& telemetry) {
  std::map<std::string, Track> by_device;
  for (const DeviceSample& sample : telemetry.samples) by_device[sample.device].push_back(sample);
  std::vector<Track> tracks;
  for (auto& [device, track] : by_device) {
    if (telemetry.devices_were_assigned || was_used(track)) tracks.push_back(std::move(track));
  }
  if (tracks.size() == by_device.size()) return tracks;
  // A shared meter may also cover one of the devices that the job did not use.
  for (Track& track : tracks) {
    for (DeviceSample& sample : track) {
      if (sample.shares_power_meter) sample.watts.reset();
    }
  }
  return tracks;
}

void warn_of_conditions(const std::vector<Track>& tracks, std::vector<std::string>& warnings) {
  std::map<std::string, std::vector<std::string>> devices_by_reason;
  for (const Track& track : tracks) {
    const DeviceSample& before = track.front();
    if (const auto load = devices::load_on(before))
      warnings.push_back(
          fmt::format("device {} was busy before the run: {}", before.device, *load));
    for (const DeviceSample& sample : during(track)) {
      for (const std::string& reason : sample.throttling) {
        std::vector<std::string>& ids = devices_by_reason[reason];
        if (ids.empty() || ids.back() != sample.device) ids.push_back(sample.device);
      }
    }
  }
  for (const auto& [reason, ids] : devices_by_reason) {
    warnings.push_back(fmt::format("{} {} {} throttled by {}",
                                   ids.size() == 1 ? "device" : "devices", formats::join(ids, ","),
                                   ids.size() == 1 ? "was" : "were", reason));
  }
}

/// A rate's unit, such as "tokens/s/GPU", says what is counted and whether it is per device.
std::optional<Figure> work_per_joule(const Figures& figures, MaybeNumber total_watts,
                                     double devices) {
  const MaybeNumber rate = value_of(figures, kThroughput);
  if (!rate || total_watts.value_or(0) <= 0) return std::nullopt;
  const std::vector<std::string> unit = formats::split(figures.at(kThroughput).unit, "/");
  if (unit.size() > 1 && unit[1] != "s" && unit[1] != "sec") return std::nullopt;
  const double total_rate = unit.size() > 2 ? *rate * devices : *rate;
  return Figure{total_rate / *total_watts, (unit.size() > 1 ? unit[0] : "1") + "/J", Better::higher,
                kSampled};
}

void add_figures(const std::vector<Track>& tracks, Figures& figures) {
  const auto add = [&](const char* name, MaybeNumber value, const char* unit,
                       std::optional<Better> better = {}) {
    if (value && !value_of(figures, name)) figures[name] = {value, unit, better, kSampled};
  };
  const auto peak_of = [](Quantity quantity) {
    return [=](const Track& track) { return highest(track, quantity); };
  };
  const auto typical_of = [](Quantity quantity) {
    return [=](const Track& track) { return typical(track, quantity); };
  };
  const auto devices = static_cast<double>(tracks.size());

  add(kPeakMemory, across(tracks, Summary::max, own_peak_mib, 1 / kMibPerGib), "GiB",
      Better::lower);
  add(kSampledMemory,
      across(tracks, Summary::max, peak_of(&DeviceSample::memory_mib), 1 / kMibPerGib), "GiB",
      Better::lower);
  add(kSampledMemoryGrowth, across(tracks, Summary::mean, growth_mib, 1 / kMibPerGib), "GiB",
      Better::lower);
  add("utilisation", across(tracks, Summary::mean, typical_utilisation), "%");
  add("temperature", across(tracks, Summary::max, peak_of(&DeviceSample::celsius)), "C");
  add("clock", across(tracks, Summary::min, typical_of(&DeviceSample::clock_mhz)), "MHz");

  const MaybeNumber watts =
      across(tracks, Summary::mean, typical_of(&DeviceSample::watts), devices);
  add("power", watts, "W");
  if (const MaybeNumber seconds = value_of(figures, kWallTime)) {
    add(kEnergy, across(tracks, Summary::mean, mean_watts, devices * *seconds), "J", Better::lower);
  }
  if (const auto efficiency = work_per_joule(figures, watts, devices))
    figures.emplace(kWorkPerJoule, *efficiency);
}

}  // namespace

void add_telemetry(const Telemetry& telemetry, RunResult& run) {
  const std::vector<Track> tracks = tracks_of(telemetry);
  warn_of_conditions(tracks, run.warnings);
  if (std::ranges::any_of(tracks, was_shared)) run.facts[kSharedDeviceFact] = "yes";
  if (telemetry.stopped_early) {
    run.warnings.emplace_back(
        "the device sampler stopped early, so there is no sampled memory or energy");
  } else {
    add_figures(tracks, run.metrics);
  }
}

}  // namespace runbench::measure
