#include "runbench/report.hpp"

#include <functional>
#include <map>

#include "formats/credentials.hpp"
#include "formats/text.hpp"
#include "loader/catalog.hpp"
#include "report/reporters.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "system/secrets.hpp"

namespace runbench {
namespace {

struct BuiltInFormat {
  std::string name;
  std::function<std::string(const Results&)> results;
  std::function<std::optional<std::string>(const Comparison&)> comparison;
};

/// Of a comparison, it takes the new side.
BuiltInFormat benchmark_action_format(std::string name, Better better) {
  return {std::move(name),
          [=](const Results& results) { return reports::benchmark_action(results, better); },
          [=](const Comparison& comparison) -> std::optional<std::string> {
            if (!comparison.candidate) return std::nullopt;
            return reports::benchmark_action(*comparison.candidate, better);
          }};
}

std::vector<BuiltInFormat> built_in_formats(loader::Catalog& catalog) {
  return {
      {"terminal", reports::terminal, reports::terminal_comparison},
      {"json", reports::json, reports::json_comparison},
      {"csv", reports::csv, reports::csv_comparison},
      {"markdown", reports::markdown, reports::markdown_comparison},
      {"junit", reports::junit, reports::junit_comparison},
      {"html", [&](const Results& results) { return reports::html(results, catalog); },
       [&](const Comparison& comparison) { return reports::html_comparison(comparison, catalog); }},
      {"series", [&](const Results& results) { return reports::series(results, catalog); },
       [&](const Comparison& comparison) -> std::optional<std::string> {
         if (!comparison.base || !comparison.candidate) return std::nullopt;
         return reports::series_of_both(*comparison.base, *comparison.candidate, catalog);
       }},
      benchmark_action_format("github-bigger", Better::higher),
      benchmark_action_format("github-smaller", Better::lower),
  };
}

class BuiltInReporter final : public Reporter {
 public:
  explicit BuiltInReporter(BuiltInFormat format) : format_(std::move(format)) {}

  std::string format() const override { return format_.name; }
  std::string report(const Results& results) override { return format_.results(results); }
  std::optional<std::string> report_comparison(const Comparison& comparison) override {
    return format_.comparison(comparison);
  }

 private:
  BuiltInFormat format_;
};

class PluginReporter final : public Reporter {
 public:
  PluginReporter(std::string format, const loader::LoadedPlugin& plugin)
      : format_(std::move(format)), plugin_(plugin) {}

  std::string format() const override { return format_; }
  std::string report(const Results& results) override { return plugin_.report(format_, results); }
  std::optional<std::string> report_comparison(const Comparison& comparison) override {
    return plugin_.report_comparison(format_, comparison);
  }

 private:
  std::string format_;
  const loader::LoadedPlugin& plugin_;
};

/// An earlier format keeps its name against a later one.
std::map<std::string, std::unique_ptr<Reporter>> reporters_at_hand(loader::Catalog& catalog) {
  std::map<std::string, std::unique_ptr<Reporter>> known;
  const auto add = [&](std::unique_ptr<Reporter> reporter) {
    known.try_emplace(reporter->format(), std::move(reporter));
  };
  for (BuiltInFormat& format : built_in_formats(catalog))
    add(std::make_unique<BuiltInReporter>(std::move(format)));
  for (const loader::LoadedPlugin& plugin : catalog.loaded()) {
    for (const std::string& format : plugin.info().formats)
      add(std::make_unique<PluginReporter>(format, plugin));
  }
  return known;
}

void redact(Plan& plan) {
  const Value commands = detail::encode(plan.commands);
  const system::Secrets secrets = system::Secrets().with(commands);
  plan.commands = detail::decode<std::vector<Command>>(secrets.redacted_tree(commands));
  for (Plan::File& file : plan.files) file.text = secrets.redacted(file.text);
}

SuitePlan redacted(SuitePlan plan) {
  redact(plan.setup);
  for (PlannedCase& point : plan.cases) {
    redact(point.plan);
    if (!point.slurm) continue;
    for (std::string& word : point.slurm->options) word = formats::without_credentials(word);
  }
  return plan;
}

}  // namespace

std::unique_ptr<Reporter> find_reporter(const std::string& format, Registry& registry) {
  if (!reporters_at_hand(loader::catalog_of(registry)).contains(format))
    loader::catalog_of(registry).load_all();
  auto known = reporters_at_hand(loader::catalog_of(registry));
  if (known.contains(format)) return std::move(known[format]);
  std::vector<std::string> names;
  for (const auto& [name, reporter] : known) names.push_back(name);
  throw Error("unknown report format '" + format + "'", formats::suggest(format, names));
}

std::string report(const SuitePlan& plan, const std::string& format) {
  if (format == "terminal") return reports::terminal_plan(redacted(plan));
  if (format == "json") return reports::json_plan(redacted(plan));
  throw Error("a plan has no format '" + format + "'",
              formats::suggest(format, {"terminal", "json"}));
}

}  // namespace runbench
