// What a launcher asks the core to do, as data.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "runbench/plugin/description.hpp"
#include "runbench/plugin/value.hpp"
#include "runbench/plugin/word.hpp"

namespace runbench {

/// The name of the command whose output the parsers read.
inline constexpr const char* kTrainer = "train";

struct Command {
  /// Names the log, `<name>.log`: letters, digits, `-` and `_`.
  std::string name = kTrainer;
  std::vector<Word> argv;
  std::map<std::string, Word> env;  ///< These are added to runbench's own environment.
  std::vector<std::string> unset;   ///< Variables that the command must not inherit.
  Word cwd;                         ///< If it is empty, the suite's `cwd` applies.
  /// If not empty, the command runs there over ssh, and `env` adds to that login's environment.
  std::string host;
};

struct ParserChoice {
  std::string plugin;
  Value settings;  ///< The parser's constructor receives these.
};

/// How logs become figures. It is stored with each run, so the logs can be read again.
struct Reading {
  std::vector<ParserChoice> parsers;  ///< If it is empty, the plugin's own parser is used.
  std::vector<Metric> metrics;        ///< These add to the parsers' metrics, or replace them.
  int warmup = 0;  ///< Leading steps left out of the parsers' own medians and means.
  /// Files that the job writes in the run's directory. The same parsers read each after the
  /// trainer's console output, with line numbers starting again. A file or directory that a parser
  /// recognises with `find_runs` goes to its `read_run` instead.
  std::vector<std::string> logs;
  /// Makes the core find the metrics of a launched run: in its log, in the tracker files of its
  /// directory, and in the probe's files. `parsers` read the log only if no parser recognises it.
  bool automatic = false;
  /// The job is ended after this many training steps, unless this is 0. The core sets it.
  std::int64_t max_steps = 0;
};

/// One run of a case, or a suite's set-up.
struct Plan {
  /// A file or directory that every host needs, at the same path as here.
  struct Copy {
    Word path;  ///< If relative, it starts from the suite's `cwd`.
    /// The rsync patterns of files that are not copied. A leading `/` stands for `path`.
    std::vector<std::string> exclude;
    bool follow_links = false;  ///< Copies the directory that a link names, not the link.
    std::string from;           ///< The host that has it, if this machine does not.
  };

  /// A file that the core writes into the run's directory before the first command.
  struct File {
    std::string name;  ///< A relative path that stays inside the directory.
    std::string text;
  };

  std::vector<Command> commands;  ///< They run in order, until one fails.
  std::vector<File> files;
  /// The other machines that the commands use, as ssh names them. The core checks them and
  /// makes the copies before the trainer or the first command that has a host. If the plan has
  /// neither, it does so after the last command.
  std::vector<std::string> hosts;
  std::vector<Copy> copies;
  std::string ssh_config;  ///< The core sets it, to `Context::ssh_config`.
  /// The parameters of an earlier case. Each run waits for that case's run of the same number, and
  /// is skipped unless that one passed.
  Value follows;
  int devices = 0;             ///< The number of accelerators. With 0, the job sees them all.
  bool picks_devices = false;  ///< The job ignores its assigned devices, so it must run alone.
  /// Names of things that only one job can use at a time, such as "port 6000". Under packing, plans
  /// that share one never overlap.
  std::vector<std::string> locks;
  Reading reading;
  /// The trainer's arguments by name, for reports and for saying what differs between two runs.
  /// If this is null, the trainer's command line is used.
  Value settings;
  std::string python;  ///< The interpreter whose packages to record, if argv does not show it.
  std::vector<std::string> requirements;  ///< A host that lacks one of these refuses the plan.
};

}  // namespace runbench
