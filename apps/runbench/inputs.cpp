#include "inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "formats/files.hpp"
#include "formats/json.hpp"
#include "formats/tree.hpp"
#include "outputs.hpp"
#include "runbench/read.hpp"

namespace runbench::cli {
namespace fs = std::filesystem;
namespace {

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code absent;
  return fs::equivalent(one, other, absent) || real_path(one) == real_path(other);
}

/// The suite that a result directory stores, or null.
Value stored_suite(const fs::path& directory) {
  try {
    Value document = formats::read_json(directory / "suite.json");
    return document.is_map() ? document : Value();
  } catch (const Error&) {
    return {};
  }
}

/// The files of a directory that hold results, as opposed to reports that were put there.
class Records {
 public:
  /// A command that fills the directory also writes its summaries, so those are not its inputs.
  Records(const fs::path& root, bool is_filled)
      : root_(real_path(root)),
        is_filled_(is_filled),
        is_ours_(is_filled || is_result_directory(root)) {}

  bool include(const fs::path& file) const {
    const fs::path relative = real_path(file).lexically_relative(root_);
    std::error_code unreadable;
    const bool exists = fs::exists(file, unreadable);
    if (formats::stays_inside(relative) && (exists || is_ours_) && is_record(relative)) return true;
    if (!exists || is_filled_) return false;
    for (fs::recursive_directory_iterator entry(
             root_, fs::directory_options::skip_permission_denied, unreadable);
         entry != end(entry); entry.increment(unreadable)) {
      if (!is_record(entry->path().lexically_relative(root_))) {
        entry.disable_recursion_pending();
      } else if (std::error_code absent; fs::equivalent(*entry, file, absent)) {
        return true;
      }
    }
    return false;
  }

 private:
  /// In another tool's directory, any file may be one that a plugin reads.
  bool is_record(const fs::path& relative) const {
    constexpr std::array kPages{".html", ".md", ".xml"};
    constexpr std::array kFolders{"runs", "a", "b", "commits", "trees", "setup", ".lock"};
    constexpr std::array kDocuments{"sweep", "suite", "provenance", "ab", "bisect"};
    if (std::ranges::count(kPages, relative.extension()) > 0) return false;
    const fs::path top = *relative.begin();
    if (!is_ours_ || std::ranges::count(kFolders, top) > 0) return true;
    if (top == "results.json" || top == "comparison.json") return !is_filled_;
    if (top == "baseline.json") return is_filled_ || !stored_suite(root_)["baseline"].is_null();
    return top.extension() == ".json" && std::ranges::count(kDocuments, top.stem().stem()) > 0;
  }

  fs::path root_;
  bool is_filled_;
  bool is_ours_;
};

/// Adds the files that a suite's values name, as in `c.json` or `--config=c.json`.
void add_named_files(const Value& node, std::vector<fs::path>& inputs) {
  if (node.is_map()) {
    for (const auto& [name, member] : node.map()) add_named_files(member, inputs);
  } else if (node.is_list()) {
    for (const Value& item : node.list()) add_named_files(item, inputs);
  } else if (node.is_string()) {
    for (const std::string& name : {node.text(), node.text().substr(node.text().find('=') + 1)}) {
      const fs::path path = formats::base_of(node) / name;
      std::error_code invalid;
      if (fs::is_regular_file(path, invalid) || is_result_directory(path)) inputs.push_back(path);
    }
  }
}

std::vector<fs::path> inputs_of(const Arguments& arguments, Value document) {
  std::vector<fs::path> inputs;
  Tokens words = arguments.positional;
  if (document["arguments"].is_null())  // Otherwise they are the trainer's.
    words.insert(words.end(), arguments.trailing.begin(), arguments.trailing.end());
  for (const std::string& word : words) {
    std::error_code invalid;
    if (word == "-") inputs.emplace_back("/dev/stdin");
    if (fs::exists(word, invalid)) inputs.emplace_back(word);
  }
  if (const auto history = arguments.find("db")) inputs.emplace_back(*history);
  if (!document.is_map()) return inputs;
  for (const char* key : {"baseline", "history"}) {
    if (document[key].is_string()) inputs.push_back(formats::path_of(document[key]));
  }
  document.erase("out");
  add_named_files(document, inputs);
  return inputs;
}

void check_is_spared(const fs::path& input, bool is_filled, const fs::path& report) {
  std::error_code unknown;
  const bool is_directory = is_filled || fs::is_directory(input, unknown);
  if (is_directory ? !Records(input, is_filled).include(report) : !is_same_file(input, report))
    return;
  throw Error(fmt::format("the report '{}' would replace {} '{}'", report.string(),
                          is_directory ? "a part of the results in" : "the input", input.string()),
              "name another file; 'runbench baseline DIR -o FILE' refreshes a baseline");
}

}  // namespace

void check_inputs_are_spared(const Arguments& arguments, const Suite& suite) {
  const Value& document = suite.document();
  for (const auto& [format, file] : destinations(arguments)) {
    if (file.empty() || fs::is_other(file)) continue;
    for (const fs::path& input : inputs_of(arguments, document))
      check_is_spared(input, false, file);
    if (document.is_map() && document["out"].is_scalar())
      check_is_spared(formats::path_of(document["out"]), true, file);
  }
}

void check_resumed_inputs_are_spared(Arguments arguments, const fs::path& directory) {
  Value document = stored_suite(directory);
  document.set("out", directory.string());
  arguments.positional.clear();
  arguments.trailing.clear();
  check_inputs_are_spared(arguments, Suite(std::move(document)));
}

}  // namespace runbench::cli
