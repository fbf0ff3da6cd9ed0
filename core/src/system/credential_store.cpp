#include "system/credential_store.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <mutex>

#include "formats/credential_names.hpp"
#include "formats/files.hpp"
#include "formats/shell.hpp"
#include "runbench/plugin/detail/wire.hpp"
#include "system/process.hpp"
#include "system/secrets.hpp"

namespace runbench::system {
namespace fs = std::filesystem;
namespace {

class CredentialStore {
 public:
  CredentialStore() { load(); }

  fs::path file_of(const std::string& name) const { return directory_ / name; }

  /// Returns the credentials that this process has stored or restored. A suite's parameter may mark
  /// one that a plan then holds with nothing to mark it, as in `train.sh {hf_token}`.
  Secrets in_use() {
    const std::lock_guard lock(mutex_);
    return in_use_;
  }

  void note(const std::string& value) {
    const std::lock_guard lock(mutex_);
    mark_in_use(value);
  }

  /// Returns the credential's name, and stores the credential if it is new.
  std::string name_of(const std::string& value) {
    const std::lock_guard lock(mutex_);
    mark_in_use(value);
    const auto known = std::ranges::find(values_, value, &Environment::value_type::second);
    if (known != values_.end()) return known->first;
    std::string name = std::string(kCredentialPrefix) + unique_token();
    values_[name] = value;
    try {
      formats::make_directories(directory_);
      fs::permissions(directory_, fs::perms::owner_all);
      formats::write_atomically(file_of(name), value, formats::Durability::machine);
    } catch (const std::exception&) {
      // The sweep can run without a writable home directory. A later `resume` names what it lacks.
    }
    return name;
  }

  std::optional<std::string> value_of(const std::string& name) {
    const std::lock_guard lock(mutex_);
    if (!values_.contains(name)) load();
    if (!values_.contains(name)) return std::nullopt;
    mark_in_use(values_.at(name));
    return values_.at(name);
  }

 private:
  void mark_in_use(const std::string& value) {
    in_use_ = in_use_.with(Value::Map{{"secret", value}});
  }

  void load() {
    std::error_code missing;
    for (const fs::path& file : fs::directory_iterator(directory_, missing)) {
      const std::string name = file.filename();
      if (name.starts_with(kCredentialPrefix)) values_[name] = formats::read_tail(file);
    }
    for (const auto& [name, value] : current_environment()) {
      if (name.starts_with(kCredentialPrefix)) values_[name] = value;
    }
  }

  const fs::path directory_ =
      fs::path(
          variable("XDG_STATE_HOME").value_or(variable("HOME").value_or("") + "/.local/state")) /
      "runbench/credentials";
  std::mutex mutex_;
  Environment values_;
  /// A shell may have put the value of a variable such as `PGPASSWORD` anywhere in a command.
  Secrets in_use_ = Secrets(current_environment()).without_secret_variables();
};

CredentialStore& user_store() {
  static CredentialStore store;
  return store;
}

}  // namespace

Secrets credentials_in_use() { return user_store().in_use(); }

void note_secret_variable(const std::string& name, const std::string& value) {
  if (formats::is_credential(name, value) &&
      Secrets(Environment{{name, value}}).concealed(value) == Word(value))
    user_store().note(value);
}

Value with_credentials_stored(Value tree) {
  return user_store().in_use().with_credentials_replaced(
      std::move(tree),
      [](const std::string& value) { return "${" + user_store().name_of(value) + '}'; });
}

Value with_credentials_restored(Value tree) {
  detail::for_each_node(tree, [](Value& node) {
    if (!node.is_string()) return;
    std::string text = with_references_replaced(node.text(), [](const std::string& name) {
      return user_store().value_of(name).value_or("${" + name + '}');
    });
    if (text != node.text()) node = Value(std::move(text)).at(node.where());
  });
  return tree;
}

Environment credential_variables(const Value& tree) {
  Environment variables;
  user_store().in_use().with_credentials_replaced(tree, [&](const std::string& value) {
    return variables[user_store().name_of(value)] = value;
  });
  return variables;
}

std::string shell_word_with_credentials(const std::string& text) {
  // A reference has a `$`, so `shell_quote` has put it inside single quotes.
  return with_references_replaced(formats::shell_quote(text), [](const std::string& name) {
    return fmt::format(R"sh('"${{{}:-$(cat {})}}"')sh", name,
                       formats::shell_quote(user_store().file_of(name).string()));
  });
}

void check_has_credentials(const std::string& text) {
  with_references_replaced(text, [](const std::string& name) -> std::string {
    throw Error(fmt::format("the command needs a credential that is not in '{}'",
                            user_store().file_of(name).string()),
                fmt::format("export the credential as {}, or run the suite again", name));
  });
}

}  // namespace runbench::system
