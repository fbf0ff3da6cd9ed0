#include "launch/code/external_code.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "formats/shell.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "launch/code/code_files.hpp"
#include "launch/scripts/ssh_commands.hpp"
#include "launch/ssh/remote_hosts.hpp"
#include "runbench/plugin/scanner.hpp"
#include "suite/job_environment.hpp"
#include "system/bindings.hpp"
#include "system/process.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;
namespace {

using Argv = std::vector<std::string>;

/// A login may print lines of its own before this one.
constexpr std::string_view kChecksumsFollow = "runbench-checksums\n";

/// Returns a POSIX script that prints the checksums of the scripts and settings that the command
/// names, and of the Python files around them. It leaves out the paths in `skipped`.
std::string checksum_script(const Argv& command, const std::string& cwd,
                            const std::set<std::string>& skipped) {
  std::set<std::string> named;
  std::set<std::string> folders{"."};
  for (const std::string& word : formats::split_list(formats::join(command, " "), " \n=;&|'\"")) {
    if (!has_extension(word, " .py .sh .yaml .yml .toml ")) continue;
    named.insert(word);
    if (word.ends_with(".py") && fs::path(word).has_parent_path())
      folders.insert(fs::path(word).parent_path());
  }
  const auto absolute = [](const std::set<std::string>& paths) {
    std::string words;
    for (const std::string& path : paths) {
      words += path == "."             ? " \"$PWD\""
               : path.starts_with('/') ? ' ' + formats::shell_quote(path)
                                       : " \"$PWD\"/" + formats::shell_quote(path);
    }
    return words;
  };
  std::string pruned = "-name '.?*' -o -name site-packages -o -name runbench-results";
  for (const std::string& path : skipped) {
    pruned += fmt::format(" -o -path {0} -o -path {0}/'*'", formats::shell_quote(path));
  }
  return fmt::format(
      "cd {0} && echo {1}{{ find -H /dev/null{2} \\( {4} \\) -prune -o -type f -print; "
      "find -H{3} -mindepth 1 -maxdepth 4 \\( {4} \\) -prune -o -type f -name '*.py' -print; }} "
      "2>/dev/null | head -n 2000 | tr '\\n' '\\0' | xargs -0 md5sum 2>/dev/null; true",
      formats::shell_quote(cwd), kChecksumsFollow, absolute(named), absolute(folders), pruned);
}

class ExternalSearch {
 public:
  ExternalSearch(const store::ResultDirectory& directory, const system::Environment& environment)
      : sweep_(directory.sweep().plan),
        bindings_{.run_dir = directory.root(),
                  .result_dir = directory.root(),
                  .environment = &environment} {}

  ExternalCode find() && {
    for (const PlannedCase& point : sweep_.cases) {
      for (const Command& command : point.plan.commands) examine(command, point.plan);
    }
    return std::move(found_);
  }

 private:
  void examine(const Command& command, const Plan& plan) {
    const std::optional<std::string> engine = suite::container_engine(command.argv);
    if (command.host.empty() && !engine) return;
    const Argv argv = system::resolve(command.argv, bindings_);
    if (!engine) {
      const std::string cwd = system::resolve(command.cwd, bindings_);
      return add_checksums(
          command.host,
          run({"sh", "-c", checksum_script(argv, cwd, own_paths(plan))}, command, plan));
    }
    const Argv words = formats::split_list(*engine, " ");
    const auto verb = std::ranges::find(argv, words[1]);
    if (words[1] == "run") return add_images(words[0], {verb, argv.end()}, command, plan);

    std::string cwd = ".";
    auto word = verb + 1;
    for (; word != argv.end() && word->starts_with('-'); ++word) {
      if (word->starts_with("--workdir=")) cwd = word->substr(word->find('=') + 1);
      const bool is_workdir = *word == "-w" || *word == "--workdir";
      const bool takes_value =
          is_workdir || scan::contains(" -e --env --env-file -u --user ", ' ' + *word + ' ');
      if (!takes_value || word + 1 == argv.end()) continue;
      ++word;
      if (is_workdir) cwd = *word;
    }
    if (word == argv.end()) return;
    const std::string script = checksum_script({word, argv.end()}, cwd, own_paths(plan));
    add_checksums("the container " + *word,
                  run({words[0], "exec", *word, "sh", "-c", script}, command, plan));
  }

  /// runbench writes the results and the copies itself, and checks the originals of the copies.
  std::set<std::string> own_paths(const Plan& plan) const {
    std::set<std::string> paths{bindings_.result_dir};
    for (const Plan* source : {&sweep_.setup, &plan}) {
      for (const Plan::Copy& copy : source->copies)
        paths.insert((fs::path(system::resolve(copy.path, bindings_)) / "").parent_path());
    }
    return paths;
  }

  /// Runs a query where the command would run. Cases often share a query, which runs only once.
  const std::optional<std::string>& run(Argv query, const Command& command, const Plan& plan) {
    const system::Environment& environment = *bindings_.environment;
    if (!command.host.empty()) {
      std::ranges::transform(query, query.begin(), formats::shell_quote);
      query = ssh::Connection{plan.ssh_config, ssh::kDefaultTimeout, environment}.command(
          command.host, formats::join(query, " "));
    }
    const auto [answer, is_new] = answers_.try_emplace(query);
    if (is_new) answer->second = system::capture(query, environment);
    return answer->second;
  }

  void add_checksums(const std::string& place, const std::optional<std::string>& output) {
    const auto lines = output ? scan::after(*output, kChecksumsFollow) : std::nullopt;
    if (!lines) {
      found_.unreachable.insert(place);
      return;
    }
    auto& checksums = found_.checksums[place];
    for (const std::string& line : formats::split_list(formats::valid_utf8(*lines), "\n")) {
      if (const std::size_t path = line.find('/'); path != std::string::npos)
        checksums[line.substr(path)] = line.substr(0, path);
    }
  }

  /// Any word of the command may be the image, with or without its registry and its tag.
  void add_images(const std::string& engine, const Argv& words, const Command& command,
                  const Plan& plan) {
    const auto& listing =
        run({engine, "images", "--no-trunc", "--format", "{{.Repository}}:{{.Tag}} {{.ID}}"},
            command, plan);
    const std::string& place = command.host.empty() ? engine : command.host;
    if (!listing) found_.unreachable.insert(place);
    for (const std::string& line : formats::split_list(listing.value_or(""), "\n")) {
      const std::string image = line.substr(0, line.find(' '));
      const auto names_it = [&](const std::string& word) {
        return ('/' + image).ends_with('/' + word) ||
               ('/' + image).ends_with('/' + word + ":latest");
      };
      if (std::ranges::any_of(words, names_it))
        found_.checksums[place][image] = line.substr(image.size());
    }
  }

  const SuitePlan& sweep_;
  system::Bindings bindings_;
  std::map<Argv, std::optional<std::string>> answers_;
  ExternalCode found_;
};

}  // namespace

ExternalCode find_external_code(const store::ResultDirectory& directory,
                                const system::Environment& environment) {
  return ExternalSearch(directory, environment).find();
}

std::vector<std::string> ExternalCode::changes_since(const ExternalChecksums& before) const {
  std::vector<std::string> changes;
  for (const auto& [place, now] : checksums) {
    if (!before.contains(place)) continue;
    for (const auto& [name, checksum] : before.at(place)) {
      if (now.contains(name) && now.at(name) != checksum)
        changes.push_back(fmt::format("{} ({})", name, place));
    }
  }
  return changes;
}

}  // namespace runbench::launch
