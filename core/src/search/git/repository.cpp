#include "search/git/repository.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "formats/text.hpp"
#include "system/process.hpp"
#include "system/supervisor.hpp"

namespace runbench::search {
namespace fs = std::filesystem;
namespace {

using GitArguments = std::vector<std::string>;

constexpr std::string_view kNul{"\0", 1};

using system::ask_git;
using GitSettings = std::vector<std::pair<std::string, std::string>>;

/// Runs a git command that writes, and throws with git's output if it fails. It is supervised, so
/// it stops if runbench dies. The settings are passed in the environment, because they may hold
/// credentials.
void run_git(const fs::path& directory, GitArguments arguments, const GitSettings& settings = {}) {
  system::Environment env = system::git_environment();
  env.erase("GIT_LFS_SKIP_SMUDGE");
  env["GIT_TERMINAL_PROMPT"] = "0";
  auto count = env.contains("GIT_CONFIG_COUNT") ? Value(env["GIT_CONFIG_COUNT"]).integer() : 0;
  for (const auto& [key, value] : settings) {
    env[fmt::format("GIT_CONFIG_KEY_{}", count)] = key;
    env[fmt::format("GIT_CONFIG_VALUE_{}", count)] = value;
    env["GIT_CONFIG_COUNT"] = std::to_string(++count);
  }
  const std::string subcommand = arguments.front();
  arguments.insert(arguments.begin(), {"git", "-c", "core.hooksPath=/dev/null", "-C", directory});
  if (const auto output = system::output_if_failed(std::move(arguments), env)) {
    throw Error(fmt::format("git {} failed in '{}': {}", subcommand, directory.string(),
                            formats::join(formats::split_list(*output, "\n"), "; ")));
  }
}

GitSettings settings_matching(const fs::path& root, const std::string& pattern) {
  GitSettings settings;
  const auto entries = ask_git(root, {"config", "-z", "--get-regexp", pattern});
  for (const std::string& entry : formats::split(entries.value_or(""), kNul)) {
    const std::size_t end = entry.find('\n');
    if (!entry.empty())
      settings.emplace_back(entry.substr(0, end),
                            end == std::string::npos ? "true" : entry.substr(end + 1));
  }
  return settings;
}

/// Returns the settings that decide the contents of checked-out files. Filters are made required,
/// because git ignores an optional filter that fails. Git LFS's `--skip` is removed, because it
/// leaves pointers in place of files.
GitSettings conversion_settings(const fs::path& root) {
  const GitSettings found =
      settings_matching(root, R"(^filter\.|^core\.(autocrlf|eol|symlinks|attributesfile)$)");
  std::map<std::string, std::string> settings;
  for (const auto& [key, value] : found)
    settings[key] =
        key.starts_with("filter.lfs.") ? formats::replaced(value, " --skip", "") : value;
  for (const auto& [key, value] : found) {
    const std::string driver = key.substr(0, key.rfind('.') + 1);
    if (value.empty() || (key != driver + "smudge" && key != driver + "process")) continue;
    settings[driver + "required"] = "true";
    settings.emplace(driver + "clean", "cat");
  }
  return {settings.begin(), settings.end()};
}

/// Returns the settings that a clone needs to fetch from the checkout's remotes.
GitSettings remote_settings(const fs::path& root, const fs::path& git_directory) {
  GitSettings settings = settings_matching(
      root, R"(^(remote|url|http|credential|protocol|ssh|lfs)\.|^core\.(sshcommand|askpass)$)");
  for (auto& [key, value] : settings) {
    std::error_code ignored;
    if (key == "lfs.storage") value = git_directory / value;
    if (key.ends_with(".url") && fs::exists(root / value, ignored)) value = root / value;
  }
  for (const auto& [key, remote] : settings_matching(root, R"(^extensions\.partialclone$)"))
    settings.emplace_back("remote." + remote + ".promisor", "true");
  return settings;
}

/// Gives a new clone the attributes, filters and keys that its source keeps outside its commits.
void copy_conversions(const fs::path& root, const fs::path& git_directory, const fs::path& tree) {
  for (const auto& [key, value] : conversion_settings(root)) run_git(tree, {"config", key, value});
  for (const char* name : {"info/attributes", "git-crypt"}) {
    if (!fs::exists(git_directory / name)) continue;
    const fs::path link = tree / ".git" / name;
    formats::make_directories(link.parent_path());
    fs::remove(link);
    fs::create_symlink(git_directory / name, link);
  }
}

/// `git clone --shared` does not share a shallow repository's objects, so the clone would lack the
/// commits that no local branch reaches.
void share_objects_if_shallow(const fs::path& source, const fs::path& clone) {
  if (!fs::exists(source / "shallow")) return;
  formats::write_atomically(clone / "objects/info/alternates",
                            (source / "objects").string() + '\n');
  fs::copy_file(source / "shallow", clone / "shallow", fs::copy_options::overwrite_existing);
}

/// Returns the entries of a git command that separates them with NUL bytes.
std::vector<std::string> entries_of(const fs::path& root, const GitArguments& arguments) {
  const auto output = ask_git(root, arguments);
  if (!output) throw Error(fmt::format("git {} failed in '{}'", arguments.front(), root.string()));
  std::vector<std::string> entries = formats::split(*output, kNul);
  std::erase(entries, "");
  return entries;
}

/// Gives the clone the checkout's versions of the files, and removes those that the checkout lacks.
void copy_files(const fs::path& root, const std::set<std::string>& names, const fs::path& tree) {
  // A directory comes before its files, so no path leads through a link that is being replaced.
  for (const std::string& name : names) fs::remove_all(tree / name);
  for (const std::string& name : names) {
    std::error_code missing;
    const fs::file_status status = fs::symlink_status(root / name, missing);
    const fs::path folder = (root / name).parent_path();
    if (!fs::is_regular_file(status) && !fs::is_symlink(status)) continue;
    if (fs::canonical(folder) != folder) continue;  // A link has replaced the file's directory.
    formats::make_directories((tree / name).parent_path());
    fs::copy(root / name, tree / name, fs::copy_options::copy_symlinks);
  }
}

}  // namespace

std::optional<GitRepository> GitRepository::holding(fs::path directory) {
  if (!system::find_program("git", system::current_environment()))
    throw Error("comparing revisions needs git, which is not on PATH");
  directory = fs::absolute(directory);
  while (!fs::is_directory(directory)) directory = directory.parent_path();
  const auto root = ask_git(directory, {"rev-parse", "--show-toplevel"});
  return root ? std::optional(GitRepository(*root)) : std::nullopt;
}

std::optional<std::string> GitRepository::find(const std::string& revision) const {
  const auto verify = [&](const std::string& name) {
    return ask_git(root_, {"rev-parse", "--verify", "--end-of-options", name});
  };
  // This takes two steps, because in a name such as `:/text` the suffix would be part of the text.
  const auto object = verify(revision);
  return object ? verify(*object + "^{commit}") : std::nullopt;
}

std::string GitRepository::resolve(const std::string& revision) const {
  if (const auto commit = find(revision)) return *commit;
  throw Error(fmt::format("the repository '{}' has no commit '{}'", root_.string(), revision),
              "fetch it first, or name another repository with --repository");
}

std::string GitRepository::subject(const std::string& commit) const {
  return ask_git(root_, {"log", "-1", "--no-show-signature", "--format=%s", commit, "--"})
      .value_or("");
}

std::vector<std::string> GitRepository::parents(const std::string& commit) const {
  return formats::split_list(ask_git(root_, {"rev-parse", commit + "^@"}).value_or(""), "\n");
}

std::optional<std::string> GitRepository::merge_base(const std::string& one,
                                                     const std::string& other) const {
  return ask_git(root_, {"merge-base", one, other});
}

std::vector<std::string> GitRepository::chain(const std::string& from,
                                              const std::string& to) const {
  std::map<std::string, std::vector<std::string>> parents_of;
  const auto lines = ask_git(root_, {"rev-list", "--ancestry-path", "--parents", to, '^' + from});
  for (const std::string& line : formats::split_list(lines.value_or(""), "\n")) {
    const std::vector<std::string> ids = formats::split_list(line, " ");
    parents_of[ids.front()].assign(ids.begin() + 1, ids.end());
  }
  if (!parents_of.contains(to)) return {};
  std::vector<std::string> commits{to};
  while (commits.back() != from) {
    const std::vector<std::string>& choices = parents_of.at(commits.back());
    const auto parent = std::ranges::find_if(
        choices, [&](const std::string& id) { return id == from || parents_of.contains(id); });
    if (parent == choices.end()) return {};
    commits.push_back(*parent);
  }
  std::ranges::reverse(commits);
  return commits;
}

bool GitRepository::differs(const std::string& one, const std::string& other,
                            const fs::path& path) const {
  const std::string inside = path == "." ? "" : path.string();
  return ask_git(root_, {"rev-parse", one + ':' + inside}) !=
         ask_git(root_, {"rev-parse", other + ':' + inside});
}

bool GitRepository::has_uncommitted_changes() const {
  return !ask_git(root_, {"status", "--porcelain", "--untracked-files=no"}).value_or("").empty();
}

std::set<std::string> GitRepository::tracked_files() const {
  const auto names = formats::split_list(
      ask_git(root_, {"ls-files", "-z", "--recurse-submodules"}).value_or(""), kNul);
  return {names.begin(), names.end()};
}

std::map<std::string, GitRepository> GitRepository::submodules() const {
  std::map<std::string, GitRepository> found;
  for (const std::string& entry : entries_of(root_, {"ls-files", "-z", "--stage"})) {
    const std::string path = entry.substr(entry.find('\t') + 1);
    if (entry.starts_with("160000 ") && fs::exists(root_ / path / ".git"))
      found.emplace(path, GitRepository(root_ / path));
  }
  return found;
}

/// `git status` does not look at a file that is marked assume-unchanged or skip-worktree.
std::set<std::string> GitRepository::changed_files() const {
  std::set<std::string> names;
  for (const std::string& entry :
       entries_of(root_, {"status", "--porcelain", "-z", "--no-renames", "--untracked-files=no",
                          "--ignore-submodules=dirty"}))
    names.insert(entry.substr(3));
  for (const std::string& entry : entries_of(root_, {"ls-files", "-z", "-v"})) {
    const std::string name = entry.substr(2);
    if (!entry.starts_with('H') && fs::is_regular_file(root_ / name)) names.insert(name);
  }
  return names;
}

bool GitRepository::snapshot(const std::set<std::string>& new_files, const fs::path& tree,
                             Observer& observer) const {
  check_out(resolve("HEAD"), tree, observer);
  std::set<std::string> changed = changed_files();
  copy_files(root_, changed, tree);
  bool differs = !changed.empty() || !new_files.empty();
  for (const auto& [path, submodule] : submodules())
    differs |= submodule.snapshot({}, tree / path, observer);
  copy_files(root_, new_files, tree);
  // The clone's index must list the added files, since only tracked files count as its code.
  if (differs) run_git(tree, {"add", "--all", "--force", "--intent-to-add"});
  return differs;
}

void GitRepository::check_out(const std::string& commit, const fs::path& tree,
                              Observer& observer) const {
  fs::remove_all(tree);
  formats::make_directories(tree);
  run_git(tree,
          {"clone", "--quiet", "--shared", "--no-checkout", "--origin=origin", "--", root_, "."});
  const fs::path git_directory =
      root_ / ask_git(root_, {"rev-parse", "--git-common-dir"}).value_or(".");
  share_objects_if_shallow(git_directory, tree / ".git");
  copy_conversions(root_, git_directory, tree);

  // During the checkout, the clone uses its source's remotes instead of its own.
  const GitSettings remotes = remote_settings(root_, git_directory);
  run_git(tree, {"config", "--remove-section", "remote.origin"});
  if (!ask_git(tree, {"cat-file", "-e", commit})) {  // A submodule may lack the pinned commit.
    run_git(tree, {"fetch", "--quiet", "--no-write-fetch-head", "--no-tags", "origin", commit},
            remotes);
  }
  run_git(tree, {"checkout", "--quiet", "--force", "--no-recurse-submodules", "--detach", commit},
          remotes);
  run_git(tree, {"config", "remote.origin.url", root_});
  run_git(tree, {"config", "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*"});
  // git exits with 0 even if it could not read some files.
  if (const auto missing = ask_git(tree, {"ls-files", "--deleted"}); missing && !missing->empty()) {
    throw Error(fmt::format("git could not check out '{}' at {}",
                            missing->substr(0, missing->find('\n')), short_id(commit)),
                "fetch that commit's files into your checkout");
  }
  if (fs::exists(tree / ".gitmodules")) check_out_submodules(commit, tree, observer);
}

void GitRepository::check_out_submodules(const std::string& commit, const fs::path& tree,
                                         Observer& observer) const {
  constexpr std::string_view kLink = "160000 commit ";
  const auto entries = ask_git(tree, {"ls-tree", "-r", "-z", commit});
  const fs::path modules =
      root_ / ask_git(root_, {"rev-parse", "--git-path", "modules"}).value_or("");
  for (const std::string& entry : formats::split(entries.value_or(""), kNul)) {
    if (!entry.starts_with(kLink)) continue;
    const std::size_t tab = entry.find('\t');
    const std::string pinned = entry.substr(kLink.size(), tab - kLink.size());
    const std::string path = entry.substr(tab + 1);
    // git keeps the repository of a submodule that has since been removed.
    const fs::path source = fs::exists(root_ / path / ".git") ? root_ / path : modules / path;
    if (fs::exists(source)) {
      GitRepository(source).check_out(pinned, tree / path, observer);
    } else {
      observer.warning(fmt::format(
          "the submodule '{}' is left empty, since your checkout has never had it", path));
    }
  }
}

std::string short_id(const std::string& commit) { return commit.substr(0, 12); }

}  // namespace runbench::search
