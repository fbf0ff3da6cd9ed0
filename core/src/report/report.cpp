#include "runbench/report.hpp"

#include <functional>
#include <map>

#include "formats/text.hpp"
#include "host/catalog.hpp"
#include "report/reporters.hpp"

namespace runbench {
namespace {

using Render = std::function<std::string(const Results&)>;

class FunctionReporter final : public Reporter {
 public:
  FunctionReporter(std::string format, Render render)
      : format_(std::move(format)), render_(std::move(render)) {}
  std::string format() const override { return format_; }
  std::string report(const Results& results) override { return render_(results); }

 private:
  std::string format_;
  Render render_;
};

/// An earlier format keeps its name against a later one.
void add_plugin_formats(const host::Catalog& catalog, std::map<std::string, Render>& known) {
  for (const host::LoadedPlugin& plugin : catalog.loaded()) {
    for (const std::string& format : plugin.info().formats) {
      known.emplace(format, [&plugin, format](const Results& results) {
        return plugin.report(format, results);
      });
    }
  }
}

}  // namespace

std::unique_ptr<Reporter> find_reporter(const std::string& format, Registry& registry) {
  std::map<std::string, Render> known{
      {"terminal", reports::terminal}, {"json", reports::json}, {"csv", reports::csv}};
  add_plugin_formats(registry.catalog(), known);
  if (!known.contains(format)) {
    registry.catalog().load_all();
    add_plugin_formats(registry.catalog(), known);
  }
  if (known.contains(format)) return std::make_unique<FunctionReporter>(format, known[format]);
  std::vector<std::string> names;
  for (const auto& [name, render] : known) names.push_back(name);
  throw Error("unknown report format '" + format + "'", formats::suggest(format, names));
}

std::string report(const SuitePlan& plan, const std::string& format) {
  if (format == "terminal") return reports::terminal_plan(plan);
  if (format == "json") return reports::json_plan(plan);
  throw Error("a plan has no format '" + format + "'",
              formats::suggest(format, {"terminal", "json"}));
}

}  // namespace runbench
