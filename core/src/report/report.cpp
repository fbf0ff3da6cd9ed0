#include "runbench/report.hpp"

#include <map>

#include "formats/text.hpp"
#include "host/catalog.hpp"
#include "report/reporters.hpp"

namespace runbench {
namespace {

class BuiltInReporter final : public Reporter {
 public:
  BuiltInReporter(std::string format, std::string (*results)(const Results&),
                  std::string (*comparison)(const Comparison&))
      : format_(std::move(format)), results_(results), comparison_(comparison) {}

  std::string format() const override { return format_; }
  std::string report(const Results& results) override { return results_(results); }
  std::optional<std::string> report_comparison(const Comparison& comparison) override {
    return comparison_(comparison);
  }

 private:
  std::string format_;
  std::string (*results_)(const Results&);
  std::string (*comparison_)(const Comparison&);
};

class PluginReporter final : public Reporter {
 public:
  PluginReporter(std::string format, const host::LoadedPlugin& plugin)
      : format_(std::move(format)), plugin_(plugin) {}

  std::string format() const override { return format_; }
  std::string report(const Results& results) override { return plugin_.report(format_, results); }
  std::optional<std::string> report_comparison(const Comparison& comparison) override {
    return plugin_.report_comparison(format_, comparison);
  }

 private:
  std::string format_;
  const host::LoadedPlugin& plugin_;
};

/// An earlier format keeps its name against a later one.
std::map<std::string, std::unique_ptr<Reporter>> reporters_at_hand(const host::Catalog& catalog) {
  std::map<std::string, std::unique_ptr<Reporter>> known;
  const auto add = [&](std::unique_ptr<Reporter> reporter) {
    known.try_emplace(reporter->format(), std::move(reporter));
  };
  add(std::make_unique<BuiltInReporter>("terminal", reports::terminal,
                                        reports::terminal_comparison));
  add(std::make_unique<BuiltInReporter>("json", reports::json, reports::json_comparison));
  add(std::make_unique<BuiltInReporter>("csv", reports::csv, reports::csv_comparison));
  for (const host::LoadedPlugin& plugin : catalog.loaded()) {
    for (const std::string& format : plugin.info().formats)
      add(std::make_unique<PluginReporter>(format, plugin));
  }
  return known;
}

}  // namespace

std::unique_ptr<Reporter> find_reporter(const std::string& format, Registry& registry) {
  if (!reporters_at_hand(registry.catalog()).contains(format)) registry.catalog().load_all();
  auto known = reporters_at_hand(registry.catalog());
  if (known.contains(format)) return std::move(known[format]);
  std::vector<std::string> names;
  for (const auto& [name, reporter] : known) names.push_back(name);
  throw Error("unknown report format '" + format + "'", formats::suggest(format, names));
}

std::string report(const SuitePlan& plan, const std::string& format) {
  if (format == "terminal") return reports::terminal_plan(plan);
  if (format == "json") return reports::json_plan(plan);
  throw Error("a plan has no format '" + format + "'",
              formats::suggest(format, {"terminal", "json"}));
}

}  // namespace runbench
