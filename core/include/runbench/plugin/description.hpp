// A plugin's description of itself. The core builds --help, validation and reports from it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runbench/plugin/failure.hpp"
#include "runbench/plugin/value.hpp"

namespace runbench {

enum class OptionType {
  text,
  integer,
  number,
  boolean,
  path,       ///< The plugin receives an absolute path.
  list,       ///< A list of texts. On the command line, commas or spaces separate them.
  arguments,  ///< Words of a command line, with placeholders filled in. Read with `words()`.
  map,        ///< Any keys and values. On the command line, a repeatable `--flag key=value`.
};

/// A setting that is a flag (`--batch-size`), a key under `options:`, and a possible matrix axis.
struct Option {
  std::string name;  ///< In snake case.
  OptionType type = OptionType::text;
  std::string help;
  Value default_value;               ///< For an axis, a list is the default sweep.
  std::vector<std::string> choices;  ///< If not empty, the only values allowed.
  std::optional<double> minimum;
  std::string variable;   ///< An environment variable that can be set instead of the flag.
  std::string alias;      ///< A second flag, without its dashes.
  int position = 0;       ///< Its place among the positional arguments, counted from 1.
  bool axis = false;      ///< It is part of each case's identity, and a list sweeps it.
  bool required = false;  ///< Planning needs it. Reading a log never requires an option.
  bool trailing = false;  ///< For `arguments`: whatever follows `--` is appended to it.
  /// Further names for `variable`. The core refuses two of them that are set to different values.
  std::vector<std::string> other_variables;
};

enum class Better { higher, lower };

/// How a series becomes one figure. `last` is the last value at the highest step, and `automatic`
/// is whatever `default_summary` gives for the metric's name.
enum class Summary { median, mean, min, max, last, automatic };

/// Returns `last` for a loss, `max` for a peak, and `median` for any other metric.
inline Summary default_summary(std::string_view metric) {
  if (metric.ends_with("loss")) return Summary::last;
  return metric.starts_with("peak_") ? Summary::max : Summary::median;
}

/// A number of warm-up steps that means "all steps before the series becomes steady".
inline constexpr int kAutoWarmup = -1;

struct Metric {
  std::string name;
  std::string unit;              ///< Says whether a rate is per device or for the whole job.
  std::optional<Better> better;  ///< Shared names such as `throughput` and `loss` imply it.
  Summary summary = Summary::automatic;
  int warmup = 0;         ///< Leading steps of the series that the summary leaves out.
  bool required = false;  ///< A launched run without it fails with `no_metrics`.
  bool detail = false;    ///< It is stored and exported, but has no column in tables.
  bool curve = false;     ///< Results keep its whole series, not just the summary.
};

/// A case's `metric` divided by that of the case that differs only in having `axis` = `reference`.
/// With `per_unit`, this gives a scaling efficiency.
struct Ratio {
  std::string name;
  std::string metric;
  std::string axis;
  std::string reference;
  bool per_unit = false;  ///< It is also divided by the ratio of the axis values.
};

/// How far a metric may move from its baseline.
struct Gate {
  std::string metric;
  double margin = 0.02;    ///< The allowed change, as a fraction of the base.
  bool two_sided = false;  ///< A move in the better direction is `worse` too.
  /// Judges every point of the series, not its summary. A margin of 0 then means equal in all the
  /// digits that both sides printed.
  bool every_step = false;
  double slack = 0;       ///< A difference up to this much passes, whatever the margin.
  std::string suspended;  ///< If not empty, why the metric is shown as `unchecked` instead.
  /// The user asked for this gate, so a case in which it cannot be judged is `unchecked`.
  bool required = false;
  /// The run finds its own metrics, so the gate applies only if the base turns out to need it.
  bool automatic = false;
};

/// Names the options that have an effect where nothing is launched. A command refuses the flag of
/// an option that it has no use for.
struct OptionUses {
  std::vector<std::string> reading;         ///< These affect how a log or a file is read.
  std::vector<std::string> comparing;       ///< These affect a comparison and a launch.
  std::vector<std::string> only_comparing;  ///< These affect a comparison, but not a launch.
};

/// Decides between plugins that recognise the same file. A lower priority never wins, however many
/// lines it recognises. Within one priority, the plugin that recognises the most lines wins.
enum class Priority {
  low,     ///< The parser guesses at the output of any trainer.
  normal,  ///< The parser knows one format.
  high,    ///< The parser knows one trainer, whose logs a more general format also matches.
};

struct Description {
  std::string name;  ///< Lower-case letters, digits, `-` and `_`.
  std::string summary;
  /// The vendor of the devices that the plugin needs: "amd", "intel", "ascend", "ipu", or "nvidia"
  /// for a GPU of any vendor. If it is empty, the plugin runs on whatever devices the machine has.
  std::string accelerator;
  std::vector<Option> options;
  std::vector<Metric> metrics;  ///< Cases are ranked by the first that has a better direction.
  std::vector<Ratio> ratios;
  std::vector<Gate> gates;           ///< If empty, each column with a direction is gated.
  std::vector<std::string> best_by;  ///< Reports name the best case for each value of these axes.
  /// The format and file name of each report that goes into every result directory. A name that
  /// holds
  /// `{parameter}` gives a file for each case, from that case alone. An empty report is not
  /// written.
  std::map<std::string, std::string> result_files;
  /// The reports that a comparison writes into the new side's result directory.
  std::map<std::string, std::string> comparison_files;
  bool free_parameters = false;           ///< An axis that nothing uses is a warning, not an error.
  std::vector<std::string> requirements;  ///< A host that lacks one of these refuses the plugin.
  /// If not empty, these replace `gates` for a log that runbench did not launch.
  std::vector<Gate> log_gates;
  std::optional<OptionUses> option_uses;  ///< If absent, every command accepts every option.
  Priority priority = Priority::normal;
  /// Whether each record of a log is one training step, although the step numbers count something
  /// smaller, such as micro-batches. `step_time` is then the time between two records.
  bool records_are_steps = false;
  /// The error messages of the parser's format. The first one that matches a line counts.
  std::vector<ErrorPattern> errors;
  /// The names of trainers whose logs the parser reads. Users may give one in place of `name`, and
  /// the parser then receives it as the setting `trainer`.
  std::vector<std::string> trainers;
  /// Texts that only one trainer prints. For a log that holds one, the plugin's priority is `high`.
  std::vector<std::string> signatures;
  /// Whether the log can hide a NaN loss. The in-job probe then checks the model's parameters.
  bool hides_nan = false;
};

}  // namespace runbench
