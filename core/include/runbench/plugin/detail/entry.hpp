// The plugin's side of the C boundary. It fills the table from C++ objects and catches exceptions.
#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include "runbench/plugin/abi.h"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "runbench/plugin/plugin.hpp"

namespace runbench::detail {

inline runbench_bytes bytes_of(std::string_view text) { return {text.data(), text.size()}; }
inline std::string_view view_of(runbench_bytes bytes) { return {bytes.data, bytes.size}; }

class Entry {
 public:
  explicit Entry(std::function<Plugin()> make) : make_(std::move(make)) {}
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;

  const runbench_plugin* table() const { return &table_; }

 private:
  struct Parser {
    std::unique_ptr<LogParser> logic;
    Batch batch;
  };

  /// The host asks for the description first, so the plugin exists before any thread starts.
  Plugin& plugin() {
    if (!plugin_) plugin_ = make_();
    return *plugin_;
  }

  static void reply(const runbench_host* host, const Value& value) {
    host->reply(host->self, bytes_of(to_wire(value)));
  }

  /// Only an `Error` has a hint, so the host can tell a user's mistake from a plugin's bug.
  template <class Body>
  static int guarded(const runbench_host* host, Body&& body) noexcept {
    try {
      return body();
    } catch (const Error& error) {
      reply(host, Value::Map{{"message", error.what()},
                             {"hint", error.hint()},
                             {"where", encode(error.where())}});
    } catch (const std::exception& error) {
      reply(host, Value::Map{{"message", error.what()}});
    } catch (...) {
      reply(host, Value::Map{{"message", "an exception of unknown type"}});
    }
    return -1;
  }

  static Value located_arguments(Value& request) {
    Value arguments = std::move(request.edit("arguments"));
    const Value::List& locations = request["locations"].list();
    auto next = locations.begin();
    for_each_node(arguments, [&](Value& node) {
      if (next == locations.end()) return;
      if (!next->is_null()) node = std::move(node).at(decode<Location>(*next));
      ++next;
    });
    return arguments;
  }

  static Context context_of(const Value& arguments, const runbench_host* host) {
    const auto ask = [host](const char* service, const std::string& argument) {
      const std::string question =
          to_wire(Value::Map{{"service", service}, {"argument", argument}});
      return from_wire(view_of(host->ask(host->self, bytes_of(question))));
    };
    auto context = decode<Context>(arguments["context"]);
    context.find_python_package = [ask](const std::string& name) {
      return decode<std::optional<std::string>>(ask("find_python_package", name));
    };
    context.warn = [ask](const std::string& message) { ask("warn", message); };
    return context;
  }

  Value describe() {
    Value description = encode(plugin().description);
    description.set("launcher", plugin().launcher != nullptr);
    description.set("parser", plugin().make_parser != nullptr);
    Value::List& formats = description.edit("formats").edit_list();
    for (const auto& reporter : plugin().reporters) formats.emplace_back(reporter->format());
    return description;
  }

  Value launch(const std::string& method, const Value& arguments, const runbench_host* host) {
    Launcher& launcher = *plugin().launcher;
    const Context context = context_of(arguments, host);
    const auto cases = decode<std::vector<Case>>(arguments["cases"]);
    if (method == "defaults") return launcher.defaults(arguments["options"], context);
    if (method == "expand") return encode(launcher.expand(cases, context));
    if (method == "setup") return encode(launcher.setup(cases, context));
    if (method == "plan") return encode(launcher.plan(decode<Case>(arguments["case"]), context));
    if (method == "reading") return encode(launcher.reading(arguments["options"]));
    return {};
  }

  static Value report(Reporter& reporter, const std::string& method, const Value& arguments) {
    const Value& options = arguments["options"];
    if (method == "report") return reporter.report(decode<Results>(arguments["results"]));
    if (method == "report_comparison")
      return encode(reporter.report_comparison(decode<Comparison>(arguments["comparison"])));
    if (method == "read") return encode(reporter.read(arguments["path"].text(), options));
    if (method == "align") {
      auto sides = decode<std::vector<Results>>(arguments["sides"]);
      reporter.align(sides.at(0), sides.at(1), options);
      return encode(sides);
    }
    return {};
  }

  /// Returns null for an unknown method, which a newer host may call.
  Value dispatch(const std::string& method, const Value& arguments, const runbench_host* host) {
    if (method == "describe") return describe();
    if (const Value* format = arguments.find("format")) {
      for (const auto& reporter : plugin().reporters) {
        if (reporter->format() == format->text()) return report(*reporter, method, arguments);
      }
      return {};
    }
    return plugin().launcher ? launch(method, arguments, host) : Value();
  }

  static int call(void* self, runbench_bytes json, const runbench_host* host) {
    return guarded(host, [&] {
      Value request = from_wire(view_of(json));
      const Value arguments = located_arguments(request);
      reply(host, static_cast<Entry*>(self)->dispatch(request["method"].text(), arguments, host));
      return 0;
    });
  }

  static void* create_parser(void* self, runbench_bytes settings, const runbench_host* host) {
    std::unique_ptr<Parser> parser;
    guarded(host, [&] {
      auto logic = static_cast<Entry*>(self)->plugin().make_parser(from_wire(view_of(settings)));
      parser = std::make_unique<Parser>(Parser{std::move(logic), {}});
      return 0;
    });
    return parser.release();
  }

  static void destroy_parser(void* parser) { delete static_cast<Parser*>(parser); }

  static int detect(void* parser, const runbench_line* lines, size_t count,
                    const runbench_host* host) {
    return guarded(host, [&] {
      return static_cast<int>(std::count_if(lines, lines + count, [&](const runbench_line& line) {
        return static_cast<Parser*>(parser)->logic->detect(view_of(line.text));
      }));
    });
  }

  static void flush(Batch& batch, const runbench_host* host) {
    const std::string json = batch.events.empty() ? "" : to_wire(encode(batch.events));
    const std::size_t count = batch.samples.size();
    if (host->size > offsetof(runbench_host, timed_batch)) {
      host->timed_batch(host->self, batch.samples.data(), batch.times.data(), count,
                        bytes_of(json));
    } else {
      host->batch(host->self, batch.samples.data(), count, bytes_of(json));
    }
    batch.samples.clear();
    batch.times.clear();
    batch.events.clear();
  }

  /// Delivers the output even if `feed` throws, so that figures do not depend on chunk sizes.
  template <class Feed>
  static int deliver(Parser& parser, const runbench_host* host, Feed&& feed) {
    Batch& batch = parser.batch;
    const int fed = guarded(host, [&] {
      batch.flush = [&batch, host] { flush(batch, host); };
      Samples out(batch);
      feed(out);
      return 0;
    });
    return guarded(host, [&] {
      flush(batch, host);
      return fed;
    });
  }

  static int parse(void* self, const runbench_line* lines, size_t count,
                   const runbench_host* host) {
    Parser& parser = *static_cast<Parser*>(self);
    return deliver(parser, host, [&](Samples& out) {
      for (const runbench_line& line : std::span(lines, count)) {
        parser.batch.line = line.number;
        parser.logic->parse(view_of(line.text), out);
      }
    });
  }

  static int finish(void* self, const runbench_host* host) {
    Parser& parser = *static_cast<Parser*>(self);
    return deliver(parser, host, [&](Samples& out) { parser.logic->finish(out); });
  }

  static int find_runs(void* self, runbench_bytes path, const runbench_host* host) {
    return guarded(host, [&] {
      reply(host, encode(static_cast<Parser*>(self)->logic->find_runs(std::string(view_of(path)))));
      return 0;
    });
  }

  static int read_run(void* self, runbench_bytes run, const runbench_host* host) {
    Parser& parser = *static_cast<Parser*>(self);
    parser.batch.line = 0;
    return deliver(parser, host, [&](Samples& out) {
      reply(host, parser.logic->read_run(decode<SavedRun>(from_wire(view_of(run))), out));
    });
  }

  std::function<Plugin()> make_;
  std::optional<Plugin> plugin_;
  runbench_plugin table_{sizeof(runbench_plugin),
                         this,
                         call,
                         create_parser,
                         destroy_parser,
                         detect,
                         parse,
                         finish,
                         find_runs,
                         read_run};
};

}  // namespace runbench::detail
