#include "store/suite_file.hpp"

#include <algorithm>

#include "formats/files.hpp"
#include "formats/json.hpp"
#include "formats/text.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "suite/config.hpp"
#include "suite/job_environment.hpp"
#include "system/credential_store.hpp"
#include "system/secrets.hpp"

namespace runbench::store {

std::filesystem::path suite_file(const std::filesystem::path& directory) {
  return directory / "suite.json";
}

void write_suite_file(const std::filesystem::path& directory, Value document,
                      system::Environment environment) {
  document = suite::extract_secrets(std::move(document), environment);
  document = system::Secrets(environment).concealed_tree(std::move(document));
  formats::write_atomically(suite_file(directory),
                            formats::to_json(system::with_credentials_stored(std::move(document))));
}

Value stored_suite(const std::filesystem::path& directory) {
  try {
    Value document = formats::read_json(suite_file(directory));
    return document.is_map() ? document : Value();
  } catch (const Error&) {
    return {};
  }
}

Value read_suite_file(const std::filesystem::path& directory, const std::filesystem::path& base) {
  Value document = system::with_credentials_restored(formats::read_json(suite_file(directory)));
  system::Environment secrets = system::current_environment();
  std::erase_if(secrets, [](const auto& entry) { return !system::is_secret_name(entry.first); });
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
