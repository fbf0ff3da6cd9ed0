#include "baseline.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "formats/files.hpp"
#include "formats/json.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "formats/units.hpp"
#include "metrics.hpp"
#include "reporter.hpp"
#include "runbench/plugin/scanner.hpp"
#include "runbench/plugin/warmup.hpp"

namespace runbench::mindspeed {
namespace fs = std::filesystem;
namespace {

struct SeriesKey {
  const char* key;
  const char* metric;
};

constexpr const char* kLossList = "lm loss";
constexpr std::array<SeriesKey, 4> kSeriesKeys{{{kLossList, kLoss},
                                                {"grad norm", kGradNorm},
                                                {"time info", kStepTime},
                                                {"throughput", kThroughput}}};
constexpr const char* kMemoryList = "memo info";
constexpr const char* kAllocatedKey = "allocated memory";
constexpr const char* kMaxAllocatedKey = "max allocated memory";

constexpr const char* kHowToRecord =
    "every run leaves a baseline for each case in baseline_results/ of its result directory";

std::string margin_key(const std::string& metric) {
  const auto* series = std::ranges::find(kSeriesKeys, metric, &SeriesKey::metric);
  return std::string(series != kSeriesKeys.end() ? series->key : kMemoryList) + " margin";
}

int exponent_of(double value) {
  return value == 0 ? 0 : static_cast<int>(std::floor(std::log10(std::abs(value))));
}

/// Python drops trailing zeros, so 7.93933 may have been logged as 7.939330. A series was logged
/// with either a fixed number of digits or a fixed number of decimals. Each value gets the smaller
/// precision that those two formats imply.
void restore_dropped_zeros(Curve& curve) {
  int most_digits = 0;
  int most_decimals = 0;
  for (std::size_t i = 0; i < curve.values.size(); ++i) {
    most_digits = std::max(most_digits, curve.digits[i]);
    most_decimals = std::max(most_decimals, curve.digits[i] - 1 - exponent_of(curve.values[i]));
  }
  for (std::size_t i = 0; i < curve.values.size(); ++i)
    curve.digits[i] = std::min(most_digits, most_decimals + 1 + exponent_of(curve.values[i]));
}

Number finite_number(const Value& value, std::size_t index) {
  const auto number = value.if_number() ? scan::number(value.text()) : std::nullopt;
  if (number && std::isfinite(number->value)) return *number;
  throw Error(
      fmt::format("entry {} should be a finite number; found {}", index + 1, value.quoted()));
}

void append(Curve& curve, Number number) {
  curve.values.push_back(number.value);
  curve.digits.push_back(static_cast<int>(number.digits));
}

/// Returns the same figure that the core computes from a log's series.
std::optional<double> summary_of(const std::vector<double>& values, const Metric& metric) {
  if (metric.summary == Summary::last) return values.back();
  if (metric.summary == Summary::max) return std::ranges::max(values);
  const std::ptrdiff_t count = std::ssize(values) - metric.warmup;
  if (count <= 0) return std::nullopt;
  return std::accumulate(values.end() - count, values.end(), 0.0) / static_cast<double>(count);
}

class BaselineReader {
 public:
  explicit BaselineReader(const fs::path& file) : file_(file), text_(formats::read_text(file)) {}

  CaseResult read() && {
    if (text_.find_first_not_of(" \t\r\n") == std::string::npos)
      throw Error(Location{file_}, "the baseline is empty", kHowToRecord);
    const Value document = formats::parse_json(text_, file_);
    const std::vector<std::string> keys = formats::keys_of(document);
    for (const auto& [key, value] : document.map()) {
      try {
        if (std::ranges::count(keys, key) > 1) throw Error("it is given twice", "keep one of them");
        read_member(key, value);
      } catch (const Error& error) {
        throw Error(location_of(key), fmt::format("'{}': {}", key, error.what()), error.hint());
      }
    }
    if (!run_.curves.contains(kLoss)) {
      throw Error(location_of(kLossList), fmt::format("the baseline has no '{}' values", kLossList),
                  kHowToRecord);
    }
    run_.steps = std::ssize(run_.curves[kLoss].values);
    add_figures();
    return {.params = Value::Map{{kCase, file_.stem().string()}},
            .gates = std::move(gates_),
            .runs = {std::move(run_)}};
  }

 private:
  Location location_of(const std::string& key) const {
    const std::size_t at = text_.find('"' + key + '"');
    if (at == std::string::npos) return {file_};
    return {file_, 1 + static_cast<int>(std::ranges::count(text_.substr(0, at), '\n'))};
  }

  void read_member(const std::string& key, const Value& value) {
    std::vector<std::string> known{kMemoryList, kDeterministic};
    if (key == kMemoryList) read_memory(value.list());
    if (key == kDeterministic) run_.facts[kDeterministic] = Value(value.boolean()).text();
    for (const SeriesKey& series : kSeriesKeys) {
      known.emplace_back(series.key);
      if (key == series.key) read_series(series.metric, value.list());
    }
    for (Gate& gate : gates_) {
      if (key == known.emplace_back(margin_key(gate.metric)))
        gate.margin = formats::parse_fraction(value);
    }
    // Other keys are harmless, but a misspelt one would silently turn its check off.
    const auto meant = formats::closest(formats::lower_case(key), known);
    if (meant && std::ranges::count(known, key) == 0)
      throw Error("a baseline has no such key", fmt::format("did you mean '{}'?", *meant));
  }

  void read_series(const char* metric, const Value::List& values) {
    if (values.empty()) return;
    Curve& curve = run_.curves[metric];
    for (std::size_t i = 0; i < values.size(); ++i) append(curve, finite_number(values[i], i));
    restore_dropped_zeros(curve);
  }

  /// An entry is one rank's memory in MiB. For the FSDP2 trainer, it is one iteration's peak in
  /// GiB.
  void read_memory(const Value::List& entries) {
    std::vector<std::string> ranks;
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const auto amount = [&](const char* key) {
        if (entries[i][key].is_null()) throw Error(fmt::format("entry {} lacks '{}'", i + 1, key));
        return finite_number(entries[i][key], i);
      };
      const Number peak = amount(kMaxAllocatedKey);
      if (entries[i]["format"] == "fsdp2") {
        peaks_.push_back(peak.value);
        continue;
      }
      peaks_.push_back(peak.value / kMibPerGib);
      append(run_.curves[kMaxAllocated], peak);
      append(run_.curves[kAllocated], amount(kAllocatedKey));
      ranks.push_back(
          Value(entries[i]["rank"].if_number().value_or(static_cast<double>(i))).text());
    }
    if (!ranks.empty()) run_.facts[kMemoryRanks] = formats::join(ranks, ",");
  }

  void add_figures() {
    for (const Metric& metric : described_metrics()) {
      const auto curve = run_.curves.find(metric.name);
      const bool has_curve = curve != run_.curves.end();
      if (!has_curve && (metric.name != kPeakMemory || peaks_.empty())) continue;
      run_.metrics[metric.name] = {summary_of(has_curve ? curve->second.values : peaks_, metric),
                                   metric.unit, metric.better};
    }
  }

  fs::path file_;
  std::string text_;
  RunResult run_{.status = Status::ok};
  std::vector<Gate> gates_ = st_gates();
  std::vector<double> peaks_;
};

/// Returns the values with the digits that the log printed, which an exact comparison needs.
Value::List numerals_of(const RunResult& run, const char* metric) {
  const auto found = run.curves.find(metric);
  if (found == run.curves.end()) return {};
  const Curve& curve = found->second;
  Value::List numerals;
  for (std::size_t i = 0; i < curve.values.size(); ++i) {
    const int digits = i < curve.digits.size() ? curve.digits[i] : 0;
    const int decimals = std::max(1, digits - 1 - exponent_of(curve.values[i]));
    const std::string spelling = fmt::format("{:.{}f}", curve.values[i], decimals);
    const bool round_trips =
        formats::is_json_number(spelling) && Value(spelling).number() == curve.values[i];
    numerals.push_back(round_trips ? Value::numeral(spelling) : Value(curve.values[i]));
  }
  return numerals;
}

std::string fact_of(const RunResult& run, const char* name) {
  const auto found = run.facts.find(name);
  return found == run.facts.end() ? "" : found->second;
}

Value::List memory_entries(const RunResult& run) {
  const std::vector<std::string> ranks = formats::split_list(fact_of(run, kMemoryRanks), ",");
  const Value::List allocated = numerals_of(run, kAllocated);
  const Value::List peaks = numerals_of(run, kMaxAllocated);
  Value::List entries;
  for (std::size_t i = 0; i < std::min(allocated.size(), peaks.size()); ++i) {
    const Value rank = i < ranks.size() ? Value(Value(ranks[i]).number()) : Value(i);
    entries.emplace_back(
        Value::Map{{"rank", rank}, {kAllocatedKey, allocated[i]}, {kMaxAllocatedKey, peaks[i]}});
  }
  return entries;
}

}  // namespace

bool looks_like_baseline(const fs::path& file) {
  std::string head = formats::lower_case(formats::read_head(file, 4096));
  std::erase_if(head, [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; });
  // A Python dict then gets a JSON error, and is not read as a log.
  std::ranges::replace(head, '\'', '"');

  const bool is_named_json = file.extension() == ".json";
  if (head.empty() || head == "{}") return is_named_json;
  if (!is_named_json && !head.starts_with("{\"")) return false;
  return std::ranges::any_of(
      std::array{R"("lmloss)", R"("lm_loss":[)", R"("timeinfo)", R"("memoinfo)"},
      [&](const char* key) { return scan::contains(head, key); });
}

CaseResult read_baseline(const fs::path& file) { return BaselineReader(file).read(); }

void average_after(int records, const std::string& choice, CaseResult& baseline) {
  RunResult& run = baseline.runs.front();
  run.facts[kChosenWarmup] = choice;
  for (const Metric& metric : described_metrics(records)) {
    if (metric.summary == Summary::mean && run.curves.contains(metric.name))
      run.metrics[metric.name].value = summary_of(run.curves.at(metric.name).values, metric);
  }
}

void match_warmup(CaseResult& baseline, const CaseResult& other) {
  if (baseline.runs.empty() || !fact_of(baseline.runs.front(), kChosenWarmup).empty()) return;
  for (const RunResult& run : other.runs) {
    const std::string choice = fact_of(run, kChosenWarmup);
    // The curve records how many values the warm-up covered, which `auto` does not say.
    const auto timed = run.curves.find(run.curves.contains(kStepTime) ? kStepTime : kThroughput);
    if (!choice.empty() && timed != run.curves.end())
      return average_after(timed->second.warmup, choice, baseline);
  }
}

Value baseline_document(const RunResult& run) {
  Value document;
  for (const SeriesKey& series : kSeriesKeys)
    document.set(series.key, numerals_of(run, series.metric));
  document.set(kMemoryList, memory_entries(run));
  if (fact_of(run, kDeterministic) == "true") document.set(kDeterministic, true);
  return document;
}

}  // namespace runbench::mindspeed
