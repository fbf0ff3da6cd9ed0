#include "loader/loaded_plugin.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>
#include <exception>

#include "loader/contract.hpp"
#include "runbench/plugin/detail/entry.hpp"

namespace runbench::loader {
namespace {

using detail::bytes_of;
using detail::decode;
using detail::encode;
using detail::view_of;

/// The size of release 0.1's table, which every plugin has at least.
constexpr std::size_t kSmallestTable = offsetof(runbench_plugin, finish) + sizeof(void*);

bool has_parser_hooks(const runbench_plugin& table) {
  return table.create_parser != nullptr && table.destroy_parser != nullptr &&
         table.detect != nullptr && table.parse != nullptr && table.finish != nullptr;
}

bool has_run_hooks(const runbench_plugin& table) {
  return table.size > offsetof(runbench_plugin, read_run) && table.find_runs != nullptr &&
         table.read_run != nullptr;
}

template <class T>
T decode_answer(const Value& answer, const std::string& plugin) {
  try {
    return decode<T>(answer);
  } catch (const Error& error) {
    throw Error(fmt::format("plugin '{}' gave an answer that this runbench cannot read: {}", plugin,
                            error.what()),
                "the plugin may be too new; upgrade runbench");
  }
}

/// Returns the map with one more member. An initializer list would copy that member, which may
/// hold every case.
Value with(Value map, std::string_view key, Value member) {
  map.set(key, std::move(member));
  return map;
}

/// The host's callbacks for one call. They keep any exception until the plugin has returned.
class Callbacks {
 public:
  explicit Callbacks(const std::string& plugin, const Context* context = nullptr,
                     SampleSink* sink = nullptr)
      : plugin_(plugin), context_(context), sink_(sink) {}
  Callbacks(const Callbacks&) = delete;
  Callbacks& operator=(const Callbacks&) = delete;

  const runbench_host* host() { return &host_; }

  /// Returns the plugin's reply, or throws its error if the call failed.
  Value result(bool failed) const {
    if (exception_) std::rethrow_exception(exception_);
    Value reply = reply_.empty() ? Value() : detail::from_wire(reply_);
    if (!failed) return reply;
    const std::string message =
        reply["message"].is_null() ? "it gave no reason" : reply["message"].text();
    if (reply["hint"].is_null())
      throw plugin_fault(fmt::format("plugin '{}' failed: {}", plugin_, message));
    throw Error(decode<Location>(reply["where"]), message, reply["hint"].text());
  }

 private:
  template <class Body>
  static Callbacks& guarded(void* self, Body body) noexcept {
    Callbacks& callbacks = *static_cast<Callbacks*>(self);
    try {
      body(callbacks);
    } catch (...) {
      callbacks.exception_ = std::current_exception();
    }
    return callbacks;
  }

  static void on_reply(void* self, runbench_bytes json) {
    guarded(self, [&](Callbacks& callbacks) { callbacks.reply_ = view_of(json); });
  }

  static void on_batch(void* self, const runbench_sample* samples, size_t count,
                       runbench_bytes json) {
    on_timed_batch(self, samples, nullptr, count, json);
  }

  static void on_timed_batch(void* self, const runbench_sample* samples, const double* times,
                             size_t count, runbench_bytes json) {
    guarded(self, [&](Callbacks& callbacks) {
      callbacks.replay({samples, count}, {times, times == nullptr ? 0 : count}, view_of(json));
    });
  }

  static runbench_bytes on_ask(void* self, runbench_bytes json) {
    const Callbacks& called = guarded(self, [&](Callbacks& callbacks) {
      callbacks.answer_ = "null";
      callbacks.answer_ = detail::to_wire(callbacks.answer(detail::from_wire(view_of(json))));
    });
    return bytes_of(called.answer_);
  }

  void replay(std::span<const runbench_sample> samples, std::span<const double> times,
              std::string_view events) {
    if (sink_ == nullptr) return;
    std::size_t done = 0;
    const auto pass_samples_before = [&](std::size_t position) {
      const std::size_t count = std::clamp(position, done, samples.size()) - done;
      sink_->take(samples.subspan(done, count), times.empty() ? times : times.subspan(done, count));
      done += count;
    };
    const Value documents = events.empty() ? Value() : detail::from_wire(events);
    for (const auto& event : decode<std::vector<detail::Event>>(documents)) {
      pass_samples_before(event.position);
      sink_->take(event);
    }
    pass_samples_before(samples.size());
  }

  Value answer(const Value& question) const {
    if (context_ == nullptr) return {};
    const std::string& service = question["service"].text();
    if (service == "find_python_package")
      return encode(context_->find_python_package(question["argument"].text()));
    if (service == "warn") context_->warn(question["argument"].text());
    return {};
  }

  const std::string& plugin_;
  const Context* context_;
  SampleSink* sink_;
  std::string reply_;
  std::string answer_;
  std::exception_ptr exception_;
  runbench_host host_{sizeof(runbench_host), this, on_reply, on_batch, on_ask, on_timed_batch};
};

}  // namespace

Parser::Parser(std::string plugin, const runbench_plugin& table, const Value& settings)
    : plugin_(std::move(plugin)), table_(&table), instance_(nullptr, table.destroy_parser) {
  Callbacks callbacks(plugin_);
  instance_.reset(
      table.create_parser(table.self, bytes_of(detail::to_wire(settings)), callbacks.host()));
  callbacks.result(instance_ == nullptr);
}

int Parser::detect(Lines lines) {
  Callbacks callbacks(plugin_);
  const int count = table_->detect(instance_.get(), lines.data(), lines.size(), callbacks.host());
  callbacks.result(count < 0);
  return count;
}

void Parser::parse(Lines lines, SampleSink& sink) {
  Callbacks callbacks(plugin_, nullptr, &sink);
  callbacks.result(table_->parse(instance_.get(), lines.data(), lines.size(), callbacks.host()) <
                   0);
}

std::optional<SavedRuns> Parser::find_runs(const std::string& path) {
  if (!has_run_hooks(*table_)) return std::nullopt;
  Callbacks callbacks(plugin_);
  const int status = table_->find_runs(instance_.get(), bytes_of(path), callbacks.host());
  return decode_answer<std::optional<SavedRuns>>(callbacks.result(status < 0), plugin_);
}

Value Parser::read_run(const SavedRun& run, SampleSink& sink) {
  if (!has_run_hooks(*table_)) return {};
  Callbacks callbacks(plugin_, nullptr, &sink);
  const std::string json = detail::to_wire(encode(run));
  return callbacks.result(table_->read_run(instance_.get(), bytes_of(json), callbacks.host()) < 0);
}

void Parser::finish(SampleSink& sink) {
  Callbacks callbacks(plugin_, nullptr, &sink);
  callbacks.result(table_->finish(instance_.get(), callbacks.host()) < 0);
}

LoadedPlugin::LoadedPlugin(const runbench_plugin* table, std::filesystem::path file,
                           std::shared_ptr<void> owner)
    : table_(table), owner_(std::move(owner)), info_{.file = std::move(file)} {
  if (table == nullptr || table->size < kSmallestTable || table->call == nullptr) {
    throw Error(fmt::format("plugin '{}' returned no valid table", label()),
                "build it again with the runbench SDK");
  }
  const Value answer = call("describe", {});
  check_requirements(decode_answer<std::vector<std::string>>(answer["requires"], label()), label());
  info_.description = decode_answer<Description>(answer, label());
  info_.launcher = answer["launcher"] == true;
  info_.parser = answer["parser"] == true;
  info_.formats = decode_answer<std::vector<std::string>>(answer["formats"], label());
  check_description(info_.description, label());
  if (info_.parser && !has_parser_hooks(*table))
    throw plugin_fault(fmt::format("plugin '{}' describes a parser that its table lacks", name()));
}

std::string LoadedPlugin::label() const { return name().empty() ? info_.file.string() : name(); }

Value LoadedPlugin::call(const std::string& method, Value arguments, const Context* context) const {
  Value::List locations;
  if (context != nullptr) arguments.set("context", encode(*context));
  std::size_t nodes = 0;
  detail::for_each_node(arguments, [&](const Value& node) {
    ++nodes;
    const Location where = node.where();
    if (where.source.empty()) return;
    locations.resize(nodes);
    locations.back() = encode(where);
  });
  Value request;
  request.set("method", method);
  request.set("arguments", std::move(arguments));
  request.set("locations", std::move(locations));
  const std::string plugin = label();
  Callbacks callbacks(plugin, context);
  return callbacks.result(
      table_->call(table_->self, bytes_of(detail::to_wire(request)), callbacks.host()) < 0);
}

template <class T>
T LoadedPlugin::call_for(const std::string& method, Value arguments, const Context* context) const {
  return decode_answer<T>(call(method, std::move(arguments), context), label());
}

Value LoadedPlugin::defaults(const Value& options, const Context& context) const {
  return call("defaults", Value::Map{{"options", options}}, &context);
}

std::vector<Case> LoadedPlugin::expand(const std::vector<Case>& matrix,
                                       const Context& context) const {
  const Value answer = call("expand", with({}, "cases", encode(matrix)), &context);
  if (answer.is_null()) return matrix;
  auto cases = decode_answer<std::vector<Case>>(answer, label());
  // Answers carry no locations, so each unchanged option gets its original location back.
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const Value& sent = matrix[cases.size() == matrix.size() ? i : 0].options;
    for (auto& [option, value] : cases[i].options.edit_map()) {
      if (sent[option] == value) value = sent[option];
    }
  }
  return cases;
}

Plan LoadedPlugin::setup(const std::vector<Case>& cases, const Context& context) const {
  auto plan = call_for<Plan>("setup", with({}, "cases", encode(cases)), &context);
  check_plan(plan, name());
  return plan;
}

Plan LoadedPlugin::plan(const Case& point, const Context& context) const {
  auto plan = call_for<Plan>("plan", with({}, "case", encode(point)), &context);
  check_plan(plan, name());
  check_has_trainer(plan, name());
  return plan;
}

Reading LoadedPlugin::reading(const Value& options) const {
  return call_for<Reading>("reading", Value::Map{{"options", options}});
}

Parser LoadedPlugin::parser(const Value& settings) const {
  if (!info_.parser) throw Error(fmt::format("plugin '{}' has no log parser", name()));
  return {name(), *table_, settings};
}

std::string LoadedPlugin::report(const std::string& format, const Results& results) const {
  return call_for<std::string>("report",
                               with(Value::Map{{"format", format}}, "results", encode(results)));
}

std::optional<std::string> LoadedPlugin::report_comparison(const std::string& format,
                                                           const Comparison& comparison) const {
  return call_for<std::optional<std::string>>(
      "report_comparison", with(Value::Map{{"format", format}}, "comparison", encode(comparison)));
}

std::optional<Results> LoadedPlugin::read(const std::string& format, const std::string& path,
                                          const Value& options) const {
  return call_for<std::optional<Results>>(
      "read", Value::Map{{"format", format}, {"path", path}, {"options", options}});
}

void LoadedPlugin::align(const std::string& format, Results& base, Results& candidate,
                         const Value& options) const {
  Value::List both;
  for (const Results* side : {&base, &candidate}) both.push_back(encode(*side));
  auto sides = call_for<std::vector<Results>>(
      "align",
      with(Value::Map{{"format", format}, {"options", options}}, "sides", std::move(both)));
  if (sides.size() != 2) return;
  base = std::move(sides[0]);
  candidate = std::move(sides[1]);
}

}  // namespace runbench::loader
