#include "checkout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "formats/files.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"
#include "python_values.hpp"

namespace runbench::fms {
namespace fs = std::filesystem;
namespace {

constexpr const char* kBenchmarks = "scripts/benchmarks";
/// This is spelt as in benchmark.py, so that both give a job the same environment.
constexpr const char* kConfigurations = "scripts/benchmarks/../../sample-configurations";

std::vector<std::string> yaml_files_in(const fs::path& directory) {
  std::vector<std::string> names;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    if (entry.path().extension() == ".yaml") names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace

Checkout::Checkout(const Value& root)
    : root_(root.is_null() ? fs::current_path() : fs::path(root.text())) {
  if (fs::is_directory(root_ / kBenchmarks)) return;
  throw Error(root.where(),
              fmt::format("'{}' is not an fms-acceleration checkout: {}", root_.string(),
                          fs::exists(root_) ? "it has no scripts/benchmarks" : "it does not exist"),
              "run from the root of the checkout, or name it with --root");
}

fs::path Checkout::find(const Value& name) const {
  const fs::path benchmarks = root_ / kBenchmarks;
  const fs::path stock = benchmarks / name.text();
  const fs::path own = formats::path_of(name);
  const bool is_bare = !fs::path(name.text()).has_parent_path();
  const bool is_default = name.where().source.empty();
  if (is_bare && !is_default && fs::is_regular_file(stock) && fs::is_regular_file(own) &&
      !fs::equivalent(stock, own)) {
    throw Error(
        name.where(),
        fmt::format("{} could be '{}' or '{}'", name.quoted(), own.string(), stock.string()),
        fmt::format("write './{}' for the first, or the whole path of the second", name.text()));
  }
  for (const fs::path& path : {is_bare ? stock : own, own, stock, root_ / name.text()}) {
    if (fs::is_regular_file(path)) return path.lexically_normal();
  }
  throw Error(
      name.where(),
      fmt::format("there is no file {}, here or in '{}'", name.quoted(), benchmarks.string()),
      formats::suggest(name.text(), yaml_files_in(benchmarks)));
}

std::string Checkout::from_root(const fs::path& path) const {
  const fs::path relative = path.lexically_relative(root_);
  return formats::stays_inside(relative) ? relative : path;
}

fs::path Checkout::framework_file(const Value& shortname) const {
  const Value contents = read_pyyaml(root_ / "sample-configurations/CONTENTS.yaml");
  std::vector<std::string> known;
  const Value* filename = nullptr;
  for (const Value& entry : contents["framework_configs"].list()) {
    if (!entry["shortname"].is_scalar() || !entry["filename"].is_scalar())
      throw Error(entry.where(), "a framework config needs a 'shortname' and a 'filename'");
    known.push_back(entry["shortname"].text());
    if (known.back() == shortname.text()) filename = &entry["filename"];
  }
  if (filename == nullptr) {
    throw Error(shortname.where(),
                "sample-configurations/CONTENTS.yaml has no framework config " + shortname.quoted(),
                formats::suggest(shortname.text(), known));
  }
  fs::path file = root_ / kConfigurations / filename->text();
  if (!fs::is_regular_file(file)) {
    throw Error(filename->where(), "sample-configurations has no file " + filename->quoted(),
                "generate the files with 'tox -e gen-configs'");
  }
  return file;
}

}  // namespace runbench::fms
