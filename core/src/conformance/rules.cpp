// Lists the rules that apply to a plugin. Those for its file, its description and its plans are
// defined here, since they need no sample.
#include "conformance/rules.hpp"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <set>

#include "formats/json.hpp"
#include "formats/text.hpp"
#include "loader/catalog.hpp"
#include "loader/contract.hpp"
#include "logs/error_rules.hpp"
#include "measure/metrics.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin_rules.hpp"
#include "runbench/report.hpp"
#include "suite/options.hpp"

namespace runbench::conformance {
namespace {

/// The dynamic sections of a shared object. A part that cannot be read counts as empty.
class ElfFile {
 public:
  explicit ElfFile(const std::filesystem::path& path) : file_(path, std::ios::binary) {
    const auto header = read_at<Elf64_Ehdr>(0);
    if (header.e_ident[EI_CLASS] != ELFCLASS64) return;
    for (std::size_t i = 0; i < header.e_shnum; ++i)
      sections_.push_back(read_at<Elf64_Shdr>(header.e_shoff + i * header.e_shentsize));
  }

  std::vector<std::string> exports() {
    return names_in<Elf64_Sym>(SHT_DYNSYM, [](const Elf64_Sym& symbol) {
      const bool is_exported = symbol.st_shndx != SHN_UNDEF && symbol.st_shndx != SHN_ABS &&
                               ELF64_ST_BIND(symbol.st_info) != STB_LOCAL;
      return is_exported ? symbol.st_name : 0;
    });
  }

  std::vector<std::string> libraries() {
    return names_in<Elf64_Dyn>(SHT_DYNAMIC, [](const Elf64_Dyn& entry) {
      return entry.d_tag == DT_NEEDED ? entry.d_un.d_val : 0;
    });
  }

 private:
  template <class Record>
  Record read_at(std::uint64_t offset) {
    Record record{};
    file_.seekg(static_cast<std::streamoff>(offset));
    file_.read(reinterpret_cast<char*>(&record), sizeof record);
    return record;
  }

  /// `name_of` gives a record's place in the section's string table, or 0 to leave it out.
  template <class Record, class NameOf>
  std::vector<std::string> names_in(Elf64_Word type, NameOf name_of) {
    std::vector<std::string> names;
    const auto section = std::ranges::find(sections_, type, &Elf64_Shdr::sh_type);
    if (section == sections_.end() || section->sh_link >= sections_.size()) return names;
    for (std::uint64_t at = 0; at < section->sh_size && file_; at += sizeof(Record)) {
      const std::uint64_t name = name_of(read_at<Record>(section->sh_offset + at));
      if (name == 0) continue;
      file_.seekg(static_cast<std::streamoff>(sections_[section->sh_link].sh_offset + name));
      std::getline(file_, names.emplace_back(), '\0');
    }
    return names;
  }

  std::ifstream file_;
  std::vector<Elf64_Shdr> sections_;
};

void check_identity(const PluginInfo& info) {
  const std::string& name = info.description.name;
  if (!info.launcher && !info.parser && info.formats.empty()) {
    throw Error("the plugin has no launcher, parser or reporter",
                "list their classes in RUNBENCH_PLUGIN");
  }
  if (!info.file.empty() && info.file.filename() != name + ".so") {
    throw Error(fmt::format("the plugin is named '{}', but its file is '{}'", name,
                            info.file.filename().string()),
                fmt::format("--plugin {0} looks for {0}.so", name));
  }
}

void check_options(const Description& description) {
  std::set<std::string> flags{"plugin", "help"};
  std::set<int> positions;
  for (const Option& option : description.options) {
    for (const std::string& flag : {formats::replaced(option.name, "_", "-"), option.alias}) {
      if (!flag.empty() && !flags.insert(flag).second)
        throw Error(fmt::format("option '{}' wants --{}, which is taken", option.name, flag));
    }
    if (option.position > 0 && !positions.insert(option.position).second)
      throw Error(fmt::format("two options have the position {}", option.position));
    if (option.trailing && option.type != OptionType::arguments)
      throw Error(fmt::format("option '{}' is trailing, but not of type arguments", option.name));
  }
  try {
    Value options;
    suite::add_defaults(description, {}, {}, options);
  } catch (const Error& error) {
    throw Error(fmt::format("a default does not fit {}", error.what()), error.hint());
  }
}

void check_metrics(const Description& description) {
  std::vector<std::string> known;
  for (const Metric& metric : description.metrics) {
    if (std::ranges::count(known, metric.name) > 0)
      throw Error(fmt::format("the plugin describes the metric '{}' twice", metric.name));
    known.push_back(metric.name);
  }
  for (std::string& name : measure::core_metric_names()) known.push_back(std::move(name));
  const auto require_known = [&](const char* user, const std::string& metric) {
    if (std::ranges::count(known, metric) > 0) return;
    throw Error(
        fmt::format("{} names the metric '{}', which the plugin does not describe", user, metric),
        formats::suggest(metric, known));
  };
  for (const Gate& gate : description.gates) require_known("a gate", gate.metric);
  for (const Ratio& ratio : description.ratios) require_known("a ratio", ratio.metric);
  require_correct_described_names(description);
}

void check_error_patterns(const Description& description) {
  for (const ErrorPattern& error : description.errors) {
    const logs::ErrorMatcher matcher({error});
    for (const SampleLine& line : ordinary_lines()) {
      if (!matcher.match_error(line.text)) continue;
      throw Error(fmt::format("the error pattern '{}' matches the ordinary line '{:.60}'",
                              error.pattern, line.text),
                  "healthy runs would fail; match more of the message");
    }
  }
}

/// A built-in format is one that is found without loading any plugin.
bool is_built_in(const std::string& format) {
  try {
    Registry empty;
    find_reporter(format, empty);
    return loader::catalog_of(empty).loaded().empty();
  } catch (const Error&) {
    return false;
  }
}

void check_formats(const Subject& subject) {
  const PluginInfo& info = subject.plugin.info();
  for (const std::string& format : info.formats) {
    if (is_built_in(format) || std::ranges::count(info.formats, format) > 1) {
      throw Error(fmt::format("the format name '{}' is taken", format),
                  "start it with the plugin's name");
    }
  }
  for (const auto* files : {&info.description.result_files, &info.description.comparison_files}) {
    for (const auto& [format, name] : *files) find_reporter(format, subject.registry);
  }
}

/// Returns everything that the launcher planned, as lines of JSON.
std::vector<std::string> planned_lines(const Subject& subject) {
  Observer quiet;
  const SuitePlan planned = plan(Suite(subject.config.document), subject.registry, quiet);
  Value::Map plans{{"set-up", detail::encode(planned.setup)}};
  for (const PlannedCase& point : planned.cases)
    plans.emplace_back(point.id, detail::encode(point.plan));
  return formats::split_list(formats::to_json(plans), "\n");
}

SkipReason exports_only_its_entry(const Subject& subject) {
  ElfFile file(subject.plugin.info().file);
  for (const std::string& library : file.libraries()) {
    if (!library.starts_with("librunbench.so")) continue;
    throw Error(
        fmt::format("the plugin links {}, which ties it to this build of runbench", library),
        "link runbench::plugin, not runbench::core");
  }
  std::vector<std::string> exports = file.exports();
  if (exports.empty()) return "the plugin's file has no 64-bit symbol table";
  std::erase_if(exports,
                [](const std::string& name) { return name.starts_with("runbench_plugin_v"); });
  if (exports.empty()) return {};
  throw Error(
      fmt::format("the plugin exports {}, such as {:.60}, which runbench's own symbols may replace",
                  formats::counted(exports.size(), "other symbol"), exports.front()),
      "build it with runbench_add_plugin(), or give the linker the version script "
      "'{ global: runbench_plugin_v*; local: *; };'");
}

SkipReason describes_itself_consistently(const Subject& subject) {
  check_identity(subject.plugin.info());
  check_options(subject.plugin.description());
  check_metrics(subject.plugin.description());
  check_error_patterns(subject.plugin.description());
  check_formats(subject);
  return {};
}

SkipReason ignores_unknown_methods(const Subject& subject) {
  const Value answer = subject.plugin.call("from_the_future", Value::Map{{"new_key", 1}});
  if (answer.is_null()) return {};
  throw Error("the plugin answered an unknown method with " + answer.quoted(), "answer null");
}

SkipReason plans_the_same_twice(const Subject& subject) {
  std::vector<std::string> first;
  if (SkipReason reason = refusal_of([&] { first = planned_lines(subject); })) return reason;
  const std::vector<std::string> second = planned_lines(subject);
  if (first == second) return {};
  const auto [before, after] = std::ranges::mismatch(first, second);
  throw Error(
      fmt::format("the first plan has {} where the second has {}",
                  before == first.end() ? "no more" : *before,
                  after == second.end() ? "no more" : *after),
      "for what differs between runs, use a reference such as Word::run_dir() or Word::port()");
}

}  // namespace

SkipReason refusal_of(const std::function<void()>& call) {
  try {
    call();
    return {};
  } catch (const Error& error) {
    if (loader::is_plugin_fault(error)) throw;
    return error.hint().empty() ? error.what() : error.what() + ("; " + error.hint());
  }
}

}  // namespace runbench::conformance

std::vector<runbench::PluginRule> runbench::plugin_rules(
    const Suite& suite, const std::vector<std::filesystem::path>& logs, Registry& registry) {
  using namespace conformance;
  const suite::Config config = suite::read_config(suite.document());
  const loader::LoadedPlugin& plugin = loader::catalog_of(registry).load_named_by(config.plugin);
  suite::given_options(plugin.description(), config);  // The user's mistakes come first.
  const auto subject = std::make_shared<Subject>(Subject{plugin, registry, config});
  for (const std::filesystem::path& log : logs) {
    if (is_read_as_a_whole(plugin, log)) {
      subject->whole_samples.push_back(log);
    } else {
      subject->logs.push_back(SampleLog::read(log));
    }
  }
  if (subject->logs.empty()) subject->logs = {SampleLog::synthetic(plugin.description().metrics)};

  std::vector<PluginRule> rules;
  const auto add = [&](const char* name, SkipReason (*rule)(const Subject&)) {
    rules.push_back({name, [subject, rule] { return rule(*subject); }});
  };
  const PluginInfo& info = plugin.info();
  if (!info.file.empty()) add("exports only its entry symbol", exports_only_its_entry);
  add("describes itself consistently", describes_itself_consistently);
  add("ignores calls from a later runbench", ignores_unknown_methods);
  if (info.launcher) add("plans the same twice", plans_the_same_twice);
  if (info.parser) {
    add("reads the sample logs", reads_its_logs);
    add("detects only its own format", detects_only_its_own);
    add("keeps each log's state apart", parsers_share_nothing);
    add("reads alike however a log is cut into chunks", ignores_chunk_boundaries);
    add("survives damaged logs", survives_damaged_logs);
  }
  if (!subject->whole_samples.empty()) {
    add("reads the saved runs", reads_saved_runs);
    add("survives truncated files", survives_truncated_files);
  }
  if (!info.formats.empty()) {
    add("reports on any results", reports_any_results);
    add("declines to read foreign files", declines_foreign_files);
  }
  return rules;
}
