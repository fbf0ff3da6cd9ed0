#include "search/ab/shell_paths.hpp"

#include <re2/re2.h>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "launch/code/code_files.hpp"
#include "system/python.hpp"

namespace runbench::search {
namespace fs = std::filesystem;
namespace {

/// Returns the words without quotes and comments. A parenthesis is a word of its own.
std::vector<std::string> shell_words(std::string text) {
  static const RE2 comment(R"((?m)(^|\s)#.*)", RE2::Latin1);
  static const RE2 output(R"(\$\([^()]*\)|`[^`]*`)", RE2::Latin1);
  static const RE2 parenthesis("[()]", RE2::Latin1);
  RE2::GlobalReplace(&text, comment, "");
  while (RE2::GlobalReplace(&text, output, ".") > 0) continue;
  RE2::GlobalReplace(&text, parenthesis, R"( \0 )");
  std::erase_if(text, [](char each) { return each == '"' || each == '\''; });
  return formats::split_list(text, " \t\r\n;&|<>");
}

class ShellReader {
 public:
  explicit ShellReader(system::Environment variables) : variables_(std::move(variables)) {}

  void read(const std::string& text, const fs::path& start) {
    std::vector<fs::path> cwds{start};  // Each open subshell has one.
    std::string previous;
    for (const std::string& word : shell_words(text)) {
      if (word == "(") cwds.push_back(cwds.back());
      if (word == ")" && cwds.size() > 1) cwds.pop_back();
      fs::path& cwd = cwds.back();
      variables_["PWD"] = cwd;
      if (previous == "cd" || previous == "pushd" || word == "popd") {
        std::error_code unknown;
        const fs::path next = cwd / expanded(word);
        cwd = fs::is_directory(next, unknown) ? next : start;
      } else {
        if (previous == "activate") add_conda_environment(expanded(word), cwd);
        read_word(word, cwd);
      }
      previous = word;
    }
  }

  ShellPaths found() && { return std::move(found_); }

 private:
  /// A variable that is not known stays as it is, so the word names no file.
  std::string expanded(const std::string& word) const {
    static const RE2 variable(R"((.*?)(\$\{(\w+)(?::?[-=](.*?))?\}|\$(\w+)|\B~))", RE2::Latin1);
    std::string result;
    re2::StringPiece rest(word);
    for (std::string before, whole, braced, fallback, bare;
         RE2::Consume(&rest, variable, &before, &whole, &braced, &fallback, &bare);) {
      const auto known = variables_.find(whole == "~" ? "HOME" : braced + bare);
      result += before;
      result += known != variables_.end() ? known->second
                : fallback.empty()        ? whole
                                          : expanded(fallback);
    }
    return result.append(rest.data(), rest.size());
  }

  void read_word(const std::string& word, const fs::path& cwd) {
    static const RE2 assignment(R"((\w+)=(.*))", RE2::Latin1);
    constexpr std::size_t kLongestValue = 1 << 16;
    const std::string text = expanded(word).substr(0, kLongestValue);
    std::string name;
    if (std::string value; RE2::FullMatch(text, assignment, &name, &value))
      variables_[name] = value;
    for (const std::string& part : formats::split_list(text, "=:,")) {
      const fs::path path = (cwd / part).lexically_normal();
      if (name == "PYTHONPATH") found_.import_directories.insert(path);
      if (system::is_environment_bin(path.parent_path())) {
        add_environment(path.parent_path().parent_path());
      } else if (launch::file_status(path) && found_.files.insert(path).second) {
        if (path.extension() == ".py") found_.import_directories.insert(path.parent_path());
        if (launch::has_extension(path, " .sh .bash "))
          read(formats::read_head(path, launch::kSmallFileBytes), cwd);
      }
    }
  }

  void add_environment(const fs::path& prefix) {
    std::error_code missing;
    for (const fs::path& library : fs::directory_iterator(prefix / "lib", missing)) {
      if (system::is_interpreter(library)) found_.sites.insert(library / "site-packages");
    }
  }

  /// conda and mamba list the paths of the user's environments in one file.
  void add_conda_environment(const std::string& name, const fs::path& cwd) {
    if (system::is_environment_bin(cwd / name / "bin")) return add_environment(cwd / name);
    const std::string list =
        formats::read_head(expanded("~/.conda/environments.txt"), launch::kSmallFileBytes);
    for (const fs::path prefix : formats::split_list(list, "\n")) {
      if (prefix.filename() == name) add_environment(prefix);
    }
  }

  system::Environment variables_;
  ShellPaths found_;
};

}  // namespace

ShellPaths find_shell_paths(const std::vector<std::string>& texts, system::Environment variables,
                            const fs::path& cwd) {
  ShellReader reader(std::move(variables));
  for (const std::string& text : texts) reader.read(text, cwd);
  return std::move(reader).found();
}

}  // namespace runbench::search
