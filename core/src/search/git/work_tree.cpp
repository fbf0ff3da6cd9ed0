#include "search/git/work_tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "launch/code/code_files.hpp"
#include "loader/contract.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "runbench/plugin/scanner.hpp"
#include "search/git/installers.hpp"
#include "suite/matrix.hpp"
#include "suite/planner.hpp"
#include "system/bindings.hpp"
#include "system/process.hpp"
#include "system/python.hpp"
#include "system/startup_hook.hpp"

namespace runbench::search {
namespace fs = std::filesystem;
namespace {

constexpr const char* kImportHook =
#include "src/search/git/revision_hook/__init__.py.inc"
    ;

/// The characters that end a path inside a longer word, such as a search path or a shell command.
constexpr const char* kPathEnds = " \t\n:,;='\"";

/// Returns whether the text ends inside a path, as `/mnt` does, but `-I` and `file://` do not.
bool ends_in_a_path(std::string_view text) {
  const std::string_view word = text.substr(text.find_last_of(kPathEnds) + 1);
  return scan::contains(word, "/") && !word.ends_with('/');
}

/// The revisions may share a Python environment, because the import hook redirects their own code.
bool is_in_environment(const fs::path& path) {
  return system::is_environment_bin(path / "bin") || system::is_environment_bin(path) ||
         system::is_environment_bin(path.parent_path());
}

/// Rewrites paths in the user's checkout to the same paths in a clone.
class Relocation {
 public:
  Relocation(const GitRepository& repository, fs::path tree, const FileNames& new_files,
             Observer& observer)
      : root_(repository.root()),
        tree_(std::move(tree)),
        tracked_(repository.tracked_files()),
        observer_(observer) {
    tracked_.insert(new_files.begin(), new_files.end());
  }

  /// The working directory moves even if git does not know it, since a set-up may build there.
  void move_cwd(Value& cwd) const {
    const fs::path inside = relative_to_root(cwd.text());
    if (inside.empty()) return;
    const fs::path moved = inside == "." ? tree_ : tree_ / inside;
    if (!scan::contains(cwd.text(), "{")) formats::make_directories(moved);
    cwd = Value(moved.string()).at(cwd.where());
  }

  void move_option(Value& path) const {
    const fs::path inside = relative_to_root(path.text());
    if (!inside.empty() && is_versioned(inside))
      path = Value((inside == "." ? tree_ : tree_ / inside).string()).at(path.where());
  }

  void move_plan(Plan& plan) const {
    for (Command& command : plan.commands) {
      for (Word& word : command.argv) {
        move_word(word);
        anchor_if_outside(word, command.cwd);
      }
      for (auto& [name, value] : command.env) {
        if (name.ends_with("PATH")) expand_if_moved(value);
        move_word(value);
      }
      move_word(command.cwd);
      if (command.host.empty()) move_inherited_search_paths(command);
    }
    for (Plan::Copy& copy : plan.copies) move_word(copy.path);
    for (Plan::File& file : plan.files) file.text = moved_text(file.text);
  }

  /// Makes the revision's symbolic links, scripts and configuration files lead to the clone where
  /// they led to the checkout, and to the same data beside it. Call this once the clone has its
  /// untracked files.
  void move_tracked_files(SharedLinks& links) const {
    const auto listed = [&](std::vector<std::string> arguments) {
      return formats::split_list(system::ask_git(tree_, std::move(arguments)).value_or(""),
                                 {"\0", 1});
    };
    std::vector<std::string> changed;
    for (const std::string& name : listed({"grep", "-lzIFe", root_})) {
      if (move_paths_in(tree_ / name)) changed.push_back(name);
    }
    for (const std::string& name : listed({"ls-files", "-z"})) {
      if (fs::is_symlink(tree_ / name) && links.adopt_link(name)) changed.push_back(name);
    }
    const auto above =
        system::ask_git(tree_, {"grep", "-ohIE", "--no-line-number", "--no-column", "--no-color",
                                R"(\.\./[[:alnum:]_][[:alnum:]_.-]*)"});
    const auto names = formats::split_list(above.value_or(""), "\n");
    for (const std::string& name : std::set(names.begin(), names.end()))
      links.link_neighbour(fs::path(name).filename());
    if (changed.empty()) return;
    // Otherwise the results would say that the revision has uncommitted changes.
    changed.insert(changed.begin(), {"update-index", "--assume-unchanged", "--"});
    system::ask_git(tree_, std::move(changed));
  }

  /// Writes the start-up hook that redirects Python's imports, unless the repository has no Python.
  /// It lies in the clone's .git, where neither git nor the jobs come across it.
  bool write_import_hook() const {
    std::vector<std::string> absent;
    std::ranges::copy_if(tracked_, std::back_inserter(absent), [&](const std::string& file) {
      std::error_code ignored;
      return file.ends_with(".py") && !fs::exists(tree_ / file, ignored);
    });
    const auto own =
        system::ask_git(tree_, {"ls-files", "--recurse-submodules", "*.py", "*pyproject.toml"});
    if (absent.empty() && own == "") return false;
    const std::string paths = fmt::format("{1}{0}{2}{0}{3}", '\0', tree_.string(), root_.string(),
                                          formats::join(absent, {"\0", 1}));
    system::write_startup_hook(hook_directory(), kImportHook,
                               {{"paths", paths}, own_packages_module()});
    return true;
  }

  void add_variables(Plan& plan, bool has_import_hook) const {
    for (Command& command : plan.commands) {
      if (!command.host.empty()) continue;
      command.env[launch::kRevisionVariable] = tree_.string();
      command.env[launch::kCheckoutVariable] = root_.string();
      if (has_import_hook) system::add_startup_hook(command, hook_directory());
    }
  }

  /// Returns whether the plan's Python imports from the checkout, as with an editable install.
  bool is_imported_by(const Plan& plan, const system::Environment& environment) const {
    const Command& trainer = loader::trainer_of(plan);
    const system::Bindings bindings{.environment = &environment};
    const system::Environment env = system::environment_of(trainer, bindings);
    const fs::path cwd = system::resolve(trainer.cwd, bindings);
    const auto program =
        system::find_program(system::resolve(trainer.argv.front(), bindings), env, cwd);
    const auto python = program ? system::python_of(*program) : std::nullopt;
    return python && std::ranges::any_of(system::describe_imports(*python, env, cwd).sources,
                                         [&](const std::string& source) {
                                           return !relative_to_root(source).empty();
                                         });
  }

  /// Changes the clone's paths back to the checkout's, so that the variants' cases pair up.
  void restore(Value& tree) const {
    detail::for_each_node(tree, [&](Value& node) {
      if (node.is_string()) node = formats::replaced(node.text(), tree_.string(), root_.string());
    });
  }

  bool is_used_by(const Plan& plan) const {
    return scan::contains(detail::to_wire(detail::encode(plan.commands)),
                          (tree_.parent_path().filename() / tree_.filename()).string());
  }

 private:
  fs::path hook_directory() const { return tree_ / ".git/runbench"; }

  /// Returns an empty path if the path is outside the checkout.
  fs::path relative_to_root(const fs::path& path) const {
    if (path.is_relative()) return {};
    return formats::relative_inside(fs::weakly_canonical(path), root_).value_or("");
  }

  /// A file that the checkout tracks counts even if the commit lacks it. The job must then fail to
  /// find it, instead of using the checkout's copy.
  bool is_versioned(const fs::path& inside) const {
    const std::string folder = (inside / "").string();
    const auto below = tracked_.lower_bound(folder);
    std::error_code ignored;
    return fs::exists(tree_ / inside, ignored) || tracked_.contains(inside) ||
           (below != tracked_.end() && below->starts_with(folder));
  }

  void move_word(Word& word) const {
    Word moved;
    for (const Word::Part& part : word.parts())
      moved += part.kind == Word::Kind::text ? Word(moved_text(part.text)) : Word(part);
    word = std::move(moved);
  }

  /// A relative path that leaves the checkout, as `--data=../corpus` may, must not start in the
  /// clone.
  void anchor_if_outside(Word& word, const Word& cwd) const {
    const std::string text = word.shown();
    const std::size_t start = text.find('=') + 1;
    const auto inside = formats::relative_inside(cwd.shown(), tree_);
    if (word != text || !inside || text.compare(start, 3, "../") != 0) return;
    const fs::path target = (root_ / *inside / text.substr(start)).lexically_normal();
    std::error_code ignored;
    if (!formats::relative_inside(target, root_) && fs::exists(target, ignored))
      word = text.substr(0, start) + target.string();
  }

  /// A search path such as `helpers:$PYTHONPATH` may reach the checkout through its variable.
  void expand_if_moved(Word& word) const {
    Word expanded;
    for (const Word::Part& part : word.parts()) {
      const bool is_tail = part.kind == Word::Kind::path_tail;
      const std::string value = is_tail || part.kind == Word::Kind::variable
                                    ? system::variable(part.text).value_or("")
                                    : "";
      expanded += moved_text(value) == value ? Word(part) : Word((is_tail ? ":" : "") + value);
    }
    word = std::move(expanded);
  }

  /// A PYTHONPATH that the user exported would give every revision the checkout's code.
  void move_inherited_search_paths(Command& command) const {
    for (const auto& [name, value] : system::current_environment()) {
      if (!name.ends_with("PATH") || command.env.contains(name) ||
          std::ranges::count(command.unset, name) > 0)
        continue;
      if (const std::string moved = moved_text(value); moved != value)
        command.env.emplace(name, moved);
    }
  }

  /// Returns the checkout's root, and each path in the text that reaches it through symbolic links.
  std::set<std::string> names_of_root(const std::string& text) const {
    std::set<std::string> names{root_};
    for (const std::string& word : formats::split_list(text, kPathEnds)) {
      if (!word.starts_with('/')) continue;
      fs::path leading;
      for (const fs::path& part : fs::path(word)) {
        std::error_code ignored;
        if (!fs::equivalent(leading /= part, root_, ignored)) continue;
        names.insert(leading);
        break;
      }
    }
    return names;
  }

  std::string moved_text(std::string text) const {
    return moved_text(std::move(text), [&](const fs::path& inside) {
      if (is_versioned(inside)) return true;
      if (!is_in_environment(root_ / inside)) {
        observer_.warning(
            fmt::format("git does not track '{}', so every revision uses that same copy",
                        (root_ / inside).string()));
      }
      return false;
    });
  }

  /// A path stays if it leads to something that the clone did not get, such as a large checkpoint.
  bool move_paths_in(const fs::path& file) const {
    const launch::FileKind kind = launch::kind_of(file);
    if (fs::is_symlink(file) ||
        (kind != launch::FileKind::script && kind != launch::FileKind::configuration &&
         !launch::is_json_configuration(file)))
      return false;
    const std::string text = formats::read_head(file, formats::size_of(file));
    const std::string moved = moved_text(text, [&](const fs::path& inside) {
      return is_versioned(inside) ||
             is_versioned(formats::nearest_existing(root_ / inside).lexically_relative(root_));
    });
    if (moved == text) return false;
    const fs::perms permissions = fs::status(file).permissions();
    formats::write_atomically(file, moved);
    fs::permissions(file, permissions);
    return true;
  }

  /// `should_move` gets each path that the text has in the checkout, relative to the root.
  std::string moved_text(std::string text,
                         const std::function<bool(const fs::path&)>& should_move) const {
    for (const std::string& root : names_of_root(text)) {
      for (std::size_t at = text.find(root); at != std::string::npos;
           at = text.find(root, at + 1)) {
        const std::size_t tail = at + root.size();
        const std::string rest = text.substr(tail, text.find_first_of(kPathEnds, tail) - tail);
        const bool is_moved = text.compare(at, tree_.native().size(), tree_.native()) == 0;
        if (is_moved || ends_in_a_path(std::string_view(text).substr(0, at)) ||
            (!rest.empty() && rest.front() != '/') || !should_move(fs::path(rest).relative_path()))
          continue;
        text.replace(at, root.size(), tree_);
        at += tree_.native().size() - 1;
      }
    }
    return text;
  }

  fs::path root_;
  fs::path tree_;
  std::set<std::string> tracked_;
  Observer& observer_;
};

SharedLinks share_with_jobs(const std::vector<Plan*>& plans, const GitRepository& repository,
                            const fs::path& tree, FileNeeds needs, Observer& observer) {
  for (const Plan* plan : plans) {
    for (const Command& command : plan->commands) {
      const fs::path cwd = command.cwd.shown();
      for (const Word& word : command.argv) {
        needs.named.insert((cwd / word.shown()).lexically_normal());
        for (const std::string& part : formats::split_list(word.shown(), kPathEnds))
          needs.named.insert((cwd / part).lexically_normal());
      }
    }
  }
  return share_untracked_files(repository, tree, needs, observer);
}

}  // namespace

GitRepository named_repository(const fs::path& directory) {
  auto repository = fs::is_directory(directory) ? GitRepository::holding(directory) : std::nullopt;
  if (!repository) throw Error(fmt::format("'{}' is not a git checkout", directory.string()));
  return *std::move(repository);
}

GitRepository repository_of(Value document, const std::string& revision, loader::Catalog& catalog) {
  const suite::Config config = suite::read_config(document);
  std::vector<fs::path> places{config.cwd.text(), formats::base_of(document)};
  suite::for_each_path_option(document, catalog.load_named_by(config.plugin).description(),
                              [&](const Value& path) { places.emplace_back(path.text()); });
  std::optional<GitRepository> first;
  for (const fs::path& place : places) {
    const auto repository = GitRepository::holding(place);
    if (repository && repository->find(revision)) return *repository;
    if (!first) first = repository;
  }
  if (first) return *first;
  throw Error("the suite names no path in a git checkout", "name the checkout with --repository");
}

suite::Planned plan_in_tree(Value document, const GitRepository& repository, const fs::path& tree,
                            loader::Catalog& catalog, Observer& observer, FileNeeds needs) {
  if (tree.native().find(':') != std::string::npos) {
    throw Error(fmt::format("'{}' has a colon, so PYTHONPATH and LD_PRELOAD cannot keep the jobs "
                            "from using your checkout",
                            tree.string()),
                "choose another directory with --out");
  }
  const Relocation relocation(repository, tree, needs.new_files, observer);
  const suite::Config config = suite::read_config(document);
  relocation.move_cwd(document.edit(suite::key_of(&suite::Config::cwd)));
  suite::for_each_path_option(document, catalog.load_named_by(config.plugin).description(),
                              [&](Value& path) { relocation.move_option(path); });

  suite::Planned planned = suite::plan_sweep(Suite(std::move(document)), catalog, observer);
  SuitePlan& plan = planned.sweep.plan;
  relocation.move_plan(plan.setup);
  bool is_used = relocation.is_used_by(plan.setup);
  std::vector<Plan*> plans{&plan.setup};
  for (PlannedCase& point : plan.cases) {
    plans.push_back(&point.plan);
    relocation.move_plan(point.plan);
    for (Value* value : {&point.params, &point.plan.settings, &point.plan.follows})
      relocation.restore(*value);
    point.id = suite::case_id(point.params);
    is_used = is_used || relocation.is_used_by(point.plan);
  }
  needs.has_set_up = !plan.setup.commands.empty();
  const Installers installers = find_installers(plan.setup, planned.environment);
  needs.makes_environment = installers.makes_environment;
  needs.links_each_package_file = installers.bypasses_hook;
  SharedLinks links = share_with_jobs(plans, repository, tree, needs, observer);
  for (const fs::path& active : installers.targets) links.link_active_environment(active);
  relocation.move_tracked_files(links);
  if (is_used || relocation.is_imported_by(plan.cases.front().plan, planned.environment)) {
    const bool has_import_hook = relocation.write_import_hook();
    for (Plan* each : plans) relocation.add_variables(*each, has_import_hook);
    links.protect(plans, needs.has_set_up);
    if (has_import_hook && needs.has_set_up) add_installed_programs(plans, tree);
    return planned;
  }
  throw Error(fmt::format("no command of the suite runs from '{}', so its revisions cannot differ",
                          repository.root().string()),
              "set --cwd to a directory in it, or name another checkout with --repository");
}

}  // namespace runbench::search
