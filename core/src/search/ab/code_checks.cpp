#include "search/ab/code_checks.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "launch/code/code_files.hpp"
#include "launch/code/code_record.hpp"
#include "loader/contract.hpp"
#include "runbench/plugin/scanner.hpp"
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

class RevisionCheck {
 public:
  RevisionCheck(const Variant& variant, fs::path tree, const RevisionPair& revisions)
      : variant_(variant),
        tree_(std::move(tree)),
        revisions_(revisions),
        code_(launch::find_code(variant.directory(), variant.environment())) {}

  void check() const {
    for (const auto& [path, file] : code_.files) check_file(path, file);
    for (const std::string& directory : code_.library_directories) {
      const auto inside = in_checkout(directory);
      // The clone may have a link to that directory, as to an environment's libraries.
      if (inside && fs::exists(tree_ / *inside) &&
          fs::canonical(tree_ / *inside) != fs::weakly_canonical(directory))
        refuse_path(directory);
    }
    for (const auto& [name, python] : code_.pythons) {
      for (const auto& [module, origin] : python.copies) check_installed_copy(module, origin);
    }
    if (code_.needs_import_hook) check_hook_is_kept();
  }

 private:
  /// Returns the path relative to the checkout, if it is in there. The search's own directory and
  /// installed packages do not count.
  std::optional<fs::path> in_checkout(const fs::path& path) const {
    const fs::path real = fs::weakly_canonical(path);
    if (relative_inside(real, tree_.parent_path().parent_path()) ||
        scan::contains(real.native(), "/site-packages/"))
      return std::nullopt;
    return relative_inside(real, revisions_.repository.root());
  }

  /// Both revisions may share an untracked Python script, because its imports are redirected.
  void check_file(const fs::path& path, const launch::CodeFile& file) const {
    if (file.reference == Reference::nearby || !launch::is_code(file.kind)) return;
    const auto inside = in_checkout(path);
    if (inside && (path.extension() != ".py" || fs::exists(tree_ / *inside))) refuse_path(path);
  }

  [[noreturn]] void refuse_path(const fs::path& path) const {
    throw Aborted(fmt::format("every revision would run '{}' from your checkout", path.string()),
                  "name it by a relative path, and commit it or have --setup build it; if all "
                  "revisions are meant to share it, move it out of the checkout");
  }

  void check_installed_copy(const std::string& module, const fs::path& origin) const {
    const auto inside = in_checkout(origin);
    if (!inside || !revisions_.repository.differs(revisions_.first, revisions_.second, *inside))
      return;
    for (const fs::path& directory : import_directories(variant_, code_)) {
      if (fs::exists(directory / module)) return;
    }
    throw Aborted(
        fmt::format("every revision would import the copy of '{}' that was installed from '{}'",
                    module, origin.string()),
        "install it with 'pip install -e', or put its directory on PYTHONPATH");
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
  fs::path tree_;
  const RevisionPair& revisions_;
  launch::CodeFiles code_;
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

void check_runs_own_revision(const Variant& variant, const fs::path& tree,
                             const RevisionPair& revisions) {
  RevisionCheck(variant, tree, revisions).check();
}

}  // namespace runbench::search
