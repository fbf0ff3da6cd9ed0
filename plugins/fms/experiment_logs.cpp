#include "experiment_logs.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <fstream>
#include <map>

#include "columns.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "metrics.hpp"
#include "parser.hpp"

namespace runbench::fms {
namespace fs = std::filesystem;
namespace {

/// Calls `visit(line, number)`. A file that is absent has no lines.
template <class Visit>
void for_each_line(const fs::path& path, Visit&& visit) {
  std::ifstream file(path, std::ios::binary);
  std::int64_t number = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.ends_with('\r')) line.pop_back();
    visit(line, ++number);
  }
}

/// Keeps the last value of each metric that the parser delivers, and the series by which the core
/// tells whether anything was trained.
class RunBuilder {
 public:
  explicit RunBuilder(RunResult& run) : run_(run) {}

  /// Calls `read(samples)`, and attributes what it delivers to that line of the file.
  template <class Read>
  void take(const fs::path& file, std::int64_t line, Read&& read) {
    Samples samples(batch_);
    read(samples);
    for (const detail::Event& event : batch_.events) take(event, file, line);
    for (const runbench_sample& sample : batch_.samples) take(sample);
    batch_.events.clear();
    batch_.samples.clear();
  }

  bool is_closed() const { return is_closed_; }

 private:
  void take(const detail::Event& event, const fs::path& file, std::int64_t line) {
    using Kind = detail::Event::Kind;
    if (event.kind == Kind::name) names_.push_back(event.text);
    if (event.kind == Kind::metric) units_[event.metric->name] = event.metric->unit;
    if (event.kind == Kind::warning && !includes(run_.warnings, event.text))
      run_.warnings.push_back(event.text);
    if (event.kind == Kind::failure && !run_.failure)
      run_.failure = {*event.failure, event.text, event.hint, file, line};
    if (event.kind == Kind::attempt) run_ = {.failure = run_.failure};
    if (event.kind == Kind::attempt || event.kind == Kind::complete)
      is_closed_ = event.kind == Kind::complete;
  }

  void take(const runbench_sample& sample) {
    const std::string& name = names_[sample.metric];
    Figure& figure = run_.metrics[name] = figure_of(name, sample.value);
    if (const auto unit = units_.find(name); unit != units_.end()) figure.unit = unit->second;
    run_.steps = std::max(run_.steps, sample.step);
    if (sample.step < 0 || (name != "loss" && name != "grad_norm")) return;
    run_.curves[name].values.push_back(sample.value);
    run_.curves[name].steps.push_back(sample.step);
  }

  RunResult& run_;
  detail::Batch batch_;
  std::vector<std::string> names_;
  std::map<std::string, std::string> units_;
  bool is_closed_ = false;
};

/// The closing record as results.json keeps it, for a directory whose logs were thrown away.
Record closing_record_in(const Value& summary) {
  Record record;
  for (const auto& [name, value] : summary.map()) {
    const bool is_figure = value.is_number() ? name != "num_gpus" : name.starts_with("train_");
    if (is_figure && value.if_number()) record.fields.push_back({name, {value.number()}});
  }
  return record;
}

struct Errors {
  std::optional<Failure> first;
  bool ended_the_job = false;  ///< The trainer or its launcher said so.
};

/// Finds the line; the core tells its kind. A traceback may start behind a progress bar, a rank or
/// a logger's prefix.
Errors errors_in(const fs::path& file) {
  static const RE2 exception(
      R"(^(?:\[rank\d+\]: ?)?((?:\w+\.)*\w*(?:Error|Exception|Interrupt)\b.*))", RE2::Latin1);
  constexpr std::size_t kMessageWidth = 300;
  Errors errors;
  bool in_traceback = false;
  for_each_line(file, [&](const std::string& line, std::int64_t number) {
    std::string message;
    if (scan::contains(line, "Traceback (most recent call last)")) {
      in_traceback = true;
      errors.ended_the_job |= scan::contains(line, "sft_trainer.py");
    } else if (scan::contains(line, "failed (exitcode: ")) {
      errors.ended_the_job = true;
      message = line.substr(line.find("failed (exitcode: "));
    } else if (in_traceback) {
      in_traceback = !RE2::PartialMatch(line, exception, &message);
    }
    if (message.empty() || errors.first) return;
    errors.first = {FailureKind::exit,
                    formats::shortened(formats::valid_utf8(message), kMessageWidth),
                    {},
                    file,
                    number};
  });
  return errors;
}

/// Rows are `timestamp, name, index, 36000 MiB`. Any other, such as one with `[N/A]`, is skipped.
void add_sampled_memory(const fs::path& file, Experiment& experiment) {
  struct Usage {
    double first;
    double largest;
  };
  std::map<std::string, Usage> devices;
  for_each_line(file, [&](const std::string& line, std::int64_t /*number*/) {
    const std::vector<std::string> cells = formats::split_list(line, ",");
    if (cells.size() != 4 || !cells[3].ends_with(" MiB")) return;
    const auto used = scan::number(formats::replaced(cells[3], " MiB", ""));
    if (!used) return;
    Usage& usage = devices.try_emplace(cells[2], Usage{used->value, used->value}).first->second;
    usage.largest = std::max(usage.largest, used->value);
    experiment.device = cells[1];
  });
  if (devices.empty()) return;

  double growth = 0;
  double largest = 0;
  for (const auto& [index, usage] : devices) {
    growth += usage.largest - usage.first;
    largest = std::max(largest, usage.largest);
  }
  Figures& metrics = experiment.run.metrics;
  metrics[kSampledMemory] = figure_of(kSampledMemory, growth / static_cast<double>(devices.size()));
  metrics.try_emplace("peak_memory", Figure{largest / kMibPerGib, "GiB", Better::lower, "sampled"});
}

void settle_status(const fs::path& directory, const Value& summary, bool is_closed,
                   RunResult& run) {
  const Errors errors = errors_in(directory / "stderr");
  if (!run.failure && (errors.ended_the_job || !is_closed)) run.failure = errors.first;
  if (!run.failure && errors.first)
    run.warnings.push_back("stderr shows an error that did not fail the run: " +
                           errors.first->message);

  if (!run.failure && !is_closed && summary.is_null()) {
    run.status = Status::incomplete;
    run.warnings.emplace_back("the experiment has no closing record and no results.json");
    return;
  }
  if (!run.failure && !is_closed) {
    run.failure = {FailureKind::no_metrics, "the trainer ended without a closing record",
                   "it may have been killed; see the end of stderr", directory / "stdout"};
  }
  run.status = run.failure ? Status::failed : Status::ok;
}

}  // namespace

Experiment read_experiment(const fs::path& directory, const Value& summary) {
  Experiment experiment;
  RunResult& run = experiment.run;
  if (summary["dry_run"] == true) return experiment;

  const fs::path log = directory / "stdout";
  TrainerParser parser;
  RunBuilder builder(run);
  for_each_line(log, [&](const std::string& line, std::int64_t number) {
    builder.take(log, number, [&](Samples& out) { parser.parse(line, out); });
  });
  builder.take(directory / "results.json", 0, [&](Samples& out) {
    const Record kept = closing_record_in(summary);
    if (!builder.is_closed() && kept.kind() == Record::Kind::closing) parser.read(kept, out);
    parser.finish(out);
  });
  add_sampled_memory(directory / "gpu_memory_logs.csv", experiment);
  for (const Metric& metric : described_metrics()) {
    if (!metric.detail) run.metrics.try_emplace(metric.name, figure_of(metric.name, std::nullopt));
  }
  settle_status(directory, summary, builder.is_closed(), run);
  return experiment;
}

}  // namespace runbench::fms
