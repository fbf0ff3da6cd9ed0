#include "search/git_repository.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "formats/text.hpp"
#include "system/supervisor.hpp"

namespace runbench::search {
namespace fs = std::filesystem;
namespace {

using GitArguments = std::vector<std::string>;

constexpr std::string_view kNul{"\0", 1};

/// Inside a git hook, variables name the user's own index and tree whatever the directory is.
system::Environment git_environment() {
  system::Environment env = system::current_environment();
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"})
    env.erase(name);
  if (!system::find_program("git", env))
    throw Error("comparing revisions needs git, which is not on PATH");
  return env;
}

/// The answer without its last newline; nothing if git fails.
std::optional<std::string> ask_git(const fs::path& directory, GitArguments arguments) {
  arguments.insert(arguments.begin(), {"git", "--no-optional-locks", "-C", directory});
  auto answer = system::capture(std::move(arguments), git_environment(), std::chrono::minutes(10));
  if (answer && answer->ends_with('\n')) answer->pop_back();
  return answer;
}

/// Throws with git's own words if it fails. It is supervised, so that it does not go on writing
/// after runbench has died.
void tell_git(const fs::path& directory, GitArguments arguments) {
  const std::string verb = arguments.front();
  arguments.insert(arguments.begin(), {"git", "-c", "core.hooksPath=/dev/null", "-C", directory});
  if (const auto complaint = system::complaint_of(std::move(arguments), git_environment())) {
    throw Error(fmt::format("git {} failed in '{}': {}", verb, directory.string(),
                            formats::join(formats::split_list(*complaint, "\n"), "; ")));
  }
}

/// git does not share a shallow repository, and so leaves out what no local branch reaches.
void borrow_if_shallow(const fs::path& source, const fs::path& clone) {
  if (!fs::exists(source / "shallow")) return;
  formats::write_atomically(clone / "objects/info/alternates",
                            (source / "objects").string() + '\n');
  fs::copy_file(source / "shallow", clone / "shallow", fs::copy_options::overwrite_existing);
}

}  // namespace

std::optional<GitRepository> GitRepository::holding(fs::path directory) {
  directory = fs::absolute(directory);
  while (!fs::is_directory(directory)) directory = directory.parent_path();
  const auto root = ask_git(directory, {"rev-parse", "--show-toplevel"});
  return root ? std::optional(GitRepository(*root)) : std::nullopt;
}

std::optional<std::string> GitRepository::find(const std::string& revision) const {
  const auto verify = [&](const std::string& name) {
    return ask_git(root_, {"rev-parse", "--verify", "--end-of-options", name});
  };
  // In two steps, since a name such as `:/text` would take the suffix as its own.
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

bool GitRepository::has_uncommitted_changes() const {
  return !ask_git(root_, {"status", "--porcelain", "--untracked-files=no"}).value_or("").empty();
}

std::set<std::string> GitRepository::tracked_files() const {
  const auto names = formats::split_list(ask_git(root_, {"ls-files", "-z"}).value_or(""), kNul);
  return {names.begin(), names.end()};
}

void GitRepository::check_out(const std::string& commit, const fs::path& tree,
                              Observer& observer) const {
  fs::remove_all(tree);
  formats::make_directories(tree);
  tell_git(tree, {"clone", "--quiet", "--shared", "--no-checkout", "--", root_, "."});
  borrow_if_shallow(root_ / ask_git(root_, {"rev-parse", "--git-common-dir"}).value_or(".git"),
                    tree / ".git");
  tell_git(tree, {"checkout", "--quiet", "--force", "--no-recurse-submodules", "--detach", commit});
  if (fs::exists(tree / ".gitmodules")) check_out_submodules(commit, tree, observer);
}

void GitRepository::check_out_submodules(const std::string& commit, const fs::path& tree,
                                         Observer& observer) const {
  constexpr std::string_view kLink = "160000 commit ";
  const auto entries = ask_git(root_, {"ls-tree", "-r", "-z", commit});
  for (const std::string& entry : formats::split(entries.value_or(""), kNul)) {
    if (!entry.starts_with(kLink)) continue;
    const std::size_t tab = entry.find('\t');
    const std::string pinned = entry.substr(kLink.size(), tab - kLink.size());
    const std::string path = entry.substr(tab + 1);
    if (fs::exists(root_ / path / ".git") && ask_git(root_ / path, {"cat-file", "-e", pinned})) {
      GitRepository(root_ / path).check_out(pinned, tree / path, observer);
    } else {
      observer.warning(fmt::format(
          "the submodule '{}' is left empty at {}, since your checkout lacks its commit {}", path,
          short_id(commit), short_id(pinned)));
    }
  }
}

std::string short_id(const std::string& commit) { return commit.substr(0, 12); }

}  // namespace runbench::search
