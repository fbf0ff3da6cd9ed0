#include "store/stored_document.hpp"

#include <fmt/format.h>

#include "formats/files.hpp"
#include "formats/json.hpp"
#include "formats/text.hpp"
#include "runbench/plugin/detail/documents.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "suite/config.hpp"
#include "suite/job_environment.hpp"
#include "system/credential_store.hpp"
#include "system/secrets.hpp"

#include <algorithm>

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

bool is_listed(const Value& names, const std::string& name) {
  return std::ranges::count(names.list(), name, &Value::text) > 0;
}

/// Adds the variables to which the document has more references than its earlier text had. An empty
/// list tells a document that has only references of its own from a document of release 0.1.
void list_concealed_variables(const std::string& before, const system::Environment& environment,
                              Value& document) {
  const std::string after = formats::to_json(document);
  for (const auto& [name, value] : environment) {
    const auto size_of_references = [&, reference = "${" + name + '}'](const std::string& text) {
      return text.size() - formats::replaced(text, reference, "").size();
    };
    if (!system::is_secret_name(name) || size_of_references(after) == 0) continue;
    Value::List& names = document.edit(suite::kConcealedKey).edit_list();
    if (size_of_references(after) > size_of_references(before) && !is_listed(names, name))
      names.emplace_back(name);
  }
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
  const std::string before = formats::to_json(document);
  document = system::Secrets(environment).concealed_tree(std::move(document));
  list_concealed_variables(before, environment, document);
  formats::write_atomically(suite_file(directory),
                            formats::to_json(system::with_credentials_stored(std::move(document))));
}

Value stored_suite(const std::filesystem::path& directory) {
  try {
    Value document = formats::read_json(suite_file(directory));
    if (!document.is_map()) return {};
    document.erase(suite::kConcealedKey);
    return document;
  } catch (const Error&) {
    return {};
  }
}

Value read_suite_file(const std::filesystem::path& directory, const std::filesystem::path& base) {
  Value document = system::with_credentials_restored(formats::read_json(suite_file(directory)));
  system::Environment secrets = system::current_environment();
  const Value concealed = document[suite::kConcealedKey];
  std::erase_if(secrets, [&](const auto& entry) {
    return concealed.is_null() ? !system::is_secret_name(entry.first)
                               : !is_listed(concealed, entry.first);
  });
  detail::for_each_node(document, [&](Value& node) {
    const int line = std::max(node.where().line, 1);
    for (const auto& [name, value] : secrets) {
      if (node.is_string()) node = formats::replaced(node.text(), "${" + name + '}', value);
    }
    node = Value(std::move(node)).at({suite_file(base), line});
  });
  return suite::without_invalid_unused_keys(std::move(document));
}

}  // namespace runbench::store
