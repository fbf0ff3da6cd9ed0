#include <algorithm>
#include <filesystem>

#include "commands.hpp"
#include "formats/tree.hpp"
#include "formats/units.hpp"
#include "invocation.hpp"
#include "outputs.hpp"
#include "runbench/resume.hpp"

namespace runbench::cli {
namespace {

constexpr const char* kAbUsage = R"(Usage: runbench ab REV_A [REV_B] [FLAG...] -- PROGRAM...
       runbench ab SUITE.yaml REV_A [REV_B] [FLAG...]
       runbench ab SUITE.yaml --a NAME=VALUE --b NAME=VALUE [FLAG...]

'ab' says whether variant B is slower than A, uses more memory, or is numerically different. It runs
A and B alternately on the same devices, and repeats each case until its verdict is clear. Without
REV_B, B is your working tree as it is now, with its uncommitted and new files. Each side runs in a
clone of its own, after the suite's set-up. If 'ab' is interrupted, 'runbench resume DIR' continues
it.
)";

constexpr const char* kBisectUsage = R"(Usage: runbench bisect GOOD BAD [FLAG...] -- PROGRAM...
       runbench bisect SUITE.yaml GOOD BAD [FLAG...]

'bisect' finds the first commit that is slower, uses more memory, or is numerically different. It
compares commits as 'ab' does, and skips those that do not build or run. If it is interrupted,
'runbench resume DIR' continues it.
)";

constexpr const char* kResumeUsage = R"(Usage: runbench resume DIR [FLAG...]

'resume' does every run of a result directory that never started or was interrupted. It also
continues an 'ab' or a 'bisect', and only those take --max-repeat and --budget.
)";

Flags effort_flags() {
  return {{"max-repeat", "N",
           "Runs each side of an undecided case at most this many times. The default is 20."},
          {"budget", "TIME", "Starts no further pair of runs after this long, such as 2h."}};
}

Flags search_flags(SuiteCommand command) {
  return effort_flags() +
         Flags{{"repeat", "N",
                "Runs each side this many times before the first verdict. The default and the "
                "minimum are 3."},
               {"repository", "DIR",
                "Takes the revisions from this git checkout. The default is the one that the jobs "
                "run in."}} +
         suite_flags(command);
}

/// Adds what `effort_flags` say to the options of a search, or of its resumption.
template <class Options>
Options with_effort(Options options, const Arguments& arguments) {
  if (const auto most = arguments.find("max-repeat"))
    options.max_repeat = formats::count_of(Value(*most).at({"--max-repeat"}), 2);
  if (const auto budget = arguments.find("budget"))
    options.budget = formats::parse_duration(Value(*budget).at({"--budget"}));
  return options;
}

/// The words after `--` belong to the trainer, so they do not count.
Tokens two_revisions(Arguments arguments, const std::string& what) {
  arguments.trailing.clear();
  return arguments.exactly(2, what);
}

/// Returns whether `ab` may take its last arguments for revisions. With `--a` or `--b` it needs
/// none, so a lone file is then the suite, and a plugin keeps the arguments that it has a use for.
bool may_name_revisions(const Arguments& skimmed, Registry& registry) {
  if (!skimmed.find("a") && !skimmed.find("b")) return true;
  if (const auto plugin = skimmed.find("plugin")) {
    return std::ranges::none_of(registry.load(Value(*plugin).at({"--plugin"})).description.options,
                                [](const Option& option) { return option.position > 0; });
  }
  std::error_code ignored;
  return skimmed.positional.size() != 1 ||
         !std::filesystem::is_regular_file(skimmed.positional.front(), ignored);
}

/// Reads each `--a` or `--b` as the flag that would give the same setting.
Value variant_overrides(const std::string& flag, const Invocation& call) {
  constexpr std::string_view kVariable = "env.";
  Arguments settings;
  for (const Arguments::Given& given : call.arguments.flags) {
    if (given.flag != flag) continue;
    const auto [name, value] = split_assignment(given);
    if (name.starts_with(kVariable)) {
      settings.flags.push_back({"env", given.value.substr(kVariable.size())});
    } else if (name == "python" || name == "cwd" || name == "wrap") {
      settings.flags.push_back({name, value});
    } else {
      settings.flags.push_back({"set", given.value});
    }
  }
  return overrides_from(settings, call.description);
}

template <class Result, class Reports = Outputs>
int resume_as(const std::string& directory, const Arguments& arguments) {
  const ResumeOptions options = with_effort(
      ResumeOptions{arguments.find("retry-failed").has_value(), overrides_from(arguments, {})},
      arguments);
  Registry registry;
  return run_and_report<Reports>(
      arguments, registry, [&](Observer& observer, const std::stop_token& stop) {
        return std::get<Result>(resume_any(directory, options, registry, observer, stop));
      });
}

}  // namespace

int ab_command(const Tokens& tokens) {
  const Flags flags = Flags{{"a", "NAME=VALUE",
                             "Sets a parameter, an option, env.NAME, python, cwd or wrap for "
                             "variant A. You can repeat this flag."},
                            {"b", "NAME=VALUE", "Does the same for variant B."}} +
                      search_flags(SuiteCommand::ab) + output_flags() + help_flag();
  const Arguments skimmed = skim_arguments(tokens, flags);
  const bool has_settings = skimmed.find("a") || skimmed.find("b");
  Registry registry;
  const Invocation call =
      read_invocation(tokens, flags, registry, may_name_revisions(skimmed, registry) ? 2 : 0);
  const Arguments& arguments = call.arguments;
  if (arguments.find("help")) return show_help(kAbUsage, flags, call.plugin_flags());

  AbOptions options{.a = {.overrides = variant_overrides("a", call)},
                    .b = {.overrides = variant_overrides("b", call)},
                    .repository = arguments.find("repository").value_or("")};
  if (arguments.positional.size() == 1) {
    options.a.revision = arguments.positional.front();
  } else if (!has_settings || !arguments.positional.empty()) {
    const Tokens revisions = two_revisions(arguments, "one or two revisions, or --a and --b");
    options.a.revision = revisions[0];
    options.b.revision = revisions[1];
  } else {
    arguments.refuse({{"repository"}}, "no revisions are compared");
  }
  return run_and_report(arguments, registry, [&](Observer& observer, const std::stop_token& stop) {
    return ab(call.suite, with_effort(options, arguments), registry, observer, stop);
  });
}

int bisect_command(const Tokens& tokens) {
  const Flags flags =
      search_flags(SuiteCommand::bisect) + report_flags(kDocumentFormats) + help_flag();
  Registry registry;
  const Invocation call = read_invocation(tokens, flags, registry, 2);
  const Arguments& arguments = call.arguments;
  if (arguments.find("help")) return show_help(kBisectUsage, flags, call.plugin_flags());

  const Tokens ends = two_revisions(arguments, "the revisions GOOD and BAD");
  const BisectOptions options{ends[0], ends[1], arguments.find("repository").value_or("")};
  return run_and_report<BuiltInOutputs<Bisection>>(
      arguments, registry, [&](Observer& observer, const std::stop_token& stop) {
        return bisect(call.suite, with_effort(options, arguments), registry, observer, stop);
      });
}

int resume_command(const Tokens& tokens) {
  const Flags flags = Flags{{"retry-failed", "", "Also repeats the runs that failed."}} +
                      effort_flags() + suite_flags(SuiteCommand::resume) + output_flags() +
                      help_flag();
  const Arguments arguments = parse_arguments(tokens, flags);
  if (arguments.find("help")) return show_help(kResumeUsage, flags);
  const std::string& directory = arguments.exactly(1, "one result directory").front();
  check_report_files_for_resume(report_files(arguments), directory);
  // The kind tells which formats a report may have, and those are checked before any run.
  const DirectoryKind kind = find_resumable(directory).kind;
  if (kind == DirectoryKind::sweep) return resume_as<Results>(directory, arguments);
  if (kind == DirectoryKind::ab) return resume_as<Comparison>(directory, arguments);
  return resume_as<Bisection, BuiltInOutputs<Bisection>>(directory, arguments);
}

}  // namespace runbench::cli
