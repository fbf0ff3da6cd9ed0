#include "launch/code/code_files.hpp"

#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "runbench/plugin/scanner.hpp"
#include "suite/job_environment.hpp"
#include "system/bindings.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;
namespace {

fs::path normal_path(const fs::path& path) {
  std::error_code invalid;
  return scan::contains(path.native(), "..") ? fs::weakly_canonical(path, invalid)
                                             : path.lexically_normal();
}

/// A run's directory is new for each run, so it holds no earlier code.
system::Bindings bindings_for(const store::ResultDirectory& directory,
                              const system::Environment& environment) {
  return {.run_dir = "/dev/null", .result_dir = directory.root(), .environment = &environment};
}

/// Returns the command's words, and the values of its variables other than search paths.
std::vector<std::string> texts_of(const Command& command, const system::Bindings& bindings) {
  std::vector<std::string> texts = system::resolve(command.argv, bindings);
  for (const auto& [name, value] : command.env) {
    if (!name.ends_with("PATH") && name != kCheckoutVariable)
      texts.push_back(system::resolve(value, bindings));
  }
  return texts;
}

/// Recognises runbench's own reports and baselines, whatever name the user saved them under.
bool is_report(const fs::path& file) {
  static const RE2 start(R"(^(\{\n  "format": 1,|id,(.*,)?(status,runs,failure|case_verdict),)"
                         R"(|<\?xml.*\n<testsuites name="runbench"))",
                         RE2::Latin1);
  constexpr std::int64_t kBytes = 512;
  return has_extension(file, " .json .csv .xml ") &&
         RE2::PartialMatch(first_bytes(file, kBytes), start);
}

bool is_history(const fs::path& file) {
  constexpr std::int64_t kSchemaBytes = 1 << 17;
  return has_extension(file, " .db .sqlite .sqlite3 ") &&
         scan::contains(first_bytes(file, kSchemaBytes), "CREATE INDEX entries_by_start");
}

/// Where a command runs, and what its words mean there.
struct CommandSite {
  fs::path cwd;
  system::Environment env;
  std::string name;  ///< It tells sites apart, and stays the same when the sweep is resumed.
  bool is_local = true;
  std::set<std::pair<std::string, Reference>> seen;
};

class CodeSearch {
 public:
  CodeSearch(const store::ResultDirectory& directory, const system::Environment& environment)
      : directory_(directory), bindings_(bindings_for(directory, environment)) {}

  CodeFiles find(bool reads_data) && {
    const suite::Sweep& sweep = directory_.sweep();
    for (const PlannedCase& point : sweep.plan.cases) read_plan(point.plan);
    for (const auto& [name, python] : found_.pythons) found_.pythons_of_jobs.insert(name);
    read_plan(sweep.plan.setup);
    add_nearby_files({roots_, directory_.root(), checkout_}, found_.files);
    if (reads_data) mark_planned_files();
    // The record is JSON, which cannot hold a name that is not UTF-8.
    std::erase_if(found_.files,
                  [](const auto& file) { return formats::valid_utf8(file.first) != file.first; });
    return std::move(found_);
  }

 private:
  void read_plan(const Plan& plan) {
    for (const Plan::File& file : plan.files) planned_texts_.insert(file.text);
    for (const Plan::Copy& copy : plan.copies) add_root(system::resolve(copy.path, bindings_));
    for (const Command& command : plan.commands) {
      CommandSite& site = site_of(command);
      if (!plan.python.empty()) add_python(plan.python, site);
      for (const std::string& text : texts_of(command, bindings_))
        read_text(text, Reference::named, site);
      mark_main_file(command, site);
    }
  }

  void mark_main_file(const Command& command, const CommandSite& site) {
    for (const Word& word : command.argv) {
      const auto found =
          found_.files.find(normal_path(site.cwd / system::resolve(word, bindings_)));
      if (found == found_.files.end() || !is_code(found->second.kind)) continue;
      found->second.is_main = true;
      return;
    }
  }

  CommandSite& site_of(const Command& command) {
    std::string name = command.host + command.cwd.shown();
    for (const char* variable : {"PATH", "PYTHONPATH", "LD_LIBRARY_PATH"})
      name += command.env.contains(variable) ? ' ' + command.env.at(variable).shown() : "";
    const auto [entry, is_new] = sites_.try_emplace(name);
    CommandSite& site = entry->second;
    if (!is_new) return site;
    site = {system::resolve(command.cwd, bindings_), system::environment_of(command, bindings_),
            name, command.host.empty() && !suite::container_engine(command.argv)};
    if (command.env.contains(kRevisionVariable)) {
      revision_ = site.env[kRevisionVariable];
      checkout_ = site.env[kCheckoutVariable];
    }
    add_root(site.cwd);
    const auto entries = [&](const char* variable) {
      return formats::split_list(site.env.contains(variable) ? site.env.at(variable) : "", ":");
    };
    for (const std::string& folder : entries("PYTHONPATH")) add_root(site.cwd / folder);
    for (const std::string& folder : entries("LD_LIBRARY_PATH")) add_libraries(site.cwd / folder);
    return site;
  }

  void read_text(const std::string& text, Reference reference, CommandSite& site) {
    std::vector<std::string> words = formats::split_list(text, kWordSeparators);
    if (reference == Reference::named) words.push_back(text);
    for (const std::string& word : words) {
      if (word.empty() || !site.seen.emplace(word, reference).second) continue;
      file_names_in_commands_.insert(fs::path(word).filename());
      add_path(site.cwd / word, reference, site);
      if (!site.is_local || scan::contains(word, "/")) continue;
      if (const auto program = system::find_program(word, site.env, site.cwd)) {
        if (!is_system_path(*program)) found_.places[word + " in " + site.name] = *program;
        add_path(*program, reference, site);
      }
    }
  }

  void add_path(const fs::path& given, Reference reference, CommandSite& site,
                bool may_write_it = false) {
    const auto status = file_status(given);
    if (!status) {
      // A directory near the top, or above the job's, holds far more than the job's code.
      const fs::path folder = given.lexically_normal() / "";
      if (std::distance(folder.begin(), folder.end()) > 3 &&
          !(site.cwd / "").native().starts_with(folder.native()) && holds_python_module(given) &&
          !holds_no_code(folder.parent_path()))
        add_root(given);
      return;
    }
    const fs::path file = normal_path(given);
    if (const auto python = system::python_of(file); python && ::access(file.c_str(), X_OK) == 0)
      add_python(*python, site);
    if (is_system_path(file) || file.parent_path().filename() == "site-packages") return;
    // The shim of a version manager such as pyenv leads to every version that it has installed.
    if (system::is_environment_bin(file.parent_path()) ||
        file.parent_path().filename() == "shims") {
      if (file.filename() == "activate") add_python(file.parent_path() / "python", site);
      return;
    }
    const FileKind kind = kind_of(file, true);
    // A script also names its logs, checkpoints and pid files, which others may write as well.
    const bool may_hold_settings = !file.has_extension() || has_extension(file, " .json .txt ");
    const bool is_data =
        reference == Reference::mentioned && kind == FileKind::other && !may_hold_settings;
    if (is_data && is_log_or_note(file)) return;
    CodeFile& entry = found_.files[file];
    const bool is_new = entry.reference == Reference::nearby;
    entry.kind = kind;
    entry.reference = std::max(entry.reference, reference);
    entry.is_data = is_data && !entry.is_named();
    entry.may_be_generated |= may_write_it;
    if (is_new && entry.kind == FileKind::binary) add_libraries(file.parent_path());
    if (is_new && entry.kind == FileKind::script) read_script(file, status->size, site);
    if (is_new && entry.kind == FileKind::configuration) read_configuration(file, site);
  }

  /// A configuration file may inherit from another, as in `_base_: ../base.yaml`.
  void read_configuration(const fs::path& file, CommandSite& site) {
    for (const std::string& word :
         formats::split_list(first_bytes(file, kSmallFileBytes), kWordSeparators)) {
      if (!has_extension(word, kConfigurationExtensions)) continue;
      for (const fs::path& folder : {file.parent_path(), site.cwd})
        add_path(folder / word, Reference::mentioned, site);
    }
  }

  /// A script may compute a search path from its own place, as in `$(dirname $PWD)/Megatron`. Any
  /// word of such a line may therefore name a directory beside the script's, or beside its parent.
  /// A line that names none stands for the directory that its `..` lead to.
  void add_neighbours(const std::string& text, const fs::path& folder) {
    static const RE2 search_path(R"((?:sys\.path|PYTHONPATH)(.*))", RE2::Latin1);
    re2::StringPiece rest(text);
    for (std::string line; RE2::FindAndConsume(&rest, search_path, &line);) {
      fs::path ancestor = folder;
      std::set<fs::path> named;
      for (const std::string& word :
           formats::split_list(line, kWordSeparators + std::string("/"))) {
        if (word == "..") ancestor = ancestor.parent_path();
        for (const fs::path& above : {folder.parent_path(), folder.parent_path().parent_path()}) {
          std::error_code ignored;
          if (above.has_relative_path() && fs::is_directory(above / word, ignored) &&
              !holds_no_code(above / word))
            named.insert(above / word);
        }
      }
      if (named.empty()) add_root(ancestor);
      for (const fs::path& neighbour : named) add_root(neighbour);
    }
  }

  /// Looks for calls such as `open("a.json")`, `np.load("a.npy")` and `Path("a.txt").read_text()`.
  void mark_read_files(const std::string& text, const fs::path& cwd) {
    static const RE2 call(R"re(\b(?:open|load|load_\w+|loadtxt|read_\w+)\(["']([^"'\n]+)["'])re"
                          R"re((?:\)|,\s*(?:["']r|encoding))|["']([^"'\n]+)["']\)\.read_)re",
                          RE2::Latin1);
    re2::StringPiece rest(text);
    for (std::string argument, object; RE2::FindAndConsume(&rest, call, &argument, &object);) {
      const auto found = found_.files.find(normal_path(cwd / (argument + object)));
      if (found != found_.files.end())
        found->second.reference = std::max(found->second.reference, Reference::read);
    }
  }

  void read_script(const fs::path& script, std::int64_t size, CommandSite& site) {
    const fs::path folder = script.parent_path();
    add_root(folder);
    add_root(fs::weakly_canonical(script).parent_path());
    const std::string text = first_bytes(script, std::min(size, kSmallFileBytes));
    // The import hook gives a clone the neighbours of the checkout.
    const auto inside =
        revision_.empty() ? std::nullopt : formats::relative_inside(script, revision_);
    add_neighbours(text, inside ? (checkout_ / *inside).parent_path() : folder);
    const bool is_python = script.extension() == ".py";
    if (!is_python) read_text(text, Reference::mentioned, site);
    static const RE2 redirection(R"(>\s*["']?([^\s"';&|)]+))", RE2::Latin1);
    re2::StringPiece rest(text);
    for (std::string target; !is_python && RE2::FindAndConsume(&rest, redirection, &target);)
      add_path(site.cwd / target, Reference::mentioned, site, true);
    // A path may follow the script's own directory, as in `$(dirname $0)/x` or `$ROOT/x`.
    const auto words = formats::split_list(text, kWordSeparators);
    for (std::string word : std::set(words.begin(), words.end())) {
      if (is_python) add_path(site.cwd / word, Reference::mentioned, site, is_python);
      if (word.starts_with('$') || word.starts_with('/')) word.erase(0, word.find('/') + 1);
      add_path(folder / word, Reference::mentioned, site, is_python);
    }
    if (is_python) mark_read_files(text, site.cwd);
  }

  void add_python(const std::string& python, const CommandSite& site) {
    const std::string name =
        (system::find_program(fs::path(python).filename(), site.env, site.cwd) == python
             ? fs::path(python).filename().string()
             : python) +
        " in " + site.name;
    if (!site.is_local || found_.pythons.contains(name)) return;
    auto& imports = found_.pythons[name] = system::describe_imports(python, site.env, site.cwd);
    for (const std::string& folder : imports.sites)
      found_.needs_import_hook |= scan::contains(folder, "/.git/runbench/packages/");
    for (std::string& source : imports.sources) {
      const std::string own = in_revision(source);
      found_.needs_import_hook |= std::exchange(source, own) != own;
      add_root(source);
    }
  }

  /// Maps a directory of the checkout or of another revision to this revision's own, as the import
  /// hook does. The user can therefore keep working in the checkout.
  fs::path in_revision(const fs::path& folder) const {
    if (revision_.empty() || formats::relative_inside(folder, revision_)) return folder;
    auto inside = formats::relative_inside(folder, checkout_);
    if (const auto other = formats::relative_inside(folder, revision_.parent_path()))
      inside = other->lexically_relative(*other->begin());
    std::error_code missing;
    const fs::path own = inside ? fs::canonical(revision_ / *inside, missing) : folder;
    return missing ? folder : own;
  }

  void add_libraries(const fs::path& folder) {
    if (is_system_path(folder) || !found_.library_directories.insert(folder).second) return;
    for (const fs::path& file : libraries_in(folder))
      found_.files.try_emplace(file, CodeFile{FileKind::binary});
  }

  void add_root(const fs::path& folder) {
    std::error_code error;
    const fs::path root = fs::canonical(folder, error);
    if (error || is_system_path(root) || !root.has_relative_path()) return;
    found_.places[folder] = root;
    if (!formats::relative_inside(root, directory_.root())) roots_.insert(in_revision(root));
  }

  /// Only planning reads the suite's own file, and the files that a plugin's option names and no
  /// command names, such as a list of scenarios.
  bool is_read_by_planning(const fs::path& file) const {
    const suite::Config& config = directory_.sweep().config;
    const auto is_its_source = [&](const auto& member) {
      std::error_code ignored;
      const Location where = member.second.where();
      return where.line > 0 && fs::path(where.source).filename() == file.filename() &&
             fs::equivalent(where.source, file, ignored);
    };
    const auto names_it = [&](const auto& option) {
      return option.second.is_string() &&
             fs::path(option.second.text()).filename() == file.filename();
    };
    return std::ranges::any_of(config.document.map(), is_its_source) ||
           (std::ranges::any_of(config.options.map(), names_it) &&
            !file_names_in_commands_.contains(file.filename()));
  }

  bool is_held_by_a_plan(const fs::path& file) const {
    const auto status = planned_texts_.empty() ? std::nullopt : file_status(file);
    return status && std::ranges::any_of(planned_texts_, [&](std::string_view text) {
             return std::ssize(text) == status->size && text == first_bytes(file, status->size);
           });
  }

  void mark_planned_files() {
    for (auto& [path, file] : found_.files) {
      if (is_code(file.kind)) continue;
      if (is_held_by_a_plan(path) ||
          (file.reference != Reference::named &&
           (is_report(path) || is_history(path) || is_read_by_planning(path))))
        file.kind = FileKind::planned;
    }
  }

  const store::ResultDirectory& directory_;
  system::Bindings bindings_;
  std::map<std::string, CommandSite> sites_;
  fs::path revision_;  ///< Like `checkout_`, it is empty unless the sweep is of a revision.
  fs::path checkout_;
  std::set<fs::path> roots_;
  std::set<std::string_view> planned_texts_;
  std::set<std::string> file_names_in_commands_;
  CodeFiles found_;
};

}  // namespace

CodeFiles find_code(const store::ResultDirectory& directory, const system::Environment& environment,
                    bool reads_data) {
  return CodeSearch(directory, environment).find(reads_data);
}

std::set<std::string> paths_named_by(const Plan& plan, const store::ResultDirectory& directory,
                                     const system::Environment& environment) {
  const system::Bindings bindings = bindings_for(directory, environment);
  std::set<std::string> paths;
  for (const Command& command : plan.commands) {
    const fs::path cwd = system::resolve(command.cwd, bindings);
    for (const std::string& text : texts_of(command, bindings)) {
      paths.insert(normal_path(cwd / text));
      for (const std::string& word : formats::split_list(text, kWordSeparators))
        paths.insert(normal_path(cwd / word));
    }
  }
  return paths;
}

}  // namespace runbench::launch
