#include <re2/re2.h>

#include <algorithm>
#include <memory>

#include "formats/tree.hpp"
#include "formats/yaml.hpp"
#include "parser.hpp"
#include "runbench/plugin/sdk.hpp"
#include "runbench/plugin/warmup.hpp"

namespace runbench::general {
namespace {

constexpr const char* kTrainersYaml =
#include "trainers.yaml.inc"
    ;

struct Bundle {
  Trainers trainers;
  std::vector<std::string> signatures;
};

void add_choice(std::string& pattern, const std::string& choice) {
  pattern += (pattern.empty() ? "" : "|") + choice;
}

Bundle read_bundle() {
  Bundle bundle;
  std::string any_mark;
  Value all = formats::parse_yaml(kTrainersYaml, "trainers.yaml");
  for (auto& [name, description] : all.edit_map()) {
    Trainer& trainer = bundle.trainers.all.emplace_back(Trainer{name, {}, description});
    for (const char* key : {"marks", "signatures"}) {
      for (const Value& mark : description[key].list()) {
        const std::string& text = mark.text();
        add_choice(trainer.marks, text.starts_with('^') ? text : RE2::QuoteMeta(text));
      }
      trainer.description.erase(key);
    }
    for (const Value& mark : description["signatures"].list())
      bundle.signatures.push_back(mark.text());
    if (!trainer.marks.empty()) add_choice(any_mark, trainer.marks);
  }
  bundle.trainers.any_mark = std::make_shared<const RE2>(any_mark, RE2::Latin1);
  return bundle;
}

const Bundle& bundled() {
  static const Bundle bundle = read_bundle();
  return bundle;
}

/// The location becomes part of the message, since the core adds that of the `parser` option.
Format users_format(const Value& file) {
  try {
    const Value description = formats::parse_yaml(file["text"].text(), file["name"].text());
    if (description.is_null())
      throw Error({file["name"].text()}, "the format description is empty");
    Format format(description);
    format.require_named_fields();
    return format;
  } catch (const Error& error) {
    throw Error(error.where().text() + ": " + error.what(), error.hint());
  }
}

/// The settings are `{trainer: NAME, format: {name: FILE, text: YAML}, fields: {METRIC: FIELD}}`,
/// all optional. They hold the file's text, so that a stored run does not depend on the file.
EntryReader reader_for(const Value& settings) {
  const std::vector<Trainer>& trainers = bundled().trainers.all;
  const Value& fields = settings["fields"];
  if (!settings["format"].is_null()) return {users_format(settings["format"]), nullptr, fields};
  if (settings["trainer"].is_null()) return {Format(), &bundled().trainers, fields};
  const auto named = std::ranges::find(trainers, settings["trainer"].text(), &Trainer::name);
  if (named == trainers.end()) throw Error("no format is named " + settings["trainer"].quoted());
  return {Format(named->description), nullptr, fields};
}

struct ConfiguredParser final : GeneralParser {
  explicit ConfiguredParser(const Value& settings)
      : GeneralParser(
            reader_for(settings),
            {.has_warmup = !settings["left_out_steps"].is_null(),
             .step_cap = settings["step_cap"].is_null() ? 0 : settings["step_cap"].integer()}) {}
};

Description describe() {
  Description description{
      .name = "general",
      .summary = "the log of any trainer: key-value text, progress bars, JSON lines or tables",
      .options = {{.name = "fields",
                   .type = OptionType::map,
                   .help = "Names the field that holds the step, epoch, loss, throughput, "
                           "step_time or peak_memory, as in loss=g_loss. decimal=comma and "
                           "last_pass=evaluation "
                           "settle what a log leaves open.",
                   .alias = "field"},
                  {.name = kWarmup,
                   .help = "Leaves this many leading records out of the speed. The default and "
                           "the least is 1."}},
      .metrics = {{.name = "throughput"},
                  {.name = "step_time", .unit = "ms"},
                  {.name = "epoch_time", .unit = "s", .better = Better::lower},
                  {.name = "loss"},
                  {.name = "peak_memory", .unit = "GiB"}},
      // A log need not have all of these, so each is judged only if the base has it.
      .gates = {{.metric = "throughput", .automatic = true},
                {.metric = "step_time", .automatic = true},
                {.metric = "epoch_time", .automatic = true},
                {.metric = "loss", .automatic = true},
                {.metric = "peak_memory", .automatic = true}},
      .priority = Priority::low,
      .signatures = bundled().signatures,
  };
  for (const Trainer& trainer : bundled().trainers.all)
    description.trainers.push_back(trainer.name);
  return description;
}

}  // namespace
}  // namespace runbench::general

RUNBENCH_PLUGIN(runbench::general::describe(), runbench::general::ConfiguredParser)
