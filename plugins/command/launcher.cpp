#include "launcher.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "formats/files.hpp"
#include "formats/shell.hpp"
#include "formats/tree.hpp"
#include "parser.hpp"
#include "runbench/plugin/description.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin/parsing/units.hpp"
#include "runbench/plugin/warmup.hpp"

namespace runbench::command {
namespace {

struct MetricSpec {
  Metric metric;
  Value source;  ///< A pattern, or the key in a JSON line.
  bool is_json = false;
};

const std::vector<std::string>& field_names() {
  static const std::vector<std::string> names{"pattern", "json",   "unit",    "better",
                                              "summary", "warmup", "required"};
  return names;
}

/// Converts all three forms of the option to `{NAME: {FIELD: VALUE}}`.
Value fields_by_metric(const Value& metrics) {
  Value all = Value::Map();
  for (const auto& [key, value] : metrics.map()) {
    const std::size_t dot = key.rfind('.');
    const bool names_field =
        dot != std::string::npos && std::ranges::count(field_names(), key.substr(dot + 1)) > 0;
    Value& fields = all.edit(names_field ? key.substr(0, dot) : key);
    if (fields.is_null()) fields = Value(Value::Map()).at(value.where());
    if (value.is_scalar()) {
      fields.set(names_field ? key.substr(dot + 1) : "pattern", value);
    } else {
      for (const auto& [field, member] : value.map()) fields.set(field, member);
    }
  }
  return all;
}

MetricSpec spec_of(const std::string& name, const Value& fields, int warmup) {
  const std::string owner = "metric '" + name + "'";
  formats::check_keys(fields, field_names(), owner, "field");
  const bool is_json = !fields["json"].is_null();
  if (is_json != fields["pattern"].is_null()) {
    throw Error(
        fields.where(),
        owner + (is_json ? " has both 'pattern' and 'json'" : " has neither 'pattern' nor 'json'"),
        "give one, as in {pattern: 'loss: (\\S+)'} or {json: loss}");
  }
  Value plain = fields;
  plain.erase("warmup");
  auto metric = detail::decode<Metric>(plain);
  metric.name = name;
  metric.required = fields["required"].is_null() || metric.required;
  metric.warmup = fields["warmup"].is_null() ? warmup : read_warmup(fields["warmup"]);
  return {std::move(metric), fields[is_json ? "json" : "pattern"], is_json};
}

/// Each entry is `NAME: PATTERN`, `NAME: {FIELD: VALUE}`, or `NAME.FIELD: VALUE` as flags give it.
/// `warmup` applies to the metrics that have none of their own.
std::vector<MetricSpec> read_metric_specs(const Value& metrics, int warmup) {
  std::vector<MetricSpec> specs;
  const Value all = fields_by_metric(metrics);
  for (const auto& [name, fields] : all.map()) specs.push_back(spec_of(name, fields, warmup));
  return specs;
}

std::vector<std::string> hosts_in(const Value& option) {
  std::vector<std::string> hosts;
  for (const Value& host : formats::as_list(option)) {
    formats::check_host_name(host.text(), option.where());
    hosts.push_back(host.text());
  }
  return hosts;
}

/// Sets torchrun's rendezvous for a job on several nodes. torchrun takes each flag's default from a
/// `PET_` variable, so the user's own flags still apply.
void add_rendezvous(Command& command, int nodes, const Location& where) {
  const auto has = [&](std::string_view wanted) {
    return std::ranges::any_of(command.argv, [&](const Word& word) {
      return std::filesystem::path(word.shown()).filename() == wanted;
    });
  };
  const bool is_torchrun =
      has("torchrun") || has("torch.distributed.run") || has("torch.distributed.launch");
  if (nodes == 1 || !is_torchrun || has("srun") || has("mpirun")) return;
  if (has("--standalone"))
    throw Error(where, "torchrun --standalone uses one node, but the job has more", "leave it out");
  command.env = {{"PET_NNODES", std::to_string(nodes)},
                 {"PET_NODE_RANK", Word::node_rank()},
                 {"PET_MASTER_ADDR", Word::master_addr()},
                 {"PET_MASTER_PORT", Word::port()},
                 {"PET_RDZV_ENDPOINT", Word::master_addr() + ":" + Word::port()}};
}

/// A suite file may hold such an option, since a flag may still add the metrics.
void refuse_unused_flags(const Value& options) {
  const auto refuse = [&](const char* name, const std::string& reason) {
    if (const Location where = options[name].where(); where.source.starts_with("--"))
      throw Error(where, "this flag has no effect, because " + reason,
                  "leave it out, or add --metric");
  };
  if (!options["metrics"].map().empty()) return;
  refuse("step_pattern", "it applies only to the lines of metrics that --metric declares");
}

/// Returns the parser that the options `parser` and `fields` ask for, if any. The text of a format
/// description goes into the settings, so a stored run can be read after the file has moved.
std::optional<ParserChoice> borrowed_parser(const Value& options) {
  constexpr std::size_t kLargestDescription = std::size_t{64} << 10U;
  const Value& parser = options["parser"];
  ParserChoice choice{"general"};
  if (!options["fields"].map().empty()) choice.settings.set("fields", options["fields"]);
  if (parser.is_null()) return choice.settings.is_null() ? std::nullopt : std::optional(choice);
  if (const std::string name = scan::lower_case(parser.text());
      !name.ends_with(".yaml") && !name.ends_with(".yml"))
    return ParserChoice{parser.text(), choice.settings};

  const std::filesystem::path file = formats::path_of(parser);
  if (!std::filesystem::is_regular_file(file))
    throw Error(parser.where(), "the format description " + parser.quoted() + " is not a file");
  if (formats::size_of(file) > kLargestDescription)
    throw Error(parser.where(), "the format description " + parser.quoted() + " has over 64 KiB");
  choice.settings.set(
      "format", Value::Map{{"name", file.filename().string()}, {"text", formats::read_text(file)}});
  return choice;
}

}  // namespace

Plan CommandLauncher::setup(const std::vector<Case>& cases, const Context& /*context*/) {
  std::set<std::string> hosts;
  std::set<std::string> paths;
  for (const auto& [params, options] : cases) {
    for (const char* name : {"remote", "hosts"}) {
      for (std::string& host : hosts_in(options[name])) hosts.insert(std::move(host));
    }
    for (const Value& path : options["copy"].list())
      paths.insert(path.text().starts_with('~') ? formats::path_of(path).string() : path.text());
  }
  if (hosts.empty() && !paths.empty()) {
    throw Error(cases.front().options["copy"].where(), "there is no host to copy to",
                "give --remote HOST or --hosts A,B");
  }
  Plan plan{.hosts = {hosts.begin(), hosts.end()}};
  for (const std::string& path : paths) plan.copies.push_back({path, {"runbench-results"}});
  return plan;
}

Plan CommandLauncher::plan(const Case& point, const Context& context) {
  const Value& options = point.options;
  Plan plan{.commands = {{.argv = words(options["command"])}}, .reading = checked_reading(options)};
  if (plan.commands.front().argv.empty())
    throw Error(options["command"].where(), "the command is empty");
  add_rendezvous(plan.commands.front(), context.nodes, options["command"].where());
  plan.hosts = hosts_in(options["hosts"]);
  if (!options["remote"].is_null()) {
    plan.commands.front().host = hosts_in(options["remote"]).front();
  } else if (!options["gpus"].is_null()) {
    plan.devices = formats::count_of(options["gpus"], 0);
  }
  plan.reading.automatic = plan.reading.metrics.empty() && options["parser"].is_null();
  return plan;
}

Reading CommandLauncher::reading(const Value& options) {
  if (!options["metrics"].map().empty() || !options["fields"].map().empty() ||
      !options["parser"].is_null())
    return checked_reading(options);
  if (options["done_pattern"].is_null()) {
    throw Error("the command plugin has no metric to read",
                "declare a metric, as in --metric 'loss=loss: (\\S+)'");
  }
  Value with_parser = options;
  with_parser.set("parser", "general");
  return checked_reading(with_parser);
}

Reading CommandLauncher::checked_reading(const Value& options) {
  refuse_unused_flags(options);
  // Another plugin's parser keeps its own warm-up unless the user gives one.
  const Value& given = options["warmup"];
  const int warmup = given.is_null() ? kAutoWarmup : read_warmup(given);
  Reading reading{.warmup = given.is_null() ? 0 : warmup};
  Value settings = Value::Map{{"step", options["step_pattern"]}, {"done", options["done_pattern"]}};
  for (const MetricSpec& spec : read_metric_specs(options["metrics"], warmup)) {
    reading.metrics.push_back(spec.metric);
    settings.edit(spec.is_json ? "json" : "patterns").set(spec.metric.name, spec.source);
    if (scan::is_convertible(spec.metric.unit))
      settings.edit("units").set(spec.metric.name, spec.metric.unit);
  }
  if (settings != last_checked_) {
    const PatternParser compiled(settings);  // Only here can an error point into the user's file.
    last_checked_ = settings;
  }

  if (auto borrowed = borrowed_parser(options)) reading.parsers.push_back(*std::move(borrowed));
  reading.parsers.push_back({"command", std::move(settings)});
  for (const Value& file : options["log_files"].list()) {
    if (!formats::stays_inside(file.text())) {
      throw Error(file.where(), file.quoted() + " is outside the run's directory",
                  "have the job write {run_dir}/NAME, and list NAME");
    }
    reading.logs.push_back(file.text());
  }
  return reading;
}

}  // namespace runbench::command
