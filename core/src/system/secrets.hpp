#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runbench/plugin/results.hpp"
#include "runbench/plugin/value.hpp"
#include "runbench/plugin/word.hpp"
#include "system/environment.hpp"

namespace runbench::system {

/// Whether a whole word of the name is token, key, password or secret: `HF_TOKEN` and `apiKey`,
/// but not `TOKENIZER_PATH`. Not even a plan stores the value of such a variable.
bool is_secret_name(std::string_view name);

/// The name of a credential in system/credential_store.hpp starts with this.
constexpr std::string_view kCredentialPrefix = "RUNBENCH_KEY_";

using Replacement = std::function<std::string(const std::string&)>;

/// Returns the text with `replacement(NAME)` in place of each reference to a stored credential.
std::string with_references_replaced(std::string text, const Replacement& replacement);

/// Takes credentials out of text, wherever they turn up: in an argument that a shell expanded, or
/// in a line quoted from a log.
///
/// *Concealing* is for plans, which must run again. It replaces only the values of secret
/// variables, with references to them. *Redacting* is for all that people share. It also hides
/// whatever formats/credentials.hpp recognises, and the values that `with` has learnt.
class Secrets {
 public:
  Secrets() = default;
  explicit Secrets(const Environment& env);

  /// Returns a copy that also knows the credentials in a suite, a plan or a case's settings.
  Secrets with(const Value& tree) const;

  /// Returns the tree with `replacement(VALUE)` in place of each credential that it holds.
  static Value with_credentials_replaced(Value tree, const Replacement& replacement);

  Word concealed(const Word& word) const;
  /// Writes each reference as `${NAME}`.
  Value concealed_tree(Value tree) const;

  std::string redacted(const std::string& text) const;
  /// A map's key, or the flag before a list's item, counts as the name of the value.
  Value redacted_tree(Value tree) const;
  /// Redacts all that a result quotes from a log.
  RunResult redacted_run(RunResult run) const;
  void redact(Failure& failure) const;

 private:
  void learn(std::string_view name, std::string_view text);

  /// Name and value, longest first.
  std::vector<std::pair<std::string, std::string>> variables_;
  /// Each known value and what is shown in its place, longest first.
  std::vector<std::pair<std::string, std::string>> known_;
};

/// For a log that is read again when its job's secrets are no longer known: the new result, with
/// the earlier one's words wherever those may have had a secret taken out.
RunResult hidden_as_before(RunResult run, const RunResult& earlier);

}  // namespace runbench::system
