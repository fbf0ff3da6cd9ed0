// The host's side of the C boundary. Plugins that a program adds in process also go through it,
// so there is only one path to test.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runbench/plugin/abi.h"
#include "runbench/plugin/detail/batch.hpp"
#include "runbench/plugin/launcher.hpp"
#include "runbench/plugin/log_parser.hpp"
#include "runbench/plugin/results.hpp"
#include "runbench/registry.hpp"

namespace runbench::loader {

using Lines = std::span<const runbench_line>;

/// Receives a parser's output, in the order in which the parser produced it.
class SampleSink {
 public:
  virtual ~SampleSink() = default;
  /// `times` holds the time of each sample, which may be NaN. It is empty if no sample has a time.
  virtual void take(std::span<const runbench_sample> samples, std::span<const double> times) = 0;
  virtual void take(const detail::Event& event) = 0;
};

/// One instance of a plugin's `LogParser`. Whatever the plugin throws comes out as an `Error`.
class Parser {
 public:
  Parser(std::string plugin, const runbench_plugin& table, const Value& settings);

  const std::string& plugin() const { return plugin_; }

  int detect(Lines lines);
  std::optional<SavedRuns> find_runs(const std::string& path);
  void parse(Lines lines, SampleSink& sink);
  Value read_run(const SavedRun& run, SampleSink& sink);
  void finish(SampleSink& sink);

 private:
  std::string plugin_;
  const runbench_plugin* table_;
  std::unique_ptr<void, void (*)(void*)> instance_;
};

/// A plugin's `Launcher` and reporters. Whatever the plugin throws comes out as an `Error`.
class LoadedPlugin {
 public:
  /// Checks the table and the description. `owner` keeps the table alive.
  LoadedPlugin(const runbench_plugin* table, std::filesystem::path file,
               std::shared_ptr<void> owner);

  const PluginInfo& info() const { return info_; }
  const Description& description() const { return info_.description; }
  const std::string& name() const { return info_.description.name; }

  Value defaults(const Value& options, const Context& context) const;
  std::vector<Case> expand(const std::vector<Case>& matrix, const Context& context) const;
  Plan setup(const std::vector<Case>& cases, const Context& context) const;
  Plan plan(const Case& point, const Context& context) const;
  Reading reading(const Value& options) const;

  Parser parser(const Value& settings) const;

  std::string report(const std::string& format, const Results& results) const;
  std::optional<std::string> report_comparison(const std::string& format,
                                               const Comparison& comparison) const;
  std::optional<Results> read(const std::string& format, const std::string& path,
                              const Value& options) const;
  void align(const std::string& format, Results& base, Results& candidate,
             const Value& options) const;

  /// Calls any method, and returns its answer unchecked.
  Value call(const std::string& method, Value arguments, const Context* context = nullptr) const;

 private:
  /// Returns the plugin's name, or its file while the name is still unknown.
  std::string label() const;
  template <class T>
  T call_for(const std::string& method, Value arguments, const Context* context = nullptr) const;

  const runbench_plugin* table_;
  std::shared_ptr<void> owner_;
  PluginInfo info_;
};

}  // namespace runbench::loader
