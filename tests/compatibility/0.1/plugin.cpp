// A plugin that overrides every hook of this release's SDK, and names every member of what it
// gives.
#include <fstream>
#include <runbench/plugin/sdk.hpp>

namespace {

namespace rb = runbench;
namespace scan = runbench::scan;

constexpr const char* kTrainerScript = R"sh(#!/bin/sh
echo begin
for step in 1 2 3; do
  echo "[rank0]: 2026-03-01 02:00:0$step step: $step rate: $(($1 * 10 + step)) loss: 2.$step"
done
echo "end 1"
)sh";

rb::Description describe() {
  return {.name = "sdk",
          .summary = "uses the whole SDK",
          .accelerator = "",
          .options = {{.name = "size",
                       .type = rb::OptionType::integer,
                       .help = "a tenth of the rate",
                       .default_value = 2,
                       .choices = {},
                       .minimum = 1,
                       .variable = "SDK_SIZE",
                       .alias = "width",
                       .position = 1,
                       .axis = true,
                       .required = false,
                       .trailing = false},
                      {.name = "more", .type = rb::OptionType::arguments, .help = "further words"}},
          .metrics = {{.name = "throughput",
                       .unit = "items/s",
                       .better = rb::Better::higher,
                       .summary = rb::Summary::mean,
                       .warmup = 1,
                       .required = true,
                       .detail = false,
                       .curve = true}},
          .ratios = {{.name = "scaling",
                      .metric = "throughput",
                      .axis = "size",
                      .reference = "2",
                      .per_unit = true}},
          .gates = {{.metric = "throughput",
                     .margin = 0.05,
                     .two_sided = true,
                     .every_step = false,
                     .slack = 0.5,
                     .suspended = ""}},
          .best_by = {"size"},
          .result_files = {{"rates", "rates.txt"}},
          .comparison_files = {{"rates", "verdict.txt"}},
          .free_parameters = false,
          .requirements = {}};
}

class Launcher final : public rb::Launcher {
 public:
  rb::Value defaults(const rb::Value& /*options*/, const rb::Context& /*context*/) override {
    return rb::Value::Map{{"fail_fast", true}};
  }

  std::vector<rb::Case> expand(const std::vector<rb::Case>& matrix,
                               const rb::Context& /*context*/) override {
    return {matrix.rbegin(), matrix.rend()};
  }

  rb::Plan setup(const std::vector<rb::Case>& /*cases*/, const rb::Context& context) override {
    if (context.python_given && !context.find_python_package("torch"))
      context.warn(context.python + " has no torch");
    return {
        .commands = {{.name = "prepare", .argv = {"touch", rb::Word::result_dir() + "/ready"}}}};
  }

  rb::Plan plan(const rb::Case& point, const rb::Context& context) override {
    const rb::Value& size = point.options["size"];
    if (context.nodes > 1 || context.devices < 0)
      throw rb::Error(size.where(), "cannot run " + size.quoted(), "use one node");
    std::vector<rb::Word> argv{rb::Word::run_dir() + "/train.sh", size.text()};
    for (const rb::Word& word : rb::words(point.options["more"])) argv.push_back(word);
    return {.commands = {{.name = rb::kTrainer,
                          .argv = argv,
                          .env = {{"PORT", rb::Word::port()},
                                  {"PLACE", rb::Word::master_addr() + rb::Word::node_rank()},
                                  {"OWN_HOME", rb::Word::variable("HOME")},
                                  {"PATH", rb::Word::prepended(rb::Word::run_dir(), "PATH")}},
                          .unset = {"DEBUG"},
                          .cwd = rb::Word::run_dir(),
                          .host = ""}},
            .files = {rb::Plan::File{.name = "train.sh", .text = kTrainerScript}},
            .hosts = {},
            .copies = {},
            .ssh_config = context.ssh_config,
            .follows = {},
            .devices = 0,
            .picks_devices = false,
            .locks = {"port 6000"},
            .reading = reading(point.options),
            .settings = point.params,
            .python = "",
            .requirements = {}};
  }

  rb::Reading reading(const rb::Value& /*options*/) override {
    return {.parsers = {{.plugin = "sdk", .settings = rb::Value::Map{{"mode", "eager"}}}},
            .metrics = {{.name = "loss", .summary = rb::Summary::last}},
            .warmup = 0,
            .logs = {}};
  }
};

class Parser final : public rb::LogParser {
 public:
  explicit Parser(const rb::Value& settings)
      : mode_(settings["mode"].is_null() ? "unknown" : settings["mode"].text()) {}

  bool detect(std::string_view line) const override { return scan::contains(line, " rate: "); }

  void parse(std::string_view line, rb::Samples& out) override {
    if (scan::trimmed(line) == "begin") out.begin_attempt();
    if (line == "slow") out.warn("it is slow");
    if (line == "lost") out.fail(rb::FailureKind::device, "a device is lost", "reset it");
    if (line == "early") out.cut_short("it stopped early");
    if (auto rest = scan::after(line, "end ")) {
      out.add("epochs", scan::take_number(*rest).value_or(rb::Number{.value = 0, .digits = 1}));
      out.complete();
    }
    const auto step = scan::as_step(scan::field(line, "step:"));
    if (!step || !scan::timestamp(line)) return;
    const rb::Samples::Point at{
        .step = *step, .rank = scan::rank(line), .phase = rb::Phase::training};
    scan::for_each_field(line, [&](std::string_view key, rb::Number number) {
      if (key == "rate" || key == "loss") out.add(key == "rate" ? "throughput" : key, number, at);
    });
  }

  void finish(rb::Samples& out) override {
    out.describe({.name = "epochs", .unit = "passes"});
    out.fact("mode", mode_);
  }

 private:
  std::string mode_;
};

/// "rates", and then a line for each case: its id and its throughput.
class Rates final : public rb::Reporter {
 public:
  std::string format() const override { return "rates"; }

  std::string report(const rb::Results& results) override {
    std::string text = "rates\n";
    for (const rb::CaseResult& result : results.cases) {
      const double rate = rb::value_of(result.metrics, "throughput").value_or(0);
      text += result.id + ' ' + rb::Value(rate).text() + '\n';
    }
    return text;
  }

  std::optional<std::string> report_comparison(const rb::Comparison& comparison) override {
    return rb::name_of(comparison.verdict) + '\n';
  }

  std::optional<rb::Results> read(const std::string& path, const rb::Value& /*options*/) override {
    std::ifstream file(path);
    std::string word;
    if (!(file >> word) || word != "rates") return std::nullopt;
    rb::Results results;
    for (double rate = 0; file >> word >> rate;) {
      const rb::Figure figure{.value = rate, .unit = "", .better = rb::Better::higher, .scope = ""};
      results.cases.push_back(
          {.id = word, .runs = {{.status = rb::Status::ok, .metrics = {{"throughput", figure}}}}});
    }
    return results;
  }

  /// The file holds no unit.
  void align(rb::Results& base, rb::Results& /*candidate*/, const rb::Value& /*options*/) override {
    if (base.origin != format()) return;
    for (rb::CaseResult& result : base.cases) {
      result.metrics["throughput"].unit = "items/s";
      for (rb::RunResult& run : result.runs) run.metrics["throughput"].unit = "items/s";
    }
  }
};

}  // namespace

RUNBENCH_PLUGIN(describe(), Launcher, Parser, Rates)
