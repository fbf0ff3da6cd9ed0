#include "measure/log_reader.hpp"

#include <algorithm>
#include <future>
#include <limits>

#include "measure/explanation.hpp"
#include "measure/metrics.hpp"
#include "measure/speed.hpp"

namespace runbench::measure {
namespace {

std::string_view text_of(const runbench_line& line) { return {line.text.data, line.text.size}; }

std::vector<runbench_line> possible_errors_in(loader::Lines lines,
                                              const logs::ErrorMatcher& errors) {
  std::vector<runbench_line> candidates;
  for (const runbench_line& line : lines) {
    if (errors.may_show_error(text_of(line))) candidates.push_back(line);
  }
  return candidates;
}

}  // namespace

template <class Call>
void LogReader::call_parser(Call call) {
  if (is_broken()) return;
  try {
    call();
  } catch (const Error& error) {
    findings_.parser_fault = {
        FailureKind::no_metrics, error.what(),
        "the raw log is kept; 'runbench parse' reads it again once the parser is fixed", file_};
  }
}

LogReader::LogReader(const Reading& reading, loader::Catalog& catalog, std::string console,
                     std::vector<std::string> curves, std::optional<std::int64_t> last_step)
    : request_{.curves = std::move(curves), .console = console},
      file_(std::move(console)),
      max_steps_(reading.max_steps) {
  findings_.console = file_;
  call_parser([&] {
    request_.metrics = metrics_of(reading, catalog);
    int warmup = 0;
    for (const Metric& metric : request_.metrics) {
      const bool is_stated = reading.warmup != 0 ||
                             std::ranges::count(reading.metrics, metric.name, &Metric::name) > 0;
      if (!is_stated || metric.warmup == kAutoWarmup || !has_sustained_speed(metric)) continue;
      findings_.facts[warmup_fact(metric.name)] = std::to_string(metric.warmup);
      request_.stated_warmups.insert(metric.name);
      warmup = std::max(warmup, metric.warmup);
    }
    std::vector<ErrorPattern> errors;
    for (const ParserChoice& choice : reading.parsers) {
      const loader::LoadedPlugin& plugin = catalog.load(choice.plugin);
      const std::vector<ErrorPattern>& own = plugin.description().errors;
      errors.insert(errors.end(), own.begin(), own.end());
      // A parser that keeps its first record apart must know that the summary does so already.
      Value settings = choice.settings;
      if (reading.warmup > 0) settings.set("left_out_steps", reading.warmup);
      if (max_steps_ > 0) settings.set("step_cap", max_steps_);
      sources_.push_back(
          {plugin.parser(settings), Collector(plugin.description().records_are_steps, warmup)});
      sources_.back().collector.begin_file(file_, true);
      sources_.back().is_general = plugin.description().priority == Priority::low;
      sources_.back().declares_errors = !own.empty();
      if (max_steps_ > 0) sources_.back().cap.emplace(sources_.back().collector, last_step);
    }
    causes_ = logs::CauseFinder(logs::ErrorMatcher(std::move(errors)));
  });
}

void LogReader::feed(std::string_view bytes) { read(splitter_.feed(bytes)); }

void LogReader::feed_with_read_ahead(logs::LogFile& file) {
  struct Segment {
    std::size_t bytes = 0;
    logs::LineBuffer buffer;
    std::vector<runbench_line> candidates;
  };
  const auto prepare = [&](Segment& segment) {
    const std::string_view bytes = file.read();
    segment.bytes = bytes.size();
    segment.candidates = possible_errors_in(splitter_.feed(bytes), causes_.matcher());
    splitter_.trade(segment.buffer);
  };
  Segment current;
  Segment next;
  for (prepare(current); current.bytes > 0; std::swap(current, next)) {
    const bool is_worth_a_thread = current.bytes >= logs::kLargestChunk / 4;
    std::future<void> ahead = std::async(
        is_worth_a_thread ? std::launch::async | std::launch::deferred : std::launch::deferred,
        prepare, std::ref(next));
    read(current.buffer.lines, current.candidates);
    ahead.get();
  }
}

void LogReader::end_file(bool whole) {
  read(splitter_.finish(whole));
  for (std::string& warning : splitter_.warnings())
    findings_.warnings.push_back(std::move(warning));
  splitter_ = {};
}

void LogReader::begin_file(const std::string& name) {
  file_ = name;
  for (Source& source : sources_) source.collector.begin_file(name, false);
}

Value LogReader::read_run(const std::string& plugin, const SavedRun& run) {
  if (request_.explanation != nullptr) attribute_to({.file = run.log.empty() ? run.path : ""});
  findings_.is_saved_run = true;
  // Reports show the last lines of a failure's file. A file that is read as a whole has no lines,
  // and may hold a job's credentials.
  if (run.log.empty()) begin_file("");
  Value settings;
  for (Source& source : sources_) {
    if (source.parser.plugin() != plugin) continue;
    call_parser([&] { settings = source.parser.read_run(run, source.sink()); });
  }
  return settings;
}

bool LogReader::read_runs_in(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) return false;
  for (Source& source : sources_) {
    std::optional<SavedRuns> found;
    call_parser([&] { found = source.parser.find_runs(path); });
    if (!found) continue;
    for (const SavedRun& run : found->runs) read_run(source.parser.plugin(), run);
    return true;
  }
  return false;
}

/// Parses a few hundred lines at a time, so that their samples stay in the processor's cache. An
/// explanation needs them one by one, and so does a cap.
void LogReader::parse(loader::Lines lines) {
  const std::size_t batch_size = request_.explanation != nullptr || max_steps_ > 0 ? 1 : 256;
  for (std::size_t done = 0; done < lines.size(); done += batch_size) {
    const loader::Lines batch = lines.subspan(done, std::min(batch_size, lines.size() - done));
    if (request_.explanation != nullptr) {
      attribute_to({file_, static_cast<std::int64_t>(batch.front().number),
                    std::string(text_of(batch.front()))});
    }
    for (Source& source : sources_) {
      if (source.cap && source.cap->is_passed() && file_ == findings_.console) continue;
      call_parser([&] { source.parser.parse(batch, source.sink()); });
      if (source.cap) source.cap->follow_bar(text_of(batch.front()));
    }
  }
}

void LogReader::attribute_to(Origin origin) {
  const auto shared = std::make_shared<const Origin>(std::move(origin));
  for (Source& source : sources_) source.collector.attribute_to(shared);
}

void LogReader::read(loader::Lines lines) {
  read(lines, file_ == findings_.console ? possible_errors_in(lines, causes_.matcher())
                                         : std::vector<runbench_line>());
}

/// The parsers stop at each line that may show an error, since what an error means depends on how
/// far training had come.
void LogReader::read(loader::Lines lines, loader::Lines candidates) {
  if (file_ != findings_.console || lines.empty()) return parse(lines);
  std::size_t parsed = 0;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const bool is_candidate =
        !candidates.empty() && candidates.front().text.data == lines[i].text.data;
    if (is_candidate) candidates = candidates.subspan(1);
    if (!is_candidate && !causes_.needs_every_line()) continue;
    parse(lines.subspan(parsed, i + 1 - parsed));
    parsed = i + 1;
    examine(lines[i]);
  }
  parse(lines.subspan(parsed));
  report_progress();
  read_start_and_end(lines);
  findings_.last_line = text_of(lines.back());
  findings_.last_line_number = static_cast<std::int64_t>(lines.back().number);
}

/// Settings come first and the reason for an end comes last, so the lines between are not searched.
/// The drawings of a progress bar share one line number, so only the last few are read.
void LogReader::read_start_and_end(loader::Lines lines) {
  constexpr std::size_t kLinesOfSettings = 2000;
  constexpr std::ptrdiff_t kLastDrawings = 8;
  Statements& statements = findings_.statements;
  for (const runbench_line& line :
       lines.first(std::min(lines.size(), kLinesOfSettings - first_lines_))) {
    statements.read_settings(text_of(line));
    ++first_lines_;
  }
  const Progress progress = console_progress();
  if (progress.last_line == 0) return;
  auto end = lines.begin();
  for (const std::int64_t number : std::set{progress.recovered_line, progress.last_line}) {
    const auto wanted = static_cast<std::uint64_t>(number);
    const auto first = std::ranges::lower_bound(lines, wanted, {}, &runbench_line::number);
    end = std::ranges::upper_bound(lines, wanted, {}, &runbench_line::number);
    for (auto line = end - std::min(end - first, kLastDrawings); line != end; ++line) {
      plan_.add(text_of(*line));
      statements.read_step(text_of(*line));
    }
    // A message may be printed behind an unfinished bar.
    if (first != end && number == progress.last_line && plan_.is_bar()) --end;
  }
  for (const runbench_line& line : loader::Lines(end, lines.end()))
    statements.read_after_step(text_of(line), static_cast<std::int64_t>(line.number));
}

void LogReader::examine(const runbench_line& line) {
  using enum logs::CauseFinder::Stage;
  if (std::ranges::any_of(sources_,
                          [](const Source& it) { return it.cap && it.cap->is_reached(); }))
    return;
  report_progress();
  const Progress progress = console_progress();
  causes_.examine(text_of(line), static_cast<std::int64_t>(line.number),
                  progress.closing_line > progress.last_line ? finished
                  : progress.last_line > 0                   ? training
                                                             : starting);
  skips_.add(text_of(line), static_cast<std::int64_t>(line.number), latest_step().value_or(-1));
  const std::optional<Failure> fatal = causes_.take_declared();
  for (Source& source : sources_) {
    if (fatal && source.declares_errors)
      source.collector.fail(fatal->kind, fatal->message, fatal->hint, fatal->line);
  }
}

/// Tells the cause finder about the restarts and the steps that the parsers have seen.
void LogReader::report_progress() {
  for (Source& source : sources_) {
    for (const Restart& restart : source.collector.take_restarts()) {
      causes_.forget_before(restart.recovered_line);
      causes_.note_restart(restart.failure);
    }
  }
  causes_.forget_before(console_progress().recovered_line);
}

void LogReader::add_errors() {
  const Progress progress = console_progress();
  causes_.forget_before(progress.recovered_line);
  findings_.error = causes_.first_cause();
  if (findings_.error) findings_.error->failure.file = findings_.console;
  findings_.error_sources = causes_.sources();
  findings_.restarted_after = causes_.restarted_after();
  if (findings_.restarted_after) {
    findings_.restarted_after->file = findings_.console;
    findings_.restarted_after->message += " (the job then started again)";
  }
  // Where the steps went to another file, only an error at the very end is known to come after
  // them.
  constexpr std::int64_t kVeryEnd = 10;
  const bool steps_are_elsewhere =
      (findings_.steps > 0 || has_steps_elsewhere_) && progress.last_line == 0;
  findings_.ends_in_error = causes_.ends_in_error(
      steps_are_elsewhere ? findings_.last_line_number - kVeryEnd + 1 : progress.last_line,
      progress.closing_line);
  // A script may end a helper once training has finished, and dash then prints only `Terminated`.
  if (const auto& error = findings_.error; error && error->is_termination) {
    const std::int64_t end_line = findings_.statements.end_line;
    if (findings_.is_at_total || (end_line > 0 && end_line < error->failure.line))
      findings_.ends_in_error = false;
  }
}

Progress LogReader::console_progress() const {
  Progress furthest;
  for (const Source& source : sources_) {
    const Progress& own = source.collector.progress();
    furthest = {furthest.new_steps + own.new_steps, std::max(furthest.last_line, own.last_line),
                std::max(furthest.recovered_line, own.recovered_line),
                std::max(furthest.closing_line, own.closing_line)};
  }
  return furthest;
}

std::optional<CapPoint> LogReader::find_cap() const {
  for (const Source& source : sources_) {
    if (const auto point = source.cap ? source.cap->find(max_steps_) : std::nullopt) return point;
  }
  return std::nullopt;
}

std::uint64_t LogReader::progress() const { return console_progress().new_steps; }

std::optional<std::int64_t> LogReader::latest_step() const {
  std::optional<std::int64_t> latest;
  for (const Source& source : sources_)
    latest = std::max(latest, source.collector.attempt().steps.highest());
  return latest;
}

Figures LogReader::latest_values() const {
  Figures latest;
  for (const Source& source : sources_) {
    const std::vector<Series>& series = source.collector.attempt().series;
    for (std::size_t i = 0; i < series.size(); ++i) {
      if (series[i].empty()) continue;
      const Metric& logged = source.collector.metrics()[i];
      const auto described = std::ranges::find(request_.metrics, logged.name, &Metric::name);
      const Metric& metric = described != request_.metrics.end() ? *described : logged;
      latest[logged.name] = {series[i].values().back(),
                             logged.unit.empty() ? metric.unit : logged.unit, metric.better};
    }
  }
  return latest;
}

void LogReader::finish_source(Source& source) {
  if (source.cap) source.cap->end_input();
  call_parser([&] { source.parser.finish(source.sink()); });
  const std::size_t named_metrics = source.collector.metrics().size();
  if (wall_seconds_ > 0) source.collector.leave_out_clock_jump(wall_seconds_);
  source.collector.add_step_times();
  const Collector::Attempt& attempt = source.collector.attempt();
  findings_.steps = std::max(findings_.steps, attempt.steps.size());
  if (attempt.complete)
    findings_.is_end_guessed =
        source.is_general && (findings_.is_end_guessed || !findings_.complete);
  findings_.complete |= attempt.complete;
  findings_.facts.insert(attempt.facts.begin(), attempt.facts.end());
  findings_.facts.merge(attempt.check.states());
  findings_.has_timed_steps |= source.collector.metrics().size() > named_metrics;
  if (!findings_.declared) findings_.declared = attempt.failure;
  if (!findings_.training_failure) findings_.training_failure = attempt.check.failure();
  if (auto doubt = attempt.check.doubt_about_last_norm()) findings_.doubt_about_last_norm = doubt;
  if (auto doubt = attempt.check.doubt_about_zero_norms()) findings_.doubt_about_zero_norms = doubt;
  findings_.has_falling_loss |= attempt.check.has_falling_loss();
  if (!findings_.cut_short) findings_.cut_short = attempt.cut_short;
  for (std::string& warning : source.collector.warnings())
    findings_.warnings.push_back(std::move(warning));
}

Findings LogReader::finish(const std::string& error_log) && {
  findings_.cap = find_cap();
  if (request_.explanation != nullptr) attribute_to({});
  std::vector<Collector*> collectors;
  for (Source& source : sources_) {
    collectors.push_back(&source.collector);
    finish_source(source);
  }
  if (request_.explanation != nullptr) *request_.explanation += explain_fields(findings_.facts);
  static_cast<Measurements&>(findings_) = measure_series(collectors, request_);
  for (auto& [name, figure] : findings_.figures) {
    if (auto scope = findings_.facts.extract(kScopeFact + name)) figure.scope = scope.mapped();
  }
  if (!findings_.cap) findings_.stopped_at = plan_.early_stop();
  findings_.is_at_total = plan_.is_carried_out();
  findings_.skipped_to_the_end = skips_.failure(latest_step().value_or(-1), plan_.is_bar());
  if (findings_.skipped_to_the_end) findings_.skipped_to_the_end->file = findings_.console;
  findings_.unordered_skips = skips_.unordered();
  add_errors();
  if (!error_log.empty()) add_errors_in(error_log);
  return std::move(findings_);
}

/// The order of these errors and the steps is unknown. So the errors count as coming after the last
/// step of a run that did not finish, and before the last step of one that did.
void LogReader::add_errors_in(const std::string& error_log) {
  logs::CauseFinder causes(causes_.matcher());
  logs::for_each_line(error_log, [&](std::string_view line, std::int64_t number) {
    if (causes.needs_every_line() || causes.matcher().may_show_error(line))
      causes.examine(line, number, logs::CauseFinder::Stage::training);
    return true;
  });
  std::optional<logs::ErrorMatch> error = causes.first_cause();
  if (!error) return;
  error->failure.file = error_log;
  if (!findings_.error || error->rank <= findings_.error->rank) findings_.error = error;
  constexpr std::int64_t kAfterAll = std::numeric_limits<std::int64_t>::max() - 1;
  findings_.ends_in_error |= !findings_.complete || findings_.cut_short || error->fails_run ||
                             causes.ends_in_error(kAfterAll, kAfterAll);
}

}  // namespace runbench::measure
