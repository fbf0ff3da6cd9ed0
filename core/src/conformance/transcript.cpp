#include "conformance/transcript.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "loader/contract.hpp"
#include "logs/line_splitter.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin/detail/wire.hpp"

namespace runbench::conformance {

SampleLog SampleLog::read(const std::filesystem::path& file) {
  SampleLog log{file};
  logs::for_each_line(file, [&](std::string_view text, std::int64_t number) {
    log.lines.push_back({std::string(text), static_cast<std::uint64_t>(number)});
    return true;
  });
  if (log.lines.empty()) throw Error(fmt::format("'{}' is empty", log.name));
  return log;
}

SampleLog SampleLog::synthetic(const std::vector<Metric>& metrics) {
  struct Layout {
    const char* start;
    const char* field;
    const char* end = "";
  };
  constexpr std::array kLayouts{Layout{"step: {}", "  {}: {}"}, Layout{"step={}", " {}={}"},
                                Layout{"step {}", " {} {}"},
                                Layout{R"({{"step": {})", R"(, "{}": {})", "}"}};
  constexpr int kSteps = 20;
  SampleLog log{.name = "a made-up log", .is_synthetic = true};
  for (const Layout& layout : kLayouts) {
    for (int count = 0; count < kSteps; ++count) {
      const std::size_t step = log.lines.size() + 1;
      std::string text = fmt::format(fmt::runtime(layout.start), step);
      for (const Metric& metric : metrics)
        text += fmt::format(fmt::runtime(layout.field), metric.name, count + 0.25);
      log.lines.push_back({text + layout.end, step});
    }
  }
  return log;
}

template <class Call>
void Transcript::unless_refused(Call call) {
  try {
    if (!has_refused_) call();
  } catch (const Error& error) {
    if (loader::is_plugin_fault(error)) throw;
    entries_.push_back({0, fmt::format("the error '{}'", error.what())});
    has_refused_ = true;
  }
}

bool Transcript::detects(const SampleLine& line) {
  const runbench_line view{{line.text.data(), line.text.size()}, line.number};
  return parser_.detect({&view, 1}) > 0;
}

void Transcript::parse(std::span<const SampleLine> chunk) {
  std::string& buffer = buffers_.emplace_back();
  for (const SampleLine& line : chunk) buffer += line.text;
  std::vector<runbench_line> views;
  const char* next = buffer.data();
  for (const auto& [text, number] : chunk) {
    views.push_back({{next, text.size()}, number});
    next += text.size();
  }
  unless_refused([&] { parser_.parse(views, *this); });
  std::ranges::fill(buffer, '#');
}

void Transcript::read_run(const SavedRun& run) {
  unless_refused([&] { parser_.read_run(run, *this); });
}

void Transcript::finish() {
  unless_refused([&] { parser_.finish(*this); });
}

void Transcript::take(std::span<const runbench_sample> samples, std::span<const double> times) {
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const runbench_sample& sample = samples[i];
    if (sample.metric >= names_.size())
      throw loader::plugin_fault("the parser used a metric that it never named");
    const std::string& name = *metrics_.reported.insert(names_[sample.metric]).first;
    entries_.push_back({sample.line, fmt::format("{} = {} (step {}, rank {}, phase {}, {} digits)",
                                                 name, sample.value, sample.step, sample.rank,
                                                 sample.phase, sample.digits)});
    if (!times.empty() && !std::isnan(times[i]))
      entries_.back().text += fmt::format(" at time {}", times[i]);
  }
}

void Transcript::take(const detail::Event& event) {
  if (event.kind == detail::Event::Kind::name) return names_.push_back(event.text);
  if (event.metric) metrics_.described.insert(event.metric->name);
  std::string text = "the event " + detail::name_of(event.kind);
  for (const std::string& part :
       {event.failure ? detail::name_of(*event.failure) : "", event.text, event.value, event.hint,
        event.metric ? detail::to_wire(detail::encode(*event.metric)) : ""}) {
    if (!part.empty()) text += fmt::format(" '{}'", part);
  }
  entries_.push_back({static_cast<std::uint64_t>(event.line), std::move(text)});
}

}  // namespace runbench::conformance
