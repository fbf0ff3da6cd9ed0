#include "store/stored_document.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>

#include "formats/files.hpp"
#include "formats/json.hpp"
#include "formats/text.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "runbench/plugin/scanner.hpp"
#include "store/result_directory.hpp"
#include "suite/config.hpp"
#include "suite/job_environment.hpp"
#include "system/bindings.hpp"
#include "system/credential_store.hpp"
#include "system/secrets.hpp"

namespace runbench::store {
namespace {

Value with_version_checked(Value document) {
  if (!document.is_map() || !document["format"].is_number()) {
    throw Error(document.where(), "this is not a file of runbench's: it has no 'format' number");
  }
  if (document["format"].number() > kFormat) {
    throw NewerFormat(document.where(),
                      fmt::format("the file has format {}, and this runbench reads up to {}",
                                  document["format"].text(), kFormat),
                      "upgrade runbench");
  }
  return document;
}

template <class T, class... Others>
constexpr bool is_one_of = (std::same_as<T, Others> || ...);

/// Writes what `detail::encode` would return, without building the parts that hold curves.
struct StreamingEncoder {
  formats::JsonWriter& out;
  const void* own_directory = nullptr;

  template <class T>
  void operator()(std::string_view key, const T& member) {
    out.key(key);
    if (&member == own_directory) return out.value(".");
    write(member);
  }

  template <class T>
  void write(const T& self) {
    if constexpr (detail::is_a<T, std::vector>) {
      out.list([&] {
        for (const auto& item : self) write(item);
      });
    } else if constexpr (std::same_as<T, decltype(RunResult::curves)>) {
      out.map([&] {
        for (const auto& [name, curve] : self) (*this)(name, curve);
      });
    } else if constexpr (is_one_of<T, CaseResult, RunResult, Curve>) {
      out.map([&] { write_fields(self); });
    } else {
      out.value(detail::encode(self));
    }
  }

  template <class T>
  void write_fields(const T& self) {
    detail::fields(*this, const_cast<T&>(self));  // NOLINT(*-const-cast): it is only read.
  }
};

template <class T>
void stream_document(const std::filesystem::path& file, const T& content,
                     formats::Durability durability, const void* own_directory = nullptr) {
  const auto produce = [&](const formats::TextSink& sink) {
    formats::JsonWriter out(sink);
    StreamingEncoder encoder{out, own_directory};
    out.map([&] {
      encoder("format", kFormat);
      encoder.write_fields(content);
    });
  };
  formats::stream_atomically(file, produce, durability);
}

/// Returns the words of the plans of a sweep, or of a bisection's commits.
std::vector<Word> planned_words(const std::filesystem::path& directory) {
  std::error_code missing;
  std::vector<std::filesystem::path> roots(
      std::filesystem::directory_iterator(directory / "commits", missing), {});
  roots.push_back(directory);
  std::vector<Word> words;
  const auto add = [&](const Plan& plan) {
    system::for_each_word(plan, [&](const Word& word) { words.push_back(word); });
    for (const Plan::File& file : plan.files) words.emplace_back(file.text);
  };
  for (const std::filesystem::path& root : roots) {
    if (!ResultDirectory::is_one(root)) continue;
    const SuitePlan plan = ResultDirectory::open(root).sweep().plan;
    add(plan.setup);
    for (const PlannedCase& point : plan.cases) add(point.plan);
  }
  return words;
}

/// Release 0.1 wrote a plain `${NAME}` in place of a secret's value. Its plans tell that from the
/// user's own text, which they keep as text. If they have both, `text` must be a whole word of
/// them.
bool stands_for_value(const std::string& name, const std::string& text,
                      const std::vector<Word>& words) {
  const auto is_own = [&](const Word& word) {
    return std::ranges::any_of(word.parts(), [&](const Word::Part& part) {
      return part.kind == Word::Kind::text && scan::contains(part.text, "${" + name + '}');
    });
  };
  const auto is_same = [&](const Word& word) { return word.shown() == text; };
  const auto is_concealed = [&](const Word& word) {
    return std::ranges::count(word.parts(), Word::Part{Word::Kind::variable, name}) > 0;
  };
  if (std::ranges::none_of(words, is_own)) return std::ranges::any_of(words, is_concealed);
  return std::ranges::any_of(words, is_same) && std::ranges::none_of(words, [&](const Word& word) {
           return is_same(word) && is_own(word);
         });
}

void mark_values_of_release_0_1(Value& member, const std::vector<Word>& words) {
  static const RE2 reference(R"(\$\{(\w+)\})");
  detail::for_each_node(member, [&](Value& node) {
    const std::string text = node.is_string() ? node.text() : "";
    re2::StringPiece rest(text);
    for (std::string name; RE2::FindAndConsume(&rest, reference, &name);) {
      if (!system::is_secret_name(name) || !stands_for_value(name, text, words)) continue;
      node = Value(formats::replaced(node.text(), "${" + name + '}',
                                     "${" + (suite::kValueOfPrefix + name) + '}'))
                 .at(node.where());
    }
  });
}

}  // namespace

std::string versioned_json(Value map) {
  Value::Map& members = map.edit_map();
  members.emplace(members.begin(), "format", kFormat);
  return formats::to_json(map);
}

Value read_versioned(const std::filesystem::path& file) {
  return with_version_checked(formats::read_json(file));
}

void write_run_file(const std::filesystem::path& file, const RunResult& run,
                    formats::Durability durability) {
  stream_document(file, run, durability);
}

void write_results_file(const std::filesystem::path& file, const Results& results) {
  stream_document(file, results, formats::Durability::process, &results.directory);
}

RunResult read_run_file(const std::filesystem::path& file) {
  std::map<std::string, Curve> points;
  const auto take_point = [&](std::span<const std::string_view> keys, const Value& item) {
    if (keys.size() != 3 || keys[0] != "curves" || !item.if_number()) return false;
    Curve& curve = points[std::string(keys[1])];
    if (keys[2] == "values") curve.values.push_back(item.number());
    if (keys[2] == "steps") curve.steps.push_back(item.integer());
    if (keys[2] == "digits") curve.digits.push_back(static_cast<int>(item.integer()));
    return true;
  };
  const Value document = with_version_checked(formats::read_long_json(file, take_point));
  if (document["status"].is_null())
    throw Error(document.where(), "the file is damaged: it has no 'status'");
  auto run = decode_document<RunResult>(document);
  for (auto& [name, curve] : points) {
    curve.warmup = run.curves[name].warmup;
    run.curves[name] = std::move(curve);
  }
  return run;
}

std::filesystem::path suite_file(const std::filesystem::path& directory) {
  return directory / "suite.json";
}

void write_suite_file(const std::filesystem::path& directory, Value document,
                      system::Environment environment) {
  document = suite::extract_secrets(std::move(document), environment);
  system::Environment marked;
  for (const auto& [name, value] : environment) marked[suite::kValueOfPrefix + name] = value;
  // In `env`, runbench itself expands a plain reference.
  for (auto& [key, member] : document.edit_map())
    member = system::Secrets(key == "env" ? environment : marked).concealed_tree(std::move(member));
  formats::write_atomically(suite_file(directory),
                            formats::to_json(system::with_credentials_stored(std::move(document))));
}

Value stored_suite(const std::filesystem::path& directory) {
  try {
    Value document = formats::read_json(suite_file(directory));
    if (!document.is_map()) return {};
    detail::for_each_node(document, [](Value& node) {
      if (node.is_string() && scan::contains(node.text(), suite::kValueOfPrefix))
        node = formats::replaced(node.text(), suite::kValueOfPrefix, "");
    });
    return document;
  } catch (const Error&) {
    return {};
  }
}

Value read_suite_file(const std::filesystem::path& directory, const std::filesystem::path& base) {
  Value document = system::with_credentials_restored(formats::read_json(suite_file(directory)));
  const std::vector<Word> words = planned_words(directory);
  for (auto& [key, member] : document.edit_map()) {
    if (key != "env") mark_values_of_release_0_1(member, words);
  }
  detail::for_each_node(document, [&](Value& node) {
    const int line = std::max(node.where().line, 1);
    node = Value(std::move(node)).at({suite_file(base), line});
  });
  return suite::without_invalid_unused_keys(std::move(document));
}

}  // namespace runbench::store
