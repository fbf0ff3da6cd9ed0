#include "search_commands.hpp"

#include "commands.hpp"
#include "console.hpp"
#include "exit_codes.hpp"
#include "formats/tree.hpp"
#include "formats/units.hpp"
#include "interruption.hpp"
#include "invocation.hpp"
#include "outputs.hpp"
#include "plugin_flags.hpp"
#include "runbench/ab.hpp"
#include "runbench/bisect.hpp"

namespace runbench::cli {
namespace {

constexpr const char* kAbUsage = R"(Usage: runbench ab SUITE.yaml REV_A REV_B [FLAG...]
       runbench ab SUITE.yaml --a NAME=VALUE --b NAME=VALUE [FLAG...]

'ab' says whether variant B is slower than A, uses more memory, or is numerically different. It runs
A and B alternately on the same devices, and repeats each case until its verdict is clear. It checks
out each revision in a directory of its own, and runs the suite's set-up there. If it is interrupted,
'runbench resume DIR' continues it.
)";

constexpr const char* kBisectUsage = R"(Usage: runbench bisect SUITE.yaml GOOD BAD [FLAG...]

'bisect' finds the first commit that is slower, uses more memory, or is numerically different. It
compares commits as 'ab' does, and skips those that do not build or run. If it is interrupted,
'runbench resume DIR' continues it.
)";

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

/// What follows `--` is the trainer's.
Tokens two_revisions(Arguments arguments, const std::string& what) {
  arguments.trailing.clear();
  return arguments.exactly(2, what);
}

/// Each setting stands for the flag that would give it.
Value variant_overrides(const std::string& flag, const Arguments& arguments,
                        const Description& plugin) {
  constexpr std::string_view kVariable = "env.";
  Arguments settings;
  for (const Arguments::Given& given : arguments.flags) {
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
  return overrides_from(settings, plugin);
}

/// A side of a search is a result directory too, but has no verdict of its own to finish.
std::filesystem::path enclosing_search(const std::filesystem::path& directory) {
  std::error_code ignored;
  const std::filesystem::path side = std::filesystem::canonical(directory, ignored);
  std::filesystem::path parent = side.parent_path();
  if ((side.filename() == "a" || side.filename() == "b") && holds_ab(parent)) return parent;
  if (parent.filename() == "commits" && holds_bisect(parent.parent_path()))
    return parent.parent_path();
  return directory;
}

template <class Search>
int deliver_ab(const Arguments& arguments, Registry& registry, Search search) {
  const Outputs outputs(arguments, registry);
  Console console;
  const Interruption interruption;
  return interruption.exit_code(outputs.deliver(search(console, interruption.token())));
}

template <class Search>
int deliver_bisection(const Arguments& arguments, Search search) {
  const std::vector<Destination> reports = destinations(arguments);
  for (const Destination& destination : reports) report(Bisection(), destination.format);
  Console console;
  const Interruption interruption;
  const Bisection found = search(console, interruption.token());
  const int code = found.suspects.empty() ? exit_code_of(found.ends) : kRegression;
  return interruption.exit_code(write_reports(reports, found, code));
}

}  // namespace

Flags effort_flags() {
  return {{"max-repeat", "N",
           "Runs each side of an undecided case at most this many times. The default is 20."},
          {"budget", "TIME", "Starts no further pair of runs after this long, such as 2h."}};
}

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
      read_invocation(tokens, flags, registry, has_settings && skimmed.find("plugin") ? 0 : 2);
  const Arguments& arguments = call.arguments;
  if (arguments.find("help")) return show_help(kAbUsage, flags, call.plugin);

  const Description plugin = call.plugin != nullptr ? call.plugin->description : Description();
  AbOptions options{.a = {.overrides = variant_overrides("a", arguments, plugin)},
                    .b = {.overrides = variant_overrides("b", arguments, plugin)},
                    .repository = arguments.find("repository").value_or("")};
  if (!has_settings || !arguments.positional.empty()) {
    const Tokens revisions =
        two_revisions(arguments, "two revisions after the suite, or --a and --b");
    options.a.revision = revisions[0];
    options.b.revision = revisions[1];
  } else {
    arguments.refuse({{"repository"}}, "no revisions are compared");
  }
  return deliver_ab(arguments, registry, [&](Observer& observer, const std::stop_token& stop) {
    return ab(call.suite, with_effort(options, arguments), registry, observer, stop);
  });
}

int bisect_command(const Tokens& tokens) {
  const Flags flags = search_flags(SuiteCommand::bisect) + terminal_or_json_flags() + help_flag();
  Registry registry;
  const Invocation call = read_invocation(tokens, flags, registry, 2);
  const Arguments& arguments = call.arguments;
  if (arguments.find("help")) return show_help(kBisectUsage, flags, call.plugin);

  const Tokens ends = two_revisions(arguments, "GOOD and BAD after the suite");
  const BisectOptions options{ends[0], ends[1], arguments.find("repository").value_or("")};
  return deliver_bisection(arguments, [&](Observer& observer, const std::stop_token& stop) {
    return bisect(call.suite, with_effort(options, arguments), registry, observer, stop);
  });
}

std::optional<int> resume_search(const std::string& directory, const ResumeOptions& options,
                                 const Arguments& arguments) {
  const ResumeOptions all = with_effort(options, arguments);
  const std::filesystem::path root = enclosing_search(directory);
  Registry registry;
  if (holds_ab(root) || holds_bisect(root))
    arguments.refuse({{"pack"}, {"detach"}}, "the two sides of a comparison run alternately");
  if (holds_ab(root)) {
    return deliver_ab(arguments, registry, [&](Observer& observer, const std::stop_token& stop) {
      return resume_ab(root, all, registry, observer, stop);
    });
  }
  if (holds_bisect(root)) {
    arguments.refuse({{"fail-fast"}, {"keep-going"}}, "a bisection skips a commit that fails");
    return deliver_bisection(arguments, [&](Observer& observer, const std::stop_token& stop) {
      return resume_bisect(root, all, registry, observer, stop);
    });
  }
  if (all.max_repeat || all.budget)
    throw Error("--max-repeat and --budget are for the directory of an 'ab' or a 'bisect'");
  return std::nullopt;
}

}  // namespace runbench::cli
