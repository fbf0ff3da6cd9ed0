#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runbench/plugin/results.hpp"
#include "runbench/plugin/value.hpp"
#include "runbench/plugin/word.hpp"
#include "system/environment.hpp"

namespace runbench::system {

/// Returns whether a whole word of the name is "token", "key", "password" or "secret". That holds
/// for `HF_TOKEN` and `apiKey`, but not for `TOKENIZER_PATH`. runbench never stores the value of
/// such a variable, even in a plan.
bool is_secret_name(std::string_view name);

/// The name of a credential in system/credential_store.hpp starts with this.
constexpr std::string_view kCredentialPrefix = "RUNBENCH_KEY_";

using Replacement = std::function<std::string(const std::string&)>;

/// Returns the text with `replacement(NAME)` in place of each reference to a stored credential.
std::string with_references_replaced(std::string text, const Replacement& replacement);

/// Removes credentials from text, such as an argument that a shell expanded or a line from a log.
///
/// *Concealing* is for plans, which must be able to run again. It replaces only the values of
/// secret variables, with references to those variables. *Redacting* is for everything that people
/// share. It also hides what formats/credentials.hpp recognises, and the values that `with` has
/// found.
class Secrets {
 public:
  Secrets() = default;
  explicit Secrets(const Environment& env);

  /// Returns a copy that knows only the credentials that `concealed` leaves in place.
  Secrets without_secret_variables() const;

  /// Returns a copy that also knows the credentials in a suite, a plan or a case's settings.
  Secrets with(const Value& tree) const;

  /// Returns the tree with `replacement(VALUE)` in place of each credential that it holds,
  /// whether this object knows the credential or the tree marks it.
  Value with_credentials_replaced(Value tree, const Replacement& replacement) const;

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
  void learn(std::string_view text, std::string_view marked);

  /// The name and value of each secret variable, longest value first.
  std::vector<std::pair<std::string, std::string>> variables_;
  /// Each known value and what is shown in its place, longest first.
  std::vector<std::pair<std::string, std::string>> known_;
  std::set<std::string> short_words_;  ///< The known values that are too short for `known_`.
};

/// Use this after parsing a log again when the job's secrets are no longer known. It returns the
/// new result, with the earlier result's text wherever that text may have been redacted.
RunResult hidden_as_before(RunResult run, const RunResult& earlier);

}  // namespace runbench::system
