#include "search/ab/code_checks.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <functional>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "launch/code/code_changes.hpp"
#include "launch/code/code_files.hpp"
#include "loader/contract.hpp"
#include "runbench/plugin/scanner.hpp"
#include "search/ab/shell_paths.hpp"
#include "search/git/path_roles.hpp"
#include "search/git/work_tree.hpp"
#include "system/bindings.hpp"

namespace runbench::search {
namespace fs = std::filesystem;
namespace {

using formats::relative_inside;
using launch::FileKind;
using launch::Reference;

constexpr const char* kSeparateBuildsHint =
    "have each set-up build or install under {result_dir}, and have the job run it from there";

Value encoded_jobs(const suite::Sweep& sweep) {
  Value::List plans;
  for (const PlannedCase& point : sweep.plan.cases) plans.push_back(detail::encode(point.plan));
  return plans;
}

const Command& first_trainer(const Variant& variant) {
  return loader::trainer_of(variant.directory().sweep().plan.cases.front().plan);
}

/// Returns the text of the trainer's command and of its shell scripts, by the name that messages
/// use.
std::map<std::string, std::string> shell_texts(const Variant& variant,
                                               const launch::CodeFiles& code) {
  std::vector<std::string> words;
  for (const Word& word : first_trainer(variant).argv) words.push_back(word.shown());
  std::map<std::string, std::string> texts{{"the command", formats::join(words, " ")}};
  for (const auto& [path, file] : code.files) {
    if (file.reference != Reference::nearby && file.kind == FileKind::script &&
        !path.ends_with(".py"))
      texts.emplace("'" + path + "'", formats::read_text(path));
  }
  return texts;
}

/// Returns the directories that the job's Python searches before the installed packages.
std::set<fs::path> import_directories(const Variant& variant, const launch::CodeFiles& code) {
  static const RE2 starts_in_cwd(R"(python[0-9.]*\s+(-\w+\s+)*-[cm]|torchrun.*\s-m\s)");
  std::set<fs::path> directories;
  for (const auto& [path, file] : code.files) {
    if (file.reference != Reference::nearby && path.ends_with(".py") &&
        !path.ends_with("/setup.py"))
      directories.insert(fs::path(path).parent_path());
  }
  for (const auto& [name, text] : shell_texts(variant, code)) {
    if (RE2::PartialMatch(text, starts_in_cwd))
      directories.insert(first_trainer(variant).cwd.shown());
  }
  for (const auto& [name, python] : code.pythons)
    directories.insert(python.sources.begin(), python.sources.end());
  return directories;
}

/// Returns whether the shell text starts Python in a way that skips the start-up hook.
bool drops_python_path(const std::string& text) {
  static const RE2 ignores(R"(python[0-9.]*\s+(-\w+\s+)*-[a-zA-Z]*[IE]|unset\s+PYTHONPATH\b)");
  static const RE2 assigns(R"((?m)^[^#\n]*?\bPYTHONPATH=(\S*))");
  re2::StringPiece rest(text);
  for (std::string value; RE2::FindAndConsume(&rest, assigns, &value);) {
    if (!scan::contains(value, "PYTHONPATH")) return true;
  }
  return RE2::PartialMatch(text, ignores);
}

ShellPaths shell_paths_of(const Variant& variant, const launch::CodeFiles& code) {
  const Command& trainer = first_trainer(variant);
  system::Environment variables =
      system::environment_of(trainer, {.environment = &variant.environment()});
  variables.erase(launch::kCheckoutVariable);  // A script that uses this means the checkout.
  // The command's text has the last name. It is read first, because it starts the scripts.
  std::vector<std::string> texts;
  for (const auto& [name, text] : shell_texts(variant, code)) texts.insert(texts.begin(), text);
  return find_shell_paths(texts, std::move(variables), trainer.cwd.shown());
}

bool have_same_contents(const fs::path& one, const fs::path& other) {
  const auto first = launch::file_status(one);
  const auto second = launch::file_status(other);
  return first && second && first->size == second->size &&
         launch::checksum_of(one, first->size) == launch::checksum_of(other, second->size);
}

/// Returns the Python files of each directory that an installer may have copied as a top-level
/// package. That includes the directories above a package, which may be namespaces.
std::map<fs::path, std::vector<fs::path>> top_level_packages(const std::set<std::string>& files) {
  std::map<fs::path, std::vector<fs::path>> packages;
  for (const fs::path file : files) {
    if (file.extension() != ".py" || !files.contains(file.parent_path() / "__init__.py")) continue;
    for (fs::path top = file.parent_path(); !top.empty(); top = top.parent_path()) {
      if (!files.contains(top.parent_path() / "__init__.py")) packages[top].push_back(file);
    }
  }
  return packages;
}

class RevisionCheck {
 public:
  RevisionCheck(const Variant& variant, const GitRepository& repository, const Revision& own,
                const Revision& other)
      : variant_(variant),
        repository_(repository),
        own_(own),
        other_(other),
        tracked_(named_repository(own.tree).tracked_files()),
        code_(launch::find_code(variant.directory(), variant.environment())),
        shell_(shell_paths_of(variant, code_)),
        searched_(import_directories(variant, code_)) {
    searched_.insert(shell_.import_directories.begin(), shell_.import_directories.end());
  }

  void check() const {
    for (const auto& [path, file] : code_.files) check_file(path, file);
    for (const std::string& directory : code_.library_directories) {
      const auto inside = in_checkout(directory);
      // The clone may have a link to that directory, as to an environment's libraries.
      if (inside && fs::exists(own_.tree / *inside) &&
          fs::canonical(own_.tree / *inside) != fs::weakly_canonical(directory))
        refuse_path(directory);
    }
    for (const fs::path& file : shell_.files) {
      if (const auto inside = in_checkout(file); inside && is_changed(*inside)) refuse_path(file);
    }
    std::vector<std::vector<std::string>> site_lists;
    std::set<fs::path> other_sites = shell_.sites;
    for (const auto& [name, python] : code_.pythons) {
      for (const std::string& site : python.sites) other_sites.erase(site);
      if (!code_.pythons_of_jobs.empty() && !code_.pythons_of_jobs.contains(name)) continue;
      for (const auto& [module, origin] : python.copies) check_installed_copy(module, origin);
      site_lists.push_back(python.sites);
    }
    for (const fs::path& site : other_sites) site_lists.push_back({site});
    for (const auto& [package, files] : top_level_packages(tracked_)) {
      for (const auto& sites : site_lists) check_installed_package(sites, package, files);
    }
    if (code_.needs_import_hook || has_script_that_searches_checkout() ||
        std::ranges::any_of(shell_.import_directories,
                            std::bind_front(&RevisionCheck::holds_changed_module, this)))
      check_hook_is_kept();
  }

 private:
  /// Returns whether this revision tracks the file, and the other lacks it or has other contents.
  bool is_changed(const fs::path& inside) const {
    return tracked_.contains(inside) &&
           !have_same_contents(own_.tree / inside, other_.tree / inside);
  }

  /// Returns whether this is a directory of the checkout with Python code that the revisions
  /// change.
  bool holds_changed_module(const fs::path& directory) const {
    const auto inside = in_checkout(directory);
    return inside && std::ranges::any_of(tracked_, [&](const std::string& file) {
             return file.ends_with(".py") && (inside == "." || relative_inside(file, *inside)) &&
                    is_changed(file);
           });
  }

  /// Returns whether a Python script names the checkout, and changes `sys.path`.
  bool has_script_that_searches_checkout() const {
    const RE2 checkout(RE2::QuoteMeta(repository_.root().native()) + R"([/"'])", RE2::Latin1);
    return std::ranges::any_of(code_.files, [&](const auto& entry) {
      const auto& [path, file] = entry;
      if (file.reference == Reference::nearby || !path.ends_with(".py")) return false;
      const std::string text = formats::read_head(path, launch::kSmallFileBytes);
      return scan::contains(text, "sys.path") && RE2::PartialMatch(text, checkout);
    });
  }

  bool is_found_before_sites(const fs::path& module) const {
    return std::ranges::any_of(
        searched_, [&](const fs::path& directory) { return exists_quietly(directory / module); });
  }

  /// Returns the path relative to the checkout, if it is in there. The search's own directory and
  /// installed packages do not count.
  std::optional<fs::path> in_checkout(const fs::path& path) const {
    const fs::path real = fs::weakly_canonical(path);
    if (relative_inside(real, own_.tree.parent_path().parent_path()) ||
        scan::contains(real.native(), "/site-packages/"))
      return std::nullopt;
    return relative_inside(real, repository_.root());
  }

  /// Both revisions may share an untracked Python script, because its imports are redirected.
  void check_file(const fs::path& path, const launch::CodeFile& file) const {
    if (file.reference == Reference::nearby || !launch::is_code(file.kind)) return;
    const auto inside = in_checkout(path);
    if (inside && (path.extension() != ".py" || fs::exists(own_.tree / *inside))) refuse_path(path);
  }

  [[noreturn]] void refuse_path(const fs::path& path) const {
    throw Aborted(fmt::format("every revision would use '{}' from your checkout", path.string()),
                  "name it by a relative path, and commit it or have --setup build it; if all "
                  "revisions are meant to share it, move it out of the checkout");
  }

  void check_installed_copy(const std::string& module, const fs::path& origin) const {
    const auto inside = in_checkout(origin);
    if (inside && repository_.differs(own_.commit, other_.commit, *inside) &&
        !is_found_before_sites(module))
      refuse_copy(module, fmt::format("from '{}'", origin.string()));
  }

  /// A copy need not name its origin, as when it comes from a wheel. An installed package that has
  /// most of the files of the revision's package is taken to be the same one.
  void check_installed_package(const std::vector<std::string>& sites, const fs::path& package,
                               const std::vector<fs::path>& files) const {
    const auto site = std::ranges::find_if(
        sites, [&](const fs::path& each) { return exists_quietly(each / package.filename()); });
    if (site == sites.end()) return;
    const fs::path copy = *site / package.filename();
    if (in_checkout(copy) || is_found_before_sites(package.filename())) return;
    const auto copy_of = [&](const fs::path& file) {
      return copy / file.lexically_relative(package);
    };
    const auto is_stale = [&](const fs::path& file) {
      return is_changed(file) && !have_same_contents(own_.tree / file, copy_of(file));
    };
    if (2 * std::ranges::count_if(files, exists_quietly, copy_of) > std::ssize(files) &&
        std::ranges::any_of(files, is_stale))
      refuse_copy(package.filename(), fmt::format("in '{}'", *site));
  }

  [[noreturn]] static void refuse_copy(const std::string& module, const std::string& place) {
    throw Aborted(fmt::format("every revision would import the copy of '{}' that was installed {}",
                              module, place),
                  "add --setup 'pip install .', or install it with 'pip install -e'");
  }

  void check_hook_is_kept() const {
    for (const auto& [name, text] : shell_texts(variant_, code_)) {
      if (!drops_python_path(text)) continue;
      throw Aborted(
          name + " drops PYTHONPATH, so every revision could import the code in your checkout",
          "extend the variable, as in PYTHONPATH=src:$PYTHONPATH, and leave out Python's -I and "
          "-E");
    }
  }

  const Variant& variant_;
  const GitRepository& repository_;
  const Revision& own_;
  const Revision& other_;
  std::set<std::string> tracked_;
  launch::CodeFiles code_;
  ShellPaths shell_;
  std::set<fs::path> searched_;  ///< Python looks in these before the installed packages.
};

}  // namespace

void check_jobs_differ(const suite::Planned& a, const suite::Planned& b) {
  if (encoded_jobs(a.sweep) != encoded_jobs(b.sweep) || a.environment != b.environment) return;
  if (detail::encode(a.sweep.plan.setup) == detail::encode(b.sweep.plan.setup)) {
    throw Error(
        "the settings of A and B differ, but not in anything that the jobs run",
        "check their names; to test a variant against itself, give both sides the same settings");
  }
  if (system::refers_to(b.sweep.plan.cases.front().plan, Word::Kind::result_dir)) return;
  throw Error("A and B differ only in their set-ups, so the jobs of both would run one build",
              kSeparateBuildsHint);
}

void check_build_is_kept(const Variant& earlier, const Variant& later) {
  if (later.directory().sweep().plan.setup.commands.empty()) return;
  const auto changes = launch::code_changes(earlier.directory(), earlier.environment(),
                                            launch::CheckPoint::after_set_up);
  if (changes.empty()) return;
  throw Aborted(fmt::format("the set-up of {} replaced what {} runs: {}", later.name(),
                            earlier.name(), launch::list_changes(changes)),
                kSeparateBuildsHint);
}

void check_imports_are_own(const Variant& one, const Variant& other) {
  const fs::path own = fs::weakly_canonical(first_trainer(one).cwd.shown());
  const fs::path theirs = fs::weakly_canonical(first_trainer(other).cwd.shown());
  if (own == theirs) return;
  const launch::CodeFiles code = launch::find_code(one.directory(), one.environment());
  const std::set<fs::path> searched = import_directories(one, code);
  for (const fs::path& source : searched) {
    const auto inside = relative_inside(source, theirs);
    if (!inside || relative_inside(source, own)) continue;
    const fs::path counterpart = fs::weakly_canonical(own / *inside);
    if (!fs::is_directory(counterpart) || searched.contains(counterpart)) continue;
    throw Aborted(fmt::format("{} would use the code of {}, in '{}'", one.name(), other.name(),
                              source.string()),
                  fmt::format("put each variant's own directory first, as with --env PYTHONPATH={}",
                              inside->string()));
  }
}

void check_runs_own_revision(const Variant& variant, const GitRepository& repository,
                             const Revision& own, const Revision& other) {
  RevisionCheck(variant, repository, own, other).check();
}

}  // namespace runbench::search
