#include "suite.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "formats/text.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::mindspeed {
namespace fs = std::filesystem;
namespace {

std::optional<fs::path> chosen_or_under_root(const Value& options, const char* option,
                                             const char* usual_name) {
  if (!options[option].is_null()) return options[option].text();
  if (options["root"].is_null()) return std::nullopt;
  return fs::path(options["root"].text()) / usual_name;
}

constexpr const char* kTorchrunPort = "29500";
constexpr const char* kMsrunPort = "8118";
constexpr double kLargestCount = 1e6;

struct Syntax {
  RE2 keywords{
      R"re(\s*(?:(?:then|else|do|export|readonly|local|declare|env|-\w+|[{(]|[^\s=]+\))\s+)*)re",
      RE2::Latin1};
  RE2 assignment{R"(\s*([A-Za-z_]\w*)=((?:"[^"]*"|'[^']*'|[^\s"'])*))", RE2::Latin1};
  RE2 flag{R"(--(nproc.per.node|local_worker_num|nnodes|master.port|rdzv.endpoint|log_dir))"
           R"((?:=|\s+)(\S+))",
           RE2::Latin1};
  RE2 reference{R"(([^$]*)\$(?:(\w+)|\{(\w+)(:?[-=][^}$]*)?\}))", RE2::Latin1};
  RE2 npu_variable{R"([NG]PUS?_PER_NODE|NPROC_PER_NODE)", RE2::Latin1};
  RE2 default_assignment{R"((\$\{(\w+):?=[^}]*\}))", RE2::Latin1};
  RE2 unsets_devices{R"(^\s*unset\s.*\bASCEND_RT_VISIBLE_DEVICES\b)", RE2::Latin1};
  RE2 msrun{R"((?:^|[\s/])msrun\s)", RE2::Latin1};
  RE2 torchrun{R"((?:^|[\s/])(?:torchrun|torch\.distributed\.(?:launch|run))\s)", RE2::Latin1};
};

/// Joins each line that ends in a backslash to the next, unless it is a comment.
std::string joined_lines(std::string_view script) {
  std::string text;
  for (const std::string& line :
       formats::split(formats::replaced(std::string(script), "\r\n", "\n"), "\n")) {
    const bool is_continued = line.ends_with('\\') && !scan::contains(line, "#");
    text += is_continued ? line.substr(0, line.size() - 1) + ' ' : line + '\n';
  }
  return text;
}

/// Splits a line into commands, and drops its comment. A quote never continues on the next line, so
/// that a stray one in a here-document does no harm.
std::vector<std::string> commands_in(std::string_view line) {
  std::vector<std::string> commands(1);
  char quote = '\0';
  char previous = ' ';
  for (const char c : line) {
    const bool is_plain = quote == '\0' && previous != '\\';
    if (is_plain && c == '#' && (previous == ' ' || previous == '\t' || previous == ';')) break;
    if (is_plain && (c == ';' || c == '&' || c == '|')) {
      commands.emplace_back();
    } else {
      commands.back() += c;
    }
    if (is_plain && (c == '"' || c == '\'')) {
      quote = c;
    } else if (c == quote && previous != '\\') {
      quote = '\0';
    }
    previous = c;
  }
  return commands;
}

std::optional<int> positive_count(const std::optional<std::string>& text) {
  const auto count = text ? scan::as_step(scan::number(*text)) : std::nullopt;
  if (!count || *count == 0 || static_cast<double>(*count) > kLargestCount) return std::nullopt;
  return static_cast<int>(*count);
}

class ScriptReader {
 public:
  explicit ScriptReader(const Syntax& syntax) : syntax_(syntax) {}

  Requirements read(std::string_view script) && {
    for (const std::string& line : formats::split(joined_lines(script), "\r\n")) {
      for (const std::string& command : commands_in(line)) read_command(command);
    }
    if (has_computed_count_) requirements_.npus.reset();
    if (!names_port_ && uses_msrun_) lock_port(kMsrunPort);
    if (!names_port_ && uses_torchrun_) lock_port(kTorchrunPort);
    if (uses_msrun_ && log_directories_.empty()) log_directories_.emplace(".");
    for (const std::string& directory : log_directories_) {
      if (uses_msrun_) requirements_.locks.insert("msrun log directory " + directory);
    }
    return std::move(requirements_);
  }

 private:
  using Text = std::optional<std::string>;  ///< It is empty if the script computes the value.

  void read_command(const std::string& command) {
    re2::StringPiece rest = command;
    std::string name;
    std::string value;
    RE2::Consume(&rest, syntax_.keywords);
    if (std::string_view(rest.data(), rest.size()).starts_with("echo ")) return;
    while (RE2::Consume(&rest, syntax_.assignment, &name, &value)) assign(name, value);
    if (RE2::PartialMatch(command, syntax_.default_assignment, &value, &name)) assign(name, value);
    requirements_.picks_devices |= RE2::PartialMatch(command, syntax_.unsets_devices);

    rest = command;
    while (RE2::FindAndConsume(&rest, syntax_.flag, &name, &value)) read_flag(name, value);
    uses_msrun_ |= RE2::PartialMatch(command, syntax_.msrun);
    uses_torchrun_ |= RE2::PartialMatch(command, syntax_.torchrun);
    names_port_ |= scan::contains(command, "--standalone");  // torchrun then finds a free one.
  }

  void assign(const std::string& name, const std::string& word) {
    const Text value = expanded(word);
    variables_[name] = value;
    if (RE2::FullMatch(name, syntax_.npu_variable)) {
      need_npus(value);
    } else if (name == "MASTER_PORT") {
      lock_port(value);
    } else if (name == "ASCEND_RT_VISIBLE_DEVICES") {
      // A script that uses the variable's inherited value keeps the devices that runbench assigns.
      requirements_.picks_devices |= !scan::contains(word, name);
    }
  }

  void read_flag(const std::string& flag, const std::string& word) {
    const Text value = expanded(word);
    if (flag == "nnodes") {
      requirements_.nodes = std::max(requirements_.nodes, positive_count(value).value_or(1));
    } else if (flag == "log_dir") {
      const auto directory = std::filesystem::path(value.value_or(word)) / "";
      log_directories_.insert(directory.lexically_normal()
                                  .parent_path()
                                  .lexically_proximate(std::filesystem::current_path())
                                  .string());
    } else if (flag.starts_with("master")) {
      lock_port(value);
    } else if (flag.starts_with("rdzv")) {
      lock_port(value ? Text(value->substr(value->rfind(':') + 1)) : value);
    } else {
      need_npus(value);
    }
  }

  void need_npus(const Text& text) {
    const std::optional<int> count = positive_count(text);
    requirements_.npus = std::max(requirements_.npus, count);
    has_computed_count_ |= !count;
  }

  void lock_port(const Text& text) {
    names_port_ = true;
    // An empty port was set in a sourced file and may clash with any other, so the case runs alone.
    requirements_.picks_devices |= text == "";
    if (const auto port = positive_count(text))
      requirements_.locks.insert("port " + std::to_string(*port));
  }

  Text variable(const std::string& name) const {
    if (const auto found = variables_.find(name); found != variables_.end()) return found->second;
    if (name == "PWD") return std::filesystem::current_path().string();
    const char* inherited = std::getenv(name.c_str());
    return inherited != nullptr ? inherited : "";
  }

  Text expanded(std::string word) const {
    std::erase_if(word, [](char c) { return c == '"' || c == '\'' || c == '\\'; });
    if (word.ends_with(')') && !scan::contains(word, "(")) word.pop_back();  // It closes an array.
    re2::StringPiece rest = word;
    std::string text;
    std::string before;
    std::string bare;
    std::string braced;
    std::string fallback;
    while (RE2::Consume(&rest, syntax_.reference, &before, &bare, &braced, &fallback)) {
      const Text value = variable(bare + braced);
      if (!value) return std::nullopt;
      fallback.erase(0, fallback.starts_with(':') ? 2 : 1);
      text += before + (value->empty() ? fallback : *value);
    }
    text.append(rest.data(), rest.size());
    return text.find_first_of("$`") == std::string::npos ? Text(text) : std::nullopt;
  }

  const Syntax& syntax_;
  Requirements requirements_;
  std::map<std::string, Text> variables_;
  std::set<std::string> log_directories_;
  bool has_computed_count_ = false;
  bool names_port_ = false;
  bool uses_msrun_ = false;
  bool uses_torchrun_ = false;
};

}  // namespace

std::optional<fs::path> scripts_directory(const Value& options) {
  return chosen_or_under_root(options, "scripts", "shell_scripts");
}

std::optional<fs::path> baselines_directory(const Value& options) {
  return chosen_or_under_root(options, "baselines", "baseline_results");
}

FilesByCase find_scripts(const Value& options) {
  constexpr const char* kHowToName =
      "give --root DIR, which holds shell_scripts/ and baseline_results/; or give --scripts and "
      "--baselines";
  const std::optional<fs::path> directory = scripts_directory(options);
  if (!directory) throw Error("mindspeed needs a suite to run", kHowToName);
  const Location where = options[options["scripts"].is_null() ? "root" : "scripts"].where();
  if (!fs::is_directory(*directory))
    throw Error(where, fmt::format("there is no directory '{}'", directory->string()), kHowToName);

  FilesByCase scripts;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(*directory)) {
    if (entry.path().extension() != ".sh" || entry.is_directory()) continue;
    const auto [first, is_new] = scripts.emplace(entry.path().stem().string(), entry.path());
    if (is_new) continue;
    throw Error(where,
                fmt::format("two scripts are named '{}': '{}' and '{}'", first->first,
                            first->second.string(), entry.path().string()),
                "a case finds its baseline by its name, so rename one");
  }
  if (scripts.empty()) {
    throw Error(where, fmt::format("there are no cases in '{}'", directory->string()),
                "a case is a file whose name ends in .sh");
  }
  return scripts;
}

FilesByCase find_baselines(const fs::path& directory) {
  FilesByCase baselines;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory, absent)) {
    if (entry.path().extension() == ".json" && entry.is_regular_file())
      baselines.emplace(entry.path().stem().string(), entry.path());
  }
  return baselines;
}

Requirements requirements_of(std::string_view script) {
  static const Syntax syntax;
  return ScriptReader(syntax).read(script);
}

}  // namespace runbench::mindspeed
