#include "traces/trace_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "logs/log_file.hpp"
#include "traces/json_cursor.hpp"
#include "traces/private_text.hpp"

namespace runbench::traces {
namespace {

constexpr const char* kHowToRecord =
    "'why' reads what torch.profiler exports as a Chrome trace; --profile records one";

template <class Number>
std::optional<Number> number_in(std::string_view text) {
  Number number{};
  const char* end = text.data() + text.size();
  const auto [stop, status] = std::from_chars(text.data(), end, number);
  return status == std::errc{} && stop == end ? std::optional(number) : std::nullopt;
}

/// Converts microseconds exactly. The limit leaves room to add or subtract any two times.
std::optional<Nanoseconds> nanoseconds_in(std::string_view text) {
  constexpr Nanoseconds kLargest = 3'000'000'000'000'000;
  const std::size_t point = std::min(text.find('.'), text.size());
  const auto whole = number_in<Nanoseconds>(text.substr(0, point));
  const std::string_view decimals = text.substr(std::min(point + 1, text.size()));
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  if (whole && text[0] != '-' && *whole < kLargest && std::ranges::all_of(decimals, is_digit)) {
    Nanoseconds time = *whole;
    for (std::size_t i = 0; i < 3; ++i)
      time = 10 * time + (i < decimals.size() ? decimals[i] - '0' : 0);
    return time;
  }
  const auto other = number_in<double>(text);
  if (other && std::abs(*other) < static_cast<double>(kLargest) / 4)
    return std::llround(*other * 1000);
  return std::nullopt;
}

std::string public_text(std::string_view raw, EventKind kind = EventKind::annotation) {
  return without_private_parts(unescaped(raw), kind);
}

/// The members of an event that matter, as they are written.
struct EventText {
  std::string_view phase;
  std::string_view category;
  std::string_view name;
  std::string_view process;
  std::string_view thread;
  std::string_view start;
  std::string_view duration;
  std::string_view correlation;
  std::string_view collective;
};

class TraceReader {
 public:
  TraceReader(std::function<std::string_view()> read, const std::string& source)
      : json_(std::move(read), source), source_(source) {}

  Trace read() && {
    const char first = json_.peek();
    if (first == 0) throw Error(fmt::format("the trace '{}' is empty", source_), kHowToRecord);
    if (first == '[') {
      read_events();
    } else if (first == '{') {
      json_.members([&](std::string_view key) { read_member(key); });
    } else {
      throw NotATrace(fmt::format("'{}' is not a profiler trace", source_), kHowToRecord);
    }
    if (trace_.host.empty() && trace_.device.empty())
      throw NotATrace(fmt::format("'{}' has no operator or kernel of a profiler trace", source_),
                      kHowToRecord);
    if (json_.peek() != 0) throw json_.malformed("there is text after the end of the trace");
    finish();
    return std::move(trace_);
  }

 private:
  struct KnownName {
    NameId name;
    EventKind kind;
  };

  /// Returns a scalar, and skips any other value.
  std::string_view text() {
    if (json_.peek() != '{' && json_.peek() != '[') return json_.scalar();
    json_.skip();
    return {};
  }

  void members_if_any(const auto& visit) {
    json_.peek() == '{' ? json_.members(visit) : json_.skip();
  }

  void read_member(std::string_view key) {
    if (key == "traceEvents") return read_events();
    if (key == "distributedInfo") return read_distributed_info();
    if (key == "deviceProperties" && json_.peek() == '[') return read_devices();
    if (key == "runbench_last_step") {
      trace_.last_step = number_in<std::int64_t>(text());
    } else if (key == "runbench_cpu_wait_ns") {
      if (const auto wait = number_in<std::uint64_t>(text()))
        trace_.cpu_wait = static_cast<double>(*wait) / 1e6;
    } else if (key == "host_name") {
      host_name_ = unescaped(text());
    } else if (key.ends_with("_version")) {
      const std::string name = public_text(key);
      add_version(name, text());
    } else {
      json_.skip_and_release();
    }
  }

  void read_distributed_info() {
    members_if_any([&](std::string_view key) {
      const std::string_view value = text();
      if (key == "rank") trace_.rank = number_in<std::int32_t>(value);
      if (key == "world_size") trace_.world_size = number_in<std::int32_t>(value);
      if (key == "backend") trace_.versions["backend"] = public_text(value);
      if (key == "nccl_version") add_version("nccl_version", value);
    });
  }

  void add_version(const std::string& name, std::string_view value) {
    if (std::string number = version_number(unescaped(value)); !number.empty())
      trace_.versions[name] = std::move(number);
  }

  void read_devices() {
    json_.items([&] {
      members_if_any([&](std::string_view key) {
        const std::string_view value = text();
        if (key == "name" && trace_.device_name.empty()) trace_.device_name = public_text(value);
      });
    });
  }

  void read_events() {
    json_.items([&] {
      json_.release();
      EventText event;
      members_if_any([&](std::string_view key) { read_event_member(key, event); });
      if (event.phase == "X") add(event);
    });
  }

  void read_event_member(std::string_view key, EventText& event) {
    if (key == "args") {
      return members_if_any([&](std::string_view argument) {
        const std::string_view value = text();
        if (argument == "correlation") event.correlation = value;
        if (argument == "Collective name") event.collective = value;
      });
    }
    const std::string_view value = text();
    if (key == "ph") event.phase = value;
    if (key == "cat") event.category = value;
    if (key == "name") event.name = value;
    if (key == "pid") event.process = value;
    if (key == "tid") event.thread = value;
    if (key == "ts" && !std::exchange(event.start, value).empty())
      throw json_.malformed("an event has two 'ts', so the text between two events is missing");
    if (key == "dur") event.duration = value;
  }

  void add(const EventText& event) {
    const auto [name, kind] = known(event.category, event.name);
    if (kind == EventKind::ignored) return;
    if (kind == EventKind::unsupported)
      throw Error(
          fmt::format("the trace '{}' is from an accelerator that 'why' cannot analyse", source_),
          "it reads traces of CUDA and ROCm devices, and of the CPU");
    const auto start = nanoseconds_in(event.start);
    const auto duration = nanoseconds_in(event.duration);
    if (!start || !duration)
      throw json_.malformed("the event before it has no valid 'ts' or 'dur'");
    if (*duration < 0) {
      ++trace_.invalid_events;
      return;
    }
    if (trace_.host.size() + trace_.device.size() == kMostEvents) refuse_size("200 million events");
    const auto correlation = number_in<std::uint64_t>(event.correlation).value_or(0);
    const bool on_device = is_on_device(kind);
    (on_device ? trace_.device : trace_.host)
        .push_back({*start, *start + *duration, static_cast<std::uint32_t>(correlation), name,
                    on_device ? collective_of(event) : thread_of(event), kind});
  }

  NameId collective_of(const EventText& event) {
    return event.collective.empty() ? kNoName : known("cpu_op", event.collective).name;
  }

  std::uint32_t thread_of(const EventText& event) {
    key_.assign(event.process).append(1, '\0').append(event.thread);
    const auto [found, is_new] = threads_.try_emplace(key_, threads_.size());
    if (is_new) count_key();
    return found->second;
  }

  /// A trace repeats a few thousand names, so each is classified and cleaned once.
  KnownName known(std::string_view category, std::string_view raw) {
    key_.assign(category).append(1, '\0').append(raw);
    if (const auto found = known_.find(key_); found != known_.end()) return found->second;
    count_key();
    const EventKind kind = kind_of(category, raw);
    const auto [id, is_new] = ids_.try_emplace(public_text(raw, kind), trace_.names.size());
    if (is_new) trace_.names.push_back(id->first);
    return known_[key_] = {id->second, kind};
  }

  void count_key() {
    constexpr std::size_t kBytesPerEntry = 64;
    name_bytes_ += key_.size() + kBytesPerEntry;
    if (name_bytes_ > kMostNameBytes) refuse_size("256 MiB of distinct names");
  }

  [[noreturn]] void refuse_size(const char* limit) const {
    throw Error(fmt::format("the trace '{}' has more than {}", source_, limit),
                "profile fewer steps, or without Python stacks");
  }

  void finish() {
    hide_host(host_name_, trace_.names);
    trace_.threads = threads_.size();
    // CUPTI sometimes loses a kernel's time, and then gives 0 although the clock is far from that.
    constexpr Nanoseconds kHour = 3'600'000'000'000;
    if (!trace_.host.empty() && trace_.host.front().start > kHour)
      trace_.invalid_events +=
          std::erase_if(trace_.device, [](const TraceEvent& event) { return event.start == 0; });
    for (std::deque<TraceEvent>* events : {&trace_.host, &trace_.device}) {
      std::ranges::sort(*events, [](const TraceEvent& a, const TraceEvent& b) {
        return std::tie(a.start, b.end, a.kind, a.name) < std::tie(b.start, a.end, b.kind, b.name);
      });
    }
  }

  JsonCursor json_;
  std::string source_;
  Trace trace_;
  std::string host_name_;
  std::string key_;
  std::unordered_map<std::string, KnownName> known_;
  std::unordered_map<std::string, NameId> ids_;
  std::unordered_map<std::string, std::uint32_t> threads_;
  std::size_t name_bytes_ = 0;
};

}  // namespace

Trace read_trace(std::function<std::string_view()> read, const std::string& source) {
  return TraceReader(std::move(read), source).read();
}

Trace read_trace(const std::filesystem::path& path) {
  logs::LogFile file = logs::LogFile::saved(path);
  Trace trace = read_trace([&] { return file.read(); }, path);
  if (!file.warnings().empty())
    throw Error(fmt::format("the trace '{}' is cut short", path.string()), "copy it again");
  return trace;
}

}  // namespace runbench::traces
