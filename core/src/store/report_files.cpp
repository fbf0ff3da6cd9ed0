#include "runbench/report_files.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "formats/files.hpp"
#include "formats/tree.hpp"
#include "store/stored_document.hpp"
#include "suite/config.hpp"

namespace runbench {
namespace fs = std::filesystem;
namespace {

/// Returns the absolute path with its links resolved. The file need not exist.
fs::path real_path(const fs::path& path) {
  std::error_code unknown;
  fs::path real = fs::absolute(path);
  if (fs::is_symlink(real, unknown) && !fs::exists(real, unknown))  // Writing creates its target.
    real = real.parent_path() / fs::read_symlink(real, unknown);
  real = fs::weakly_canonical(real, unknown);
  return unknown ? path : real;
}

void check_writable(const fs::path& file) {
  if (fs::is_directory(file))
    throw Error(fmt::format("cannot write '{}': it is a directory", file.string()));
  const fs::path existing = formats::nearest_existing(file);
  const bool is_ancestor = existing != fs::absolute(file);
  if (::access((is_ancestor ? existing / "." : existing).c_str(), W_OK) != 0)
    throw formats::file_error("write", file);
}

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code absent;
  return fs::equivalent(one, other, absent) || real_path(one) == real_path(other);
}

/// Tells the files that hold results from the reports that were put in the same directory.
class StoredFiles {
 public:
  /// A command that fills the directory also writes its summaries, so those are not its inputs.
  StoredFiles(const fs::path& root, bool is_filled)
      : root_(real_path(root)),
        is_filled_(is_filled),
        is_ours_(is_filled || is_result_directory(root)) {}

  bool include(const fs::path& file) const {
    const fs::path relative = real_path(file).lexically_relative(root_);
    std::error_code unreadable;
    const bool exists = fs::exists(file, unreadable);
    if (formats::stays_inside(relative) && (exists || is_ours_) && is_stored(relative)) return true;
    if (!exists || is_filled_) return false;
    for (fs::recursive_directory_iterator entry(
             root_, fs::directory_options::skip_permission_denied, unreadable);
         entry != end(entry); entry.increment(unreadable)) {
      if (!is_stored(entry->path().lexically_relative(root_))) {
        entry.disable_recursion_pending();
      } else if (std::error_code absent; fs::equivalent(*entry, file, absent)) {
        return true;
      }
    }
    return false;
  }

 private:
  /// In another tool's directory, any file may be one that a plugin reads.
  bool is_stored(const fs::path& relative) const {
    constexpr std::array kPages{".html", ".md", ".xml"};
    constexpr std::array kFolders{"runs",  "a",     "b",       "commits",
                                  "trees", "setup", "confirm", ".lock"};
    constexpr std::array kDocuments{"sweep", "suite", "provenance", "ab", "bisect"};
    if (std::ranges::count(kPages, relative.extension()) > 0) return false;
    const fs::path top = *relative.begin();
    if (!is_ours_ || std::ranges::count(kFolders, top) > 0) return true;
    if (top == "results.json" || top == "comparison.json") return !is_filled_;
    if (top == "baseline.json")
      return is_filled_ ||
             !store::stored_suite(root_)[suite::key_of(&suite::Judging::baseline)].is_null();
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

void add_suite_inputs(const Value& document, std::vector<fs::path>& inputs) {
  for (const auto member : {&suite::Judging::baseline, &suite::Judging::history}) {
    const Value& path = document[suite::key_of(member)];
    if (path.is_string()) inputs.push_back(formats::path_of(path));
  }
  add_named_files(suite::without(document, &suite::Config::out), inputs);
}

void check_does_not_replace(const fs::path& input, bool is_filled, const fs::path& report) {
  std::error_code unknown;
  const bool is_directory = is_filled || fs::is_directory(input, unknown);
  if (is_directory ? !StoredFiles(input, is_filled).include(report) : !is_same_file(input, report))
    return;
  throw Error(fmt::format("the report '{}' would replace {} '{}'", report.string(),
                          is_directory ? "a part of the results in" : "the input", input.string()),
              "name another file; 'runbench baseline DIR -o FILE' refreshes a baseline");
}

}  // namespace

std::string format_of_report_file(const fs::path& file) {
  const std::map<std::string, std::string> formats{{".json", "json"},
                                                   {".csv", "csv"},
                                                   {".html", "html"},
                                                   {".md", "markdown"},
                                                   {".xml", "junit"}};
  const auto found = formats.find(file.extension());
  return found == formats.end() ? "terminal" : found->second;
}

KeptSeries series_needed_by(const std::string& format) {
  return format == "html" || format == "series" ? KeptSeries::all : KeptSeries::needed;
}

void check_report_files(const std::vector<fs::path>& reports, std::vector<fs::path> inputs,
                        const Suite& suite) {
  if (reports.empty()) return;
  const Value document = suite.document().is_map() ? suite.document() : Value(Value::Map());
  add_suite_inputs(document, inputs);
  const Value& out = document[suite::key_of(&suite::Config::out)];
  std::set<fs::path> taken;
  for (const fs::path& report : reports) {
    check_writable(report);
    if (fs::is_other(report)) continue;  // Writing to a pipe or a device replaces nothing.
    if (!taken.insert(real_path(report)).second)
      throw Error(fmt::format("two reports would be written to '{}'", report.string()));
    for (const fs::path& input : inputs) check_does_not_replace(input, false, report);
    if (out.is_scalar()) check_does_not_replace(formats::path_of(out), true, report);
  }
}

void check_report_files_for_resume(const std::vector<fs::path>& reports,
                                   const fs::path& directory) {
  Value document = store::stored_suite(directory);
  document.set(suite::key_of(&suite::Config::out), directory.string());
  check_report_files(reports, {}, Suite(std::move(document)));
}

}  // namespace runbench
