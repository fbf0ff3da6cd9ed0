#include "search/git/links.hpp"

#include <fmt/format.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <set>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "launch/code/code_files.hpp"
#include "runbench/plugin/scanner.hpp"
#include "search/git/linked_data.hpp"
#include "search/git/path_roles.hpp"
#include "system/clone_links.hpp"
#include "system/environment.hpp"

namespace runbench::search {
namespace fs = std::filesystem;
namespace {

/// Linux before 5.1 reads 127 bytes of a `#!` line, and none allows a space in the interpreter's
/// path. The other form is pip's, which is valid in both the shell and Python.
std::string with_valid_first_line(const std::string& script, const std::string& directory) {
  constexpr std::size_t kLongestFirstLine = 127;
  const std::size_t end = script.find('\n');
  if (!script.starts_with("#!" + directory) || end == std::string::npos ||
      (end <= kLongestFirstLine && !scan::contains(directory, " ")))
    return script;
  const std::size_t flags = script.find_first_of(" \n", 2 + directory.size());
  return fmt::format("#!/bin/sh\n'''exec' \"{}\"{} \"$0\" \"$@\"\n' '''{}",
                     script.substr(2, flags - 2), script.substr(flags, end - flags),
                     script.substr(end));
}

/// The user's own entries stay first, because a sanitizer or an allocator may need that.
void append_to_list(Command& command, const std::string& variable, const std::string& entry) {
  const bool inherits = std::erase(command.unset, variable) == 0;
  Word& list =
      command.env.emplace(variable, inherits ? system::variable(variable).value_or("") : "")
          .first->second;
  list += (list.empty() ? "" : ":") + entry;
}

/// `LD_PRELOAD` cannot hold a path with a space, but `LD_LIBRARY_PATH` can.
void preload(Command& command, const fs::path& library) {
  const bool has_space = scan::contains(library.native(), " ");
  append_to_list(command, "LD_PRELOAD", has_space ? library.filename() : library);
  if (has_space) append_to_list(command, "LD_LIBRARY_PATH", library.parent_path());
}

/// A program that is missing may be one that the set-up builds, or that only another host has.
bool may_bypass_library(const Command& command, bool has_set_up) {
  const fs::path name = command.argv.front().shown();
  const auto program =
      system::find_program(name, system::current_environment(), command.cwd.shown());
  if (!program) return has_set_up || !command.host.empty();
  std::string head(system::kProgramHeadBytes, '\0');
  std::ifstream(*program).read(head.data(), std::ssize(head));
  return system::kind_of_program(name.filename().c_str(), head.data(), head.size()) !=
         system::ProgramKind::ordinary;
}

/// Makes real directories, with a link for each file.
void link_files(const fs::path& original, const fs::path& own) {
  fs::create_directory(own);
  for (const fs::directory_entry& entry : fs::directory_iterator(original)) {
    const fs::path name = entry.path().filename();
    if (!entry.is_symlink() && entry.is_directory() && name != "__pycache__") {
      link_files(entry, own / name);
    } else {
      fs::create_symlink(system::kSharedLinkPrefix + entry.path().string(), own / name);
    }
  }
}

std::string path_list(const auto& paths) {
  std::string text;
  for (const fs::path& path : paths) text += path.string() + '\0';
  return text;
}

/// Returns paths that cover the linked data, but not the clone. Each costs a mount, so the deepest
/// give way to their directories while there are too many.
std::set<fs::path> read_only_paths(const std::vector<fs::path>& originals, const fs::path& tree) {
  constexpr std::size_t kMostMounts = 500;
  std::multimap<std::ptrdiff_t, fs::path, std::greater<>> by_depth;
  std::set<fs::path> paths;
  const auto add = [&, clone = fs::canonical(tree)](const fs::path& path) {
    if (formats::relative_inside(clone, path)) return false;
    if (paths.insert(path).second) by_depth.emplace(std::distance(path.begin(), path.end()), path);
    return true;
  };
  for (const fs::path& original : originals) add(fs::weakly_canonical(original));
  while (paths.size() > kMostMounts && !by_depth.empty()) {
    const fs::path deepest = by_depth.extract(by_depth.begin()).mapped();
    if (add(deepest.parent_path())) paths.erase(deepest);
  }
  return paths;
}

}  // namespace

void SharedLinks::link(const fs::path& relative, const fs::path& original) {
  const fs::path own = (tree_ / relative).lexically_normal();
  formats::make_directories(own.parent_path());
  if (!exists_quietly(own)) fs::create_symlink(system::kSharedLinkPrefix + original.string(), own);
  originals_.push_back(original);
  if (fs::is_directory(original)) {
    directories_ +=
        fmt::format("{1}{0}{2}{0}", '\0', fs::canonical(original).string(), own.string());
  }
}

void SharedLinks::link_neighbour(const std::string& name) {
  const fs::path original = checkout_.parent_path() / name;
  const bool is_name_of_a_clone = name == "a" || name == "b";
  if (exists_quietly(original) && !is_name_of_a_clone && !is_in_outputs(fs::path(name) / "") &&
      !formats::relative_inside(tree_, original) && !fs::equivalent(original, checkout_))
    link(".." / fs::path(name), original);
}

bool SharedLinks::adopt_link(const fs::path& relative) {
  const fs::path own = tree_ / relative;
  const fs::path given = fs::read_symlink(own);
  if (given.is_relative() &&
      formats::relative_inside((own.parent_path() / given).lexically_normal(), tree_))
    return false;
  std::error_code is_loop;
  const fs::path target =
      fs::weakly_canonical((checkout_ / relative).parent_path() / given, is_loop);
  const auto inside = formats::relative_inside(target, checkout_);
  const bool is_there = exists_quietly(target) && !launch::is_system_path(target);
  if (!inside && !is_there) return false;
  fs::remove(own);
  if (inside && (!is_there || exists_quietly(tree_ / *inside))) {
    fs::create_symlink(tree_ / *inside, own);
  } else {
    link(relative, target);
  }
  return true;
}

void SharedLinks::link_environment(const fs::path& original, const fs::path& relative,
                                   bool links_each_file) {
  environments_[relative] = original;
  link_entries(relative, original, links_each_file);
}

void SharedLinks::link_active_environment(const fs::path& original) {
  if (std::ranges::none_of(
          environments_, [&](const auto& known) { return fs::equivalent(known.second, original); }))
    link_environment(original, fmt::format(".git/runbench-python-{}", environments_.size()), true);
}

void SharedLinks::link_entries(const fs::path& relative, const fs::path& original,
                               bool links_each_file) {
  static const RE2 above_packages(R"(lib|python\d\.\d+t?)");
  formats::make_directories(tree_ / relative);
  for (const fs::path& entry : fs::directory_iterator(original)) {
    const fs::path name = entry.filename();
    if (original.filename() == "bin") {
      link_program(relative / name, entry);
    } else if (fs::is_symlink(entry) && !fs::read_symlink(entry).has_parent_path()) {
      fs::copy_symlink(entry, tree_ / relative / name);
    } else if (links_each_file && name == "site-packages") {
      link_files(entry, tree_ / relative / name);
      originals_.push_back(entry);
    } else if (fs::is_directory(entry) &&
               (name == "bin" ||
                (links_each_file && RE2::FullMatch(name.native(), above_packages)))) {
      link_entries(relative / name, entry, links_each_file);
    } else {
      link(relative / name, entry);
    }
  }
}

void SharedLinks::link_program(const fs::path& relative, const fs::path& original) {
  constexpr std::size_t kLargestScript = 1 << 20;
  if (fs::is_symlink(original)) return fs::copy_symlink(original, tree_ / relative);
  const bool is_script = fs::is_regular_file(original) &&
                         fs::file_size(original) <= kLargestScript &&
                         (formats::read_head(original, 2) == "#!" || original.stem() == "activate");
  if (!is_script) return link(relative, original);
  const std::string text = with_own_environments(formats::read_head(original, kLargestScript));
  formats::write_new(tree_ / relative,
                     with_valid_first_line(text, (tree_ / relative).parent_path()),
                     ::access(original.c_str(), X_OK) == 0);
}

std::string SharedLinks::with_own_environments(std::string text) const {
  for (const auto& [relative, original] : environments_) {
    const RE2 path(
        fmt::format(R"((^|[\s!:="'])(?:{}|{})($|[\s/:"']))", RE2::QuoteMeta(original.native()),
                    RE2::QuoteMeta(fs::canonical(original).native())),
        RE2::Latin1);
    const std::string own = formats::replaced(tree_ / relative, "\\", "\\\\");
    RE2::GlobalReplace(&text, path, "\\1" + own + "\\2");
  }
  return text;
}

void SharedLinks::use_own_environments(Command& command) const {
  const auto move = [&](Word& word) {
    Word moved;
    for (const Word::Part& part : word.parts()) {
      const bool is_tail = part.kind == Word::Kind::path_tail;
      std::string text = part.text;
      if (part.kind != Word::Kind::text)
        text =
            is_tail || part.kind == Word::Kind::variable ? system::variable(text).value_or("") : "";
      const std::string own = with_own_environments(text);
      moved += own == text ? Word(part) : Word((is_tail ? ":" : "") + own);
    }
    word = std::move(moved);
  };
  std::ranges::for_each(command.argv, move);
  for (auto& [name, value] : command.env) move(value);
  for (const char* name : {"PATH", "VIRTUAL_ENV", "CONDA_PREFIX"}) {
    const std::string inherited = system::variable(name).value_or("");
    const std::string own = with_own_environments(inherited);
    if (own != inherited && std::ranges::count(command.unset, name) == 0)
      command.env.emplace(name, own);
  }
  // `uv run` would install the project again in each run, with calls that no library can see.
  command.env.emplace("UV_NO_SYNC", "1");
}

void SharedLinks::protect(const std::vector<Plan*>& plans, bool has_set_up) const {
  if (originals_.empty()) return;
  if (struct statvfs disk{};
      ::statvfs(tree_.c_str(), &disk) == 0 && (disk.f_flag & ST_NOEXEC) != 0) {
    throw Error(fmt::format("'{}' is mounted with noexec, so the jobs cannot load the library that "
                            "keeps them from writing to your data",
                            tree_.string()),
                "choose another directory with --out");
  }
  const fs::path library = links_directory(tree_) / system::kCopyOnWriteLibrary;
  formats::make_directories(library.parent_path());
  fs::copy_file(system::private_directory() / library.filename(), library);
  formats::write_new(library.parent_path() / system::kLinkedDirectoriesFile, directories_);
  formats::write_new(library.parent_path() / kLinkedDataFile, path_list(originals_));
  formats::write_new(library.parent_path() / system::kReadOnlyPathsFile,
                     path_list(read_only_paths(originals_, tree_)));
  formats::write_new(library.parent_path() / system::kChangedDataFile, "");
  for (Plan* plan : plans) {
    plan->python = with_own_environments(plan->python);
    for (Command& command : plan->commands) {
      if (!environments_.empty() && command.host.empty()) use_own_environments(command);
      if (may_bypass_library(command, has_set_up))
        command.argv.insert(command.argv.begin(), {system::kShell, "-c", system::kExecArguments});
      preload(command, library);
    }
  }
}

}  // namespace runbench::search
