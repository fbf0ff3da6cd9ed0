#include "launch/code/mentions.hpp"

#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "formats/credential_names.hpp"
#include "formats/text.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;
namespace {

template <class Visit>
void for_each_match(const std::string& text, const RE2& pattern, Visit visit) {
  re2::StringPiece rest(text);
  for (std::string found; RE2::FindAndConsume(&rest, pattern, &found);) visit(found);
}

/// Adds patterns for whole paths, from words such as `shard-*.txt` and calls such as
/// `endswith(".txt")` and `os.listdir(".")`.
void add_wildcards(const std::string& text, std::set<std::string>& wildcards) {
  static const RE2 glob(R"((?:^|[\s"'=]|(?:[}.*"']|\$\w+)/))"
                        R"(((?:\w[\w-]*/)?(?:[\w-]*\*[\w*-]*(?:\.\w+)+|[\w-]+[_.-]\*)))",
                        RE2::Latin1);
  static const RE2 suffix(R"((?:endswith\(+|suffix == )["'](\.\w+))", RE2::Latin1);
  static const RE2 listing(
      R"((?:listdir|scandir)\((?:["']\./?["'])?\)|glob\.glob\(["']\*["']|for \w+ in \*[;\n])",
      RE2::Latin1);
  if (RE2::PartialMatch(text, listing)) wildcards.insert("*");
  for_each_match(text, glob, [&](const std::string& found) { wildcards.insert("*/" + found); });
  for_each_match(text, suffix, [&](const std::string& found) { wildcards.insert('*' + found); });
}

bool has_words_of(const std::set<std::string>& words, const std::string& name) {
  return std::ranges::all_of(formats::words_of_name(name),
                             [&](const std::string& word) { return words.contains(word); });
}

bool has_word_among(const std::string& name, std::string_view list) {
  return std::ranges::any_of(formats::words_of_name(name), [&](const std::string& word) {
    return formats::is_among(list, word);
  });
}

bool is_within(const fs::path& path, const fs::path& folder) {
  return (path / "").native().starts_with((folder / "").native());
}

bool holds_weights(const fs::path& path) {
  return has_extension(path, " .pt .pth .bin .ckpt .safetensors ");
}

bool is_test(const fs::path& path) {
  static const RE2 pattern(R"(/tests?/(.*/)?(test_\w*|\w*_test|conftest)\.py$)", RE2::Latin1);
  return RE2::PartialMatch(path.native(), pattern);
}

bool configures_a_tool(const fs::path& path) {
  static const RE2 pattern(R"(/\.(gitignore|editorconfig|pre-commit-config\.yaml|gitlab-ci\.yml)$)"
                           R"(|/\.(github|vscode|idea)/)",
                           RE2::Latin1);
  return RE2::PartialMatch(path.native(), pattern);
}

bool is_by_product(const fs::path& path) {
  return is_named_like_output(path) ||
         has_word_among(path.stem(), " chart fig figure metrics plot summary ");
}

}  // namespace

Mentions::Mentions(const CodeRecord& record, const SuitePlan& plan,
                   const system::Environment& environment) {
  for (const auto& [name, place] : record.places) roots_.insert(place);
  for (const auto& [name, python] : record.pythons)
    search_path_.insert(python.sources.begin(), python.sources.end());
  for (const std::string& word : words_in(plan)) add_text(word, false);
  for (const auto& [name, checksum] : record.variables.value_or(Variables())) {
    if (environment.contains(name)) add_text(environment.at(name), false);
  }
  std::map<fs::path, const RecordedFile*> unread;
  for (const auto& [path, file] : record.files) {
    if (file.reference == Reference::nearby) {
      unread[path] = &file;
    } else {
      add_file(path, file);
    }
  }
  // Installed code may import from the other directories, and its text is not read.
  std::erase_if(search_path_, [&](const fs::path& place) {
    return std::ranges::any_of(started_folders_,
                               [&](const fs::path& folder) { return is_within(folder, place); });
  });
  // The words of a script count only once something that the jobs may run mentions that script.
  const auto read_if_used = [&](const auto& entry) {
    const auto& [path, file] = entry;
    if (path.extension() == ".py" && is_unused_script(path)) return false;
    if (!configures_a_tool(path) && path.filename() != "pyproject.toml") add_file(path, *file);
    return true;
  };
  for (bool has_grown = true; has_grown;) has_grown = std::erase_if(unread, read_if_used) > 0;
}

void Mentions::add_file(const fs::path& path, const RecordedFile& file) {
  if (file.kind == FileKind::script && file.is_named()) started_folders_.insert(path.parent_path());
  runs_own_binary_ |= file.kind == FileKind::binary && file.reference != Reference::nearby &&
                      !system::is_interpreter(path);
  const bool is_text = file.kind == FileKind::script || file.kind == FileKind::configuration ||
                       (file.kind == FileKind::other &&
                        (file.reference != Reference::nearby || is_json_configuration(path)) &&
                        has_extension(path, " .json .txt "));
  if (is_text && !file.is_output)
    add_text(first_bytes(path, std::min(file.size, kSmallFileBytes)), path.extension() == ".py");
}

void Mentions::add_text(const std::string& text, bool is_python) {
  static const RE2 string(R"(("[^"\n]*"|'[^'\n]*'))", RE2::Latin1);
  static const RE2 test(R"(\b(test_\w*|\w*_test|conftest)\b)", RE2::Latin1);
  static const RE2 test_runner(R"(\b(pytest|unittest|tox|nox)\b|\btests?/)", RE2::Latin1);
  static const RE2 discovery(R"(\*\.py\b|["']\.py["']|iter_modules|walk_packages)"
                             R"(|import_module|__import__|spec_from_file|runpy|\bexec\(|hub\.load)"
                             R"(|(listdir|scandir|walk)\(.*__file__|__file__.*(iterdir|glob)\()",
                             RE2::Latin1);
  const auto add = [](const std::string& part, Words& words) {
    for (std::string& word : formats::words_of_name(part)) words.insert(std::move(word));
  };
  add(text, words_);
  if (is_python) {
    for_each_match(text, string, [&](const std::string& found) { add(found, quoted_); });
  } else {
    add(text, quoted_);
  }
  for_each_match(text, test, [&](const std::string& found) { modules_.insert(found); });
  add_wildcards(text, wildcards_);
  static const RE2 by_wildcard(R"(([\w-]+)["']?(?:/\*|\)\.(?:iterdir|r?glob)\())", RE2::Latin1);
  static const RE2 by_call(R"((?:listdir|scandir|walk)\(["'](?:[^"']*/)?([\w-]+)/?["'])",
                           RE2::Latin1);
  for (const RE2* listing : {&by_wildcard, &by_call})
    for_each_match(text, *listing, [&](const std::string& name) { listed_folders_.insert(name); });
  runs_tests_ |= RE2::PartialMatch(text, test_runner);
  may_run_any_script_ |= RE2::PartialMatch(text, discovery);
}

bool Mentions::is_unused_script(const fs::path& path) const {
  if (runs_own_binary_) return false;
  if (is_test(path)) return !runs_tests_ && !modules_.contains(path.stem());
  const fs::path folder = path.parent_path();
  const bool is_library =
      file_status(folder / "__init__.py") || file_status(folder.parent_path() / "__init__.py") ||
      std::ranges::any_of(search_path_,
                          [&](const fs::path& place) { return is_within(folder, place); });
  const bool loads_unasked =
      path.stem().native().starts_with("__") || path.stem().native().ends_with("customize");
  return !may_run_any_script_ && !loads_unasked && !is_library &&
         !has_words_of(words_, path.stem()) &&
         (started_folders_.contains(folder) || !has_words_of(words_, folder.filename()));
}

/// Returns the names of the directories between the file and the nearest root of the project.
std::vector<std::string> Mentions::folders_of(const fs::path& path) const {
  std::vector<std::string> names;
  for (fs::path folder = path.parent_path(); folder.has_relative_path() && !roots_.contains(folder);
       folder = folder.parent_path())
    names.push_back(folder.filename());
  return names;
}

bool Mentions::is_in_input_folder(const fs::path& path) const {
  return std::ranges::any_of(folders_of(path), [&](const std::string& name) {
    return has_words_of(quoted_, name) &&
           has_word_among(name, " conf config configs corpus data dataset datasets input inputs ");
  });
}

bool Mentions::is_unrelated(const fs::path& path, const CodeFile& file) const {
  if (file.reference != Reference::nearby) return false;
  if (path.extension() == ".py") return is_unused_script(path);
  if (configures_a_tool(path) && !is_code(file.kind)) return true;
  if (is_code(file.kind) || runs_own_binary_ || matches_wildcard(path)) return false;
  const auto is_quoted = [&](const std::string& name) { return has_words_of(quoted_, name); };
  const std::vector<std::string> folders = folders_of(path);
  const auto holds_outputs = [](const std::string& name) {
    return is_named_like_output(fs::path(name) / "file");
  };
  // Words such as `config` and `model` are in all code, so inside a directory its name decides.
  if (!folders.empty())
    return std::ranges::none_of(folders, is_quoted) && std::ranges::any_of(folders, holds_outputs);
  return !is_quoted(path.stem()) && is_by_product(path) && !holds_weights(path);
}

bool Mentions::may_read(const fs::path& path, const CodeFile& file) const {
  const auto is_quoted = [&](const std::string& name) { return has_words_of(quoted_, name); };
  if (is_by_product(path)) return false;
  if (file.reference >= Reference::read || is_in_input_folder(path)) return true;
  // Another job of the same script may save its model under the name that the script spells out.
  return !holds_weights(path) && is_quoted(path.filename()) &&
         std::ranges::all_of(folders_of(path), is_quoted);
}

bool Mentions::is_likely_input(const fs::path& path, const CodeFile& file) const {
  return may_read(path, file) &&
         (file.is_tracked || file.reference == Reference::read || is_in_input_folder(path) ||
          has_word_among(path.stem(), " corpus data dataset input "));
}

bool Mentions::is_plain_output(const fs::path& path, const CodeFile& file) const {
  const bool holds_state =
      has_extension(path, " .pt .pth .ckpt .safetensors ") ||
      has_word_among(path.stem(), " model optimizer progress scheduler state weights ");
  return is_by_product(path) || is_unrelated(path, file) ||
         (holds_state && !is_likely_input(path, file));
}

bool Mentions::is_bookkeeping(const fs::path& path) {
  if (!holds_weights(path)) return is_by_product(path);
  return has_word_among(path.parent_path().filename() / path.stem(), " cache cached caches ");
}

bool Mentions::is_listed(const fs::path& path) const {
  return matches_wildcard(path) || listed_folders_.contains(path.parent_path().filename());
}

bool Mentions::matches_wildcard(const fs::path& path) const {
  return std::ranges::any_of(wildcards_, [&](const std::string& wildcard) {
    return ::fnmatch(wildcard.c_str(), path.c_str(), 0) == 0;
  });
}

}  // namespace runbench::launch
