#include "parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "formats/text.hpp"

namespace runbench::tft {
namespace {

using namespace std::string_view_literals;
using scan::contains;

bool is_measurement(const Record& record) {
  return record.kind == Record::Kind::step || record.kind == Record::Kind::summary;
}

/// Other models log PARAMETER records all through a run, so the label alone means little.
bool opens_tft_run(const Record& record) {
  return record.place == "PARAMETER" && record.has("sample_data") && record.has("batch_size");
}

/// The unit of a key under which another model logs its training speed, or else nothing.
std::optional<std::string_view> unit_of_training_rate(std::string_view key) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kRates{{
      {"train.total_ips", "samples/s"},
      {"train_throughput", "samples/s"},
      {"throughput_train", "samples/s"},
      {"training_sequences_per_second", "sequences/s"},
      {"train_items_per_sec", "items/s"},
      {"train_frames/s", "frames/s"},
      {"train_tokens/s", "tokens/s"},
      {"tokens/s", "tokens/s"},
      {"train_words/s", "words/s"},
  }};
  const auto* const found = std::ranges::find(kRates, key, [](auto& rate) { return rate.first; });
  return found == kRates.end() ? std::nullopt : std::optional(found->second);
}

/// The failures that are particular to TFT. They reach the console only.
void read_error(std::string_view line, Samples& out) {
  if (contains(line, "os.sched_setaffinity(")) {
    out.fail(FailureKind::exit, "TFT could not set its CPU affinity",
             "the job may not be allowed the cores beside its GPU; try --affinity disabled");
  } else if (const auto error = scan::after(line, "FileNotFoundError: ");
             error && contains(*error, ".bin'")) {
    out.fail(FailureKind::usage, fmt::format("FileNotFoundError: {}", *error),
             "prepare the data with TFT's scripts/get_data.sh, or name it with --data-root");
  }
}

}  // namespace

TftParser::TftParser(const Value& settings) : chosen_(settings), warmup_(chosen_.steps()) {
  if (!warmup_ && !settings["warmup"].is_null())
    warmup_ = static_cast<int>(settings["warmup"].integer());
  attempt_.timing = Timing(warmup_.value_or(kWarmupSince2023));
}

bool TftParser::detect(std::string_view line) const {
  if (opens_file_record(line)) return true;
  const std::optional<Record> record = read_record(line);
  return record && (contains(line, "DLL ") || opens_tft_run(*record) || record->has("items/s") ||
                    record->has("test_p50"));
}

void TftParser::parse(std::string_view line, Samples& out) {
  std::optional<Record> record = read_record(line);
  if (!record) {
    if (opens_file_record(line)) ++damaged_lines_;
    return read_error(line, out);
  }
  if (attempt_.measurements == 0) form_ = record->form;
  if (record->form == form_) {
    take(*record, out);
  } else if (record->form == Record::Form::file) {
    held_.push_back(std::move(*record));
  }
}

void TftParser::take(const Record& record, Samples& out) {
  const bool clock_restarted =
      !is_measurement(record) && record.elapsed && *record.elapsed < attempt_.elapsed;
  if (attempt_.measurements > 0 && (clock_restarted || opens_tft_run(record))) restart(out);
  attempt_.elapsed = record.elapsed.value_or(0);
  if (is_measurement(record)) ++attempt_.measurements;
  switch (record.kind) {
    case Record::Kind::step: return take_step(record, out);
    case Record::Kind::summary: return take_summary(record, out);
    case Record::Kind::label: return take_parameters(record);
    case Record::Kind::metadata: attempt_.units[record.place] = record.unit;
  }
}

void TftParser::take_parameters(const Record& record) {
  if (!opens_tft_run(record)) return;
  // This option came in the same change as the longer warm-up.
  const int warmup = record.has("disable_benchmark") ? kWarmupSince2023 : kWarmupBefore2023;
  const auto batch = record.number("batch_size");
  const auto gpus = record.number("distributed_world_size");
  attempt_.timing =
      Timing(warmup_.value_or(warmup),
             batch && gpus ? std::optional(batch->value * gpus->value) : std::nullopt);
}

void TftParser::take_step(const Record& record, Samples& out) {
  const std::int64_t step = number_of(record.place);
  if (record.fields.size() == 1 && record.has("epoch")) return attempt_.timing.begin_epoch(step);

  // TFT validates under the number of the step that comes next.
  const Samples::Point at{.step = step,
                          .phase = record.has("val_items/s") ? Phase::evaluation : Phase::training};
  for (const auto& [key, number, text] : record.fields) {
    if (!number) {
      if (key.ends_with("loss") || key == "items/s"sv || unit_of_training_rate(key))
        out.unreadable(key, text);
      continue;
    }
    if (key == "items/s"sv) {
      attempt_.timing.add(step, *number, out);
      continue;
    }
    if (attempt_.described.add(key).is_new) describe(key, Summary::median, out);
    out.add(key, *number, at);
    // Unless the user says otherwise, the first step is left out, as it includes start-up.
    if (key == attempt_.other_rate.key)
      attempt_.other_rate.add_step(number->value, chosen_.steps().value_or(1));
    if (key == "loss"sv && !std::isfinite(number->value)) attempt_.has_diverged = true;
  }
}

void TftParser::take_summary(const Record& record, Samples& out) {
  for (const auto& [key, number, text] : record.fields) {
    if (!number) continue;
    if (key != "average_ips") {
      attempt_.described.add(key);
      describe(key, Summary::last, out);  // A model's own total beats the median of its steps.
      out.add(key, *number);
      if (key == attempt_.other_rate.key) attempt_.other_rate.closing = number;
    } else if (chosen_.steps()) {
      continue;  // It has TFT's own warm-up.
    } else if (number->value != 0) {
      attempt_.has_throughput = true;
      out.add("throughput", *number);
    } else {
      out.fail(FailureKind::no_metrics, "average_ips is 0: the run was too short to time a step",
               kSampleMore);
    }
  }
  attempt_.is_complete = true;
  out.complete();
}

/// Plain steps keep their numbers. Once any other kind appears, all are counted in order.
std::int64_t TftParser::number_of(const std::string& place) {
  const bool is_plain = attempt_.numbered.empty() && std::ranges::all_of(place, scan::is_digit);
  std::optional<std::int64_t> step = is_plain ? scan::as_step(scan::number(place)) : std::nullopt;
  if (!step) step = count_in_order(place);
  attempt_.next_step = std::max(attempt_.next_step, *step + 1);
  return *step;
}

std::int64_t TftParser::count_in_order(const std::string& place) {
  constexpr std::size_t kRecent = 4096;
  if (const auto earlier = attempt_.numbered_before.find(place);
      earlier != attempt_.numbered_before.end())
    return earlier->second;
  if (attempt_.numbered.size() == kRecent && !attempt_.numbered.contains(place))
    attempt_.numbered_before = std::exchange(attempt_.numbered, {});
  return attempt_.numbered.try_emplace(place, attempt_.next_step).first->second;
}

/// Of the metadata only the unit is taken: TFT's own has a goal of "MIMIMIZE".
void TftParser::describe(const std::string& key, Summary summary, Samples& out) {
  out.describe({.name = key, .unit = attempt_.units[key], .summary = summary, .detail = true});
  if (attempt_.other_rate.key.empty() && unit_of_training_rate(key)) attempt_.other_rate.key = key;
  attempt_.has_throughput |= key == "throughput";
}

void TftParser::OtherRate::add_step(double rate, int warmup) {
  if (!(rate > 0) || seen++ < warmup) return;
  ++steps;
  seconds_per_item += 1 / rate;
}

/// A model other than TFT has no `average_ips`, so its own speed is the throughput.
void TftParser::add_other_rate(Samples& out) const {
  const OtherRate& rate = attempt_.other_rate;
  if (attempt_.has_throughput || (!rate.closing && rate.steps == 0)) return;
  out.describe({.name = "throughput", .unit = std::string(*unit_of_training_rate(rate.key))});
  out.add("throughput", rate.closing ? *rate.closing : Number{rate.steps / rate.seconds_per_item});
}

/// A closing average has its own warm-up, so only the steps can give a speed with another.
void TftParser::add_rate_after_warmup(Samples& out) const {
  const OtherRate& other = attempt_.other_rate;
  if (const std::optional<double> rate = attempt_.timing.rate()) {
    out.add("throughput", {*rate});
  } else if (other.steps > 0) {
    out.describe({.name = "throughput", .unit = std::string(*unit_of_training_rate(other.key))});
    out.add("throughput", {other.steps / other.seconds_per_item});
  } else if (attempt_.is_complete || attempt_.has_throughput) {
    out.fail(FailureKind::no_metrics,
             fmt::format("the log has no step with a known speed after a warm-up of {}",
                         *chosen_.steps()),
             "run more steps, or lower or leave out --warmup");
  }
}

void TftParser::restart(Samples& out) {
  attempt_ = {.timing = Timing(warmup_.value_or(kWarmupSince2023))};
  out.begin_attempt();
}

void TftParser::finish(Samples& out) {
  const auto in_file = static_cast<std::size_t>(std::ranges::count_if(held_, is_measurement));
  // A failure found now would have no line, so a run that diverged keeps the console's account.
  if (in_file > 0 && in_file >= attempt_.measurements && !attempt_.has_diverged) {
    restart(out);
    for (const Record& record : held_) take(record, out);
  }
  attempt_.timing.finish(out);
  if (chosen_.steps()) {
    add_rate_after_warmup(out);
  } else {
    add_other_rate(out);
  }
  chosen_.record(out);
  if (damaged_lines_ == 0) return;
  const std::string damaged = formats::counted(damaged_lines_, "damaged DLLogger record");
  out.warn("left out " + damaged);
  if (damaged_lines_ > std::max<std::size_t>(attempt_.measurements, 1)) {
    out.fail(FailureKind::no_metrics,
             fmt::format("the log has {}, and only {} that could be read", damaged,
                         attempt_.measurements),
             "check whether a terminal wrapped the lines, or several jobs wrote to one file");
  }
}

}  // namespace runbench::tft
