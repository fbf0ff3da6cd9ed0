#include "suite/planner.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "loader/contract.hpp"
#include "measure/metrics.hpp"
#include "measure/sources.hpp"
#include "measure/speed.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "suite/gates.hpp"
#include "suite/job_environment.hpp"
#include "suite/matrix.hpp"
#include "suite/options.hpp"
#include "suite/selection.hpp"
#include "suite/slurm_request.hpp"
#include "system/bindings.hpp"
#include "system/python.hpp"

namespace runbench::suite {
namespace {

constexpr int kAssumedDevices = 8;           ///< A plan assumes this many if it finds no devices.
constexpr std::size_t kMaxRuns = 1'000'000;  ///< This counts all cases together.
constexpr int kMaxDevices = 4096;            ///< This is for one node.

const loader::LoadedPlugin& launcher_of(const Config& config, loader::Catalog& catalog) {
  const Value& name = config.plugin;
  if (name.is_null()) {
    check_suite_keys(config.document, {});
    throw Error(config.document.where(), "the suite names no plugin",
                "add 'plugin: NAME'; 'runbench plugins' lists the plugins");
  }
  const loader::LoadedPlugin& plugin = catalog.load_named_by(name);
  if (!plugin.info().launcher)
    throw Error(name.where(), fmt::format("plugin '{}' launches nothing", plugin.name()),
                plugin.info().parser ? "it only reads logs; use 'runbench parse LOG'" : "");
  return plugin;
}

void check_run_count(std::size_t cases, const Config& config) {
  const int repeat = config.policy.repeat;
  if (cases * static_cast<std::size_t>(repeat) <= kMaxRuns) return;
  throw Error(config.where(&Policy::repeat),
              fmt::format("{} cases, {} times each, are more than the limit of {} runs", cases,
                          repeat, kMaxRuns),
              "repeat them less often, or choose some with --only");
}

class Planner {
 public:
  Planner(const Suite& suite, loader::Catalog& catalog, Observer& observer)
      : catalog_(catalog),
        observer_(observer),
        config_(read_config(
            with_secrets_restored(extract_secrets(suite.document(), environment_), environment_))),
        plugin_(launcher_of(config_, catalog)),
        description_(plugin_.description()) {}

  Planned plan() && {
    check_suite_keys(config_.document, option_names(description_));
    pool_ = pool_for(config_.policy, description_.accelerator);
    fill_context();
    resolve_options();

    axes_ = axes_of(description_, config_.matrix, config_.options);
    std::vector<Case> cases = combinations(axes_, config_.zip, config_.options);
    for (Case& point : cases) {
      add_trailing_arguments(description_, config_.arguments, point.options);
      check_required(description_, point.options);
    }
    cases = select(plugin_.expand(cases, context_), config_);
    check_run_count(cases.size(), config_);

    const system::Secrets secrets(environment_);
    for (Case& point : cases) add_case(point, secrets);
    name_cases();
    check_axes_are_used();
    const Precedence checked(sweep_.plan.cases, config_);  // This throws if no order is possible.
    check_devices(sweep_.plan.cases, pool_);
    add_setup(cases, secrets);

    describe_results();
    sweep_.config = read_config(secrets.concealed_tree(with_absolute_keys(config_.document)));
    return {std::move(sweep_), std::move(config_), std::move(pool_), std::move(environment_)};
  }

 private:
  void warn(const std::string& message) {
    if (warned_.insert(message).second) observer_.warning(message);
  }

  void fill_context() {
    context_.devices = pool_.known() ? static_cast<int>(pool_.ids.size())
                                     : devices_of_each_node(config_).value_or(kAssumedDevices);
    context_.ssh_config = config_.ssh_config.value_or("");
    if (config_.ssh_config && ::access(context_.ssh_config.c_str(), R_OK) != 0) {
      throw Error(config_.where(&Config::ssh_config),
                  formats::file_error("read", context_.ssh_config).what());
    }
    context_.python_given = config_.python.has_value();
    context_.python = config_.python ? *config_.python : system::default_python();
    context_.warn = [this](const std::string& message) { warn(message); };
    context_.find_python_package = [this](const std::string& name) {
      if (!packages_.contains(name))
        packages_[name] = system::find_python_package(context_.python, name, python_environment());
      return packages_[name];
    };
  }

  /// Returns the environment of the job's Python, as far as it is the same for all cases.
  system::Environment python_environment() {
    system::Environment env = environment_;
    for (const auto& [name, word] : suite_env(config_, placeholders(Value::Map()), true)) {
      env[name] = system::resolve(word, {.environment = &environment_});
    }
    return env;
  }

  Placeholders placeholders(Value values) {
    if (values.find("python") == nullptr) values.set("python", context_.python);
    if (values.find("nodes") == nullptr) values.set("nodes", context_.nodes);
    return {std::move(values), used_};
  }

  /// Takes each option from the first of these that gives it: the suite and its flags, the
  /// environment, the launcher's defaults, and the description. The launcher's defaults may also
  /// give other suite keys.
  void resolve_options() {
    Value options = given_options(description_, config_);
    add_from_environment(description_, config_, options, observer_);
    Value so_far = options;
    add_defaults(description_, config_, {}, so_far);
    const Value defaults = plugin_.defaults(so_far, context_);
    add_defaults(description_, config_, defaults["options"], options);
    Value document = config_.document;
    for (const auto& [key, value] : defaults.map()) {
      if (document[key].is_null()) document.set(key, value);
    }
    document.set("options", std::move(options));
    config_ = read_config(std::move(document));
  }

  void add_case(Case& point, const system::Secrets& secrets) {
    const Value named = values_of(point, axes_);
    const SlurmSettings slurm = slurm_settings(config_.slurm, {named, used_});
    context_.nodes = config_.policy.slurm ? nodes_in(slurm) : 1;
    const Placeholders values = placeholders(named);
    for (auto& [name, value] : point.options.edit_map()) {
      const Option* option = find_option(description_, name);
      if (option == nullptr || option->type != OptionType::arguments) continue;
      value = detail::encode(values.words(value)).at(value.where());
    }
    Plan plan = plugin_.plan(point, context_);
    complete_case_plan(plan, config_, values);
    plan.picks_devices |= pool_.is_overridden_by(loader::trainer_of(plan));
    apply_ssh_config(plan, context_);
    check_containers(plan);
    plan.reading.max_steps = config_.max_steps.value_or(0);
    check_parsers(plan.reading);
    measure::load_parsers_of_sources(plan, catalog_);
    conceal(plan, secrets);
    plan.settings = plan.settings.is_null() ? settings_of(loader::trainer_of(plan))
                                            : secrets.concealed_tree(plan.settings);

    Value params = secrets.concealed_tree(point.params);
    if (params != point.params)
      warn(
          "a parameter holds the value of a secret variable, so the variable's name is stored "
          "instead");
    std::optional<SlurmRequest> request;
    if (config_.policy.slurm) request = slurm_request(slurm, plan, *pool_.vendor, context_);
    if (context_.nodes > 1) plan.settings.set("nodes", context_.nodes);
    sweep_.plan.cases.push_back({"", std::move(params), std::move(plan), request});
  }

  void name_cases() {
    PublicLabels labels;
    for (const PlannedCase& point : sweep_.plan.cases)
      labels.add(point.params, point.plan.settings);
    std::set<std::string> ids;
    for (PlannedCase& point : sweep_.plan.cases) {
      point.params = labels.of(point.params);
      point.plan.follows = labels.of(point.plan.follows);
      point.id = case_id(point.params);
      if (!ids.insert(point.id).second)
        throw Error("two cases have the same parameters: " + point.id);
    }
  }

  void check_containers(const Plan& plan) {
    if (const auto engine = container_engine(loader::trainer_of(plan).argv)) {
      warn(
          fmt::format("'{}' starts processes outside the job's tree. runbench cannot end them or "
                      "measure their CPU and memory, and passes them no variables. Add --rm and "
                      "--init, and -e for each variable",
                      *engine));
    }
  }

  /// Builds each distinct parser once, so that a bad setting is reported before anything starts.
  /// It also collects the parsers' metrics.
  void check_parsers(Reading& reading) {
    measure::default_to_own_parser(reading, plugin_);
    const bool is_new = readings_.insert(detail::to_wire(detail::encode(reading))).second;
    for (ParserChoice& choice : reading.parsers) {
      const std::string given = choice.plugin;
      try {
        catalog_.resolve(choice);
        if (!is_new) continue;
        const loader::LoadedPlugin& owner = catalog_.load(choice.plugin);
        owner.parser(choice.settings);
        if (!owner.info().file.empty()) sweep_.plugin_files[owner.name()] = owner.info().file;
      } catch (const Error& error) {
        throw Error(formats::locate(config_.document, given), error.what(), error.hint());
      }
    }
    if (!is_new) return;
    for (Metric& metric : measure::metrics_of(reading, catalog_))
      metrics_.push_back(std::move(metric));
    if (reading.automatic) std::ranges::copy(automatic_metrics(), std::back_inserter(metrics_));
  }

  /// An axis that nothing uses is most likely a misspelt option.
  void check_axes_are_used() {
    for (const Axis& axis : axes_) {
      if (description_.free_parameters && axis.is_option && used_.contains(axis.name) &&
          !find_option(description_, axis.name)->axis) {
        warn(
            fmt::format("the axis '{0}' also sets the plugin's own option '{0}'; rename it if it "
                        "is only for the job",
                        axis.name));
      }
      if (axis.is_option || used_.contains(axis.name)) continue;
      if (!description_.free_parameters) {
        throw Error(axis.where,
                    fmt::format("{} has no option '{}', and nothing uses {{{}}}", plugin_.name(),
                                axis.name, axis.name),
                    formats::suggest(axis.name, option_names(description_)));
      }
      warn(fmt::format("nothing uses {{{}}}, so that axis does not change the command", axis.name));
    }
  }

  void describe_results() {
    if (metrics_.empty() && config_.policy.startup) {
      throw Error(config_.where(config_.policy.stall ? &Policy::stall : &Policy::startup),
                  "with no metric there are no steps, so every run would seem to stall",
                  "declare a metric, or use 'timeout'");
    }
    sweep_.plan.plugin = plugin_.name();
    if (!plugin_.info().file.empty()) sweep_.plugin_files[plugin_.name()] = plugin_.info().file;
    sweep_.ratios = description_.ratios;
    sweep_.best_by = description_.best_by;
    sweep_.accelerator = description_.accelerator;
    const bool is_automatic = std::ranges::all_of(
        sweep_.plan.cases, [](const PlannedCase& point) { return point.plan.reading.automatic; });
    sweep_.gates = is_automatic ? automatic_gates() : default_gates(description_, metrics_);
    const auto asks_for_devices = [](const PlannedCase& point) {
      return point.slurm && !point.slurm->gres.empty();
    };
    if ((pool_.known() || std::ranges::any_of(sweep_.plan.cases, asks_for_devices)) &&
        pool_.vendor->can_be_sampled() && config_.policy.telemetry) {
      metrics_.push_back({.name = measure::kPeakMemory});
      const bool is_gated =
          std::ranges::count(sweep_.gates, measure::kPeakMemory, &Gate::metric) > 0;
      if (!is_gated && description_.gates.empty()) sweep_.gates.push_back({measure::kPeakMemory});
    }
    metrics_.push_back({.name = measure::kWallTime});
    measure::add_columns(metrics_, sweep_.columns);

    std::vector<std::string> known = measure::core_metric_names();
    for (const Metric& metric : metrics_) {
      known.push_back(metric.name);
      if (measure::has_sustained_speed(metric))
        known.push_back(measure::sustained_name(metric.name));
    }
    sweep_.gates = adjusted_gates(sweep_.gates, config_.judging, known);
  }

  void add_setup(const std::vector<Case>& cases, const system::Secrets& secrets) {
    Value constants = values_of(cases.front(), axes_);
    for (const Case& point : cases) {
      for (const auto& [name, label] : point.params.map()) {
        if (cases.front().params[name] != label) constants.erase(name);
      }
    }
    context_.nodes = 1;
    sweep_.plan.setup = plugin_.setup(cases, context_);
    apply_ssh_config(sweep_.plan.setup, context_);
    complete_setup_plan(sweep_.plan.setup, config_, placeholders(std::move(constants)));
    conceal(sweep_.plan.setup, secrets);
  }

  loader::Catalog& catalog_;
  Observer& observer_;
  system::Environment environment_ = system::current_environment();
  Config config_;
  const loader::LoadedPlugin& plugin_;
  const Description& description_;
  devices::Pool pool_;
  Context context_;
  std::vector<Axis> axes_;
  Sweep sweep_;
  std::vector<Metric> metrics_;
  std::map<std::string, std::optional<std::string>> packages_;
  std::set<std::string> used_;
  std::set<std::string> warned_;
  std::set<std::string> readings_;
};

}  // namespace

Planned plan_sweep(const Suite& suite, loader::Catalog& catalog, Observer& observer) {
  Planned planned = Planner(suite, catalog, observer).plan();
  refuse_unused_launch_flags(planned);
  return planned;
}

SuitePlan preview(Planned planned, Observer& observer) {
  std::vector<PlannedCase>& cases = planned.sweep.plan.cases;
  if (planned.pool.listing_problem) {
    observer.warning(*planned.pool.listing_problem);
  } else if (!planned.pool.known() && !cases.front().slurm &&
             std::ranges::any_of(cases,
                                 [](const PlannedCase& point) { return point.plan.devices > 0; })) {
    observer.note(fmt::format("no devices were found, so the plan assumes {}", kAssumedDevices));
  }
  if (!planned.config.policy.pack) {
    for (PlannedCase& point : cases) planned.pool.assign(point.plan, 0);
  }
  return std::move(planned.sweep.plan);
}

devices::Pool pool_for(const Policy& policy, const std::string& accelerator) {
  if (policy.slurm) return {&devices::vendor_of(accelerator)};
  return devices::find_pool(policy.devices, accelerator);
}

void check_devices(const std::vector<PlannedCase>& cases, const devices::Pool& pool) {
  for (const PlannedCase& planned : cases) {
    if (planned.plan.devices > kMaxDevices) {
      throw Error(fmt::format("case {} needs {} devices on one node, and the limit is {}",
                              planned.id, planned.plan.devices, kMaxDevices));
    }
    if (!pool.known() || planned.plan.devices <= static_cast<int>(pool.ids.size())) continue;
    throw Error(
        fmt::format("case {} needs {}, but the pool from {} holds {}", planned.id,
                    formats::counted(planned.plan.devices, "device"), pool.source, pool.ids.size()),
        "ask for fewer, leave the case out with --only or 'exclude', or name more with --devices");
  }
}

}  // namespace runbench::suite

namespace runbench {

SuitePlan plan(const Suite& suite, Registry& registry, Observer& observer) {
  suite::Planned planned = suite::plan_sweep(suite, loader::catalog_of(registry), observer);
  if (!planned.config.judging.baseline)
    suite::refuse_judging_flags(planned, registry.load(planned.sweep.plan.plugin).description);
  return suite::preview(std::move(planned), observer);
}

}  // namespace runbench
