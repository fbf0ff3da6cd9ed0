#include "launch/code/inputs.hpp"

#include <fmt/format.h>

#include <limits>

#include "formats/credentials.hpp"
#include "formats/files.hpp"
#include "launch/code/code_record.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "store/stored_document.hpp"
#include "system/bindings.hpp"
#include "system/process.hpp"
#include "system/secrets.hpp"

namespace runbench::launch {
namespace fs = std::filesystem;
namespace {

/// Outside the checkout, only code and configuration count. Other files there are mostly data,
/// caches and the state of the machine.
bool is_untracked_input(const fs::path& path, const RecordedFile& file, bool is_in_checkout) {
  if (file.is_tracked || file.is_output || file.kind == FileKind::planned) return false;
  if (file.is_only_nearby()) return file.kind != FileKind::other;
  return is_in_checkout || file.kind != FileKind::other ||
         (file.is_named && path.extension() == ".json");
}

/// What the set-up built is left out, because each commit builds its own.
Value describe_untracked_files(const store::ResultDirectory& directory, const fs::path& checkout) {
  constexpr std::size_t kMostNearbyFiles = 200;  // Each entry of a history holds the list.
  const auto setup = directory.last_try({});
  const auto began = setup ? file_status(setup->path() / "plan.json") : std::nullopt;
  const std::int64_t built_since =
      began ? began->modified : std::numeric_limits<std::int64_t>::max();

  const CodeRecord record = read_code_record(directory).value_or(CodeRecord());
  Value::Map files;
  std::size_t nearby = 0;
  for (const auto& [path, file] : record.files) {
    const auto inside = formats::relative_inside(path, checkout);
    if (!is_untracked_input(path, file, inside.has_value()) || file.modified >= built_since ||
        (file.is_only_nearby() && ++nearby > kMostNearbyFiles))
      continue;
    files.emplace_back(inside.value_or(path).string(),
                       file.checksum ? fmt::format("crc32 {:08x}", *file.checksum)
                                     : fmt::format("{} bytes", file.size));
  }
  return files;
}

Value describe_named_variables(const SuitePlan& plan, const system::Environment& environment) {
  Value variables = Value::Map();
  const auto add = [&](const Word& word) {
    for (const auto& [kind, name] : word.parts()) {
      if (kind == Word::Kind::variable && environment.contains(name) &&
          !system::is_secret_name(name))
        variables.set(name, environment.at(name));
    }
  };
  system::for_each_word(plan.setup, add);
  for (const PlannedCase& point : plan.cases) system::for_each_word(point.plan, add);
  return variables;
}

}  // namespace

Value describe_suite(const store::ResultDirectory& directory) {
  using suite::Config, suite::Judging, suite::Policy;
  Value document = store::stored_suite(directory.root());
  if (document.is_null()) return document;
  detail::for_each_node(document, [](Value& node) {
    if (!node.is_string()) return;
    node = system::with_references_replaced(
        node.text(), [](const std::string& /*name*/) { return std::string(formats::kHidden); });
  });
  return system::Secrets().redacted_tree(suite::without(
      std::move(document), &Config::only, &Config::prune, &Policy::repeat, &Policy::retries,
      &Policy::fail_fast, &Policy::timeout, &Policy::stall, &Policy::startup, &Policy::grace,
      &Policy::pack, &Judging::baseline, &Judging::history, &Judging::margin, &Judging::gates,
      &Judging::ignore, &Judging::subset, &Judging::strict, &Policy::confirm,
      &Policy::confirm_budget));
}

Value with_inputs(Value provenance, const store::ResultDirectory& directory,
                  const system::Environment& environment) {
  const Value document = describe_suite(directory);
  if (document.is_null() || provenance["git"].is_null()) return provenance;
  const fs::path cwd =
      formats::nearest_existing(document[suite::key_of(&suite::Config::cwd)].text());
  const std::string checkout = system::ask_git(cwd, {"rev-parse", "--show-toplevel"}).value_or(cwd);
  const Value inputs =
      Value::Map{{"checkout", checkout},
                 {"suite", document},
                 {"files", describe_untracked_files(directory, checkout)},
                 {"variables", describe_named_variables(directory.sweep().plan, environment)}};
  provenance.set(store::kInputs, system::Secrets(environment).redacted_tree(inputs));
  return provenance;
}

}  // namespace runbench::launch
