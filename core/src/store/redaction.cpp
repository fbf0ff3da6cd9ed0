// Takes the credentials out of results, whatever their source and age.
#include "formats/credentials.hpp"
#include "formats/text.hpp"
#include "runbench/plugin/detail/codec.hpp"
#include "store/result_directory.hpp"
#include "store/run_directory.hpp"
#include "suite/matrix.hpp"
#include "system/credential_store.hpp"
#include "system/secrets.hpp"

namespace runbench::store {
namespace {

/// Hides credentials, and drops the differences in which only a credential changed.
void redact_differences(std::vector<Difference>& differences, const system::Secrets& secrets) {
  for (Difference& difference : differences) {
    const Value sides = secrets.redacted_tree(
        Value::Map{{difference.name, Value::List{difference.base, difference.candidate}}});
    const auto& [name, values] = sides.map().front();
    difference = {name, values.list().front(), values.list().back()};
  }
  std::erase_if(differences, [](const Difference& each) { return each.base == each.candidate; });
}

class Redactor {
 public:
  Redactor(const Value& suite, std::string root)
      : secrets_(system::Secrets(system::current_environment()).with(suite)),
        root_(std::move(root)) {}

  void redact(Results& results) {
    results.provenance = system::Secrets().redacted_tree(std::move(results.provenance));
    if (results.setup_failure) secrets_.redact(*results.setup_failure);
    for (const CaseResult& result : results.cases) labels_.add(result.params, result.settings);
    for (CaseResult& result : results.cases) {
      const system::Secrets secrets = secrets_.with(result.settings).with(result.params);
      if (results.comparison) case_secrets_[result.id] = secrets;
      redact(result, secrets);
    }
    if (results.comparison) redact(*results.comparison);
  }

 private:
  /// Returns whether the parameters held a credential.
  bool relabel(std::string& id, Value& params) {
    Value labels = renamed_.contains(id) ? renamed_.at(id) : labels_.of(params);
    if (labels == params) return false;
    params = renamed_[id] = std::move(labels);
    id = suite::case_id(params);
    return true;
  }

  void redact(CaseResult& result, const system::Secrets& secrets) {
    const std::string old_id = result.id;
    const bool is_renamed = relabel(result.id, result.params);
    result.settings = stored_.redacted_tree(secrets.redacted_tree(std::move(result.settings)));
    for (RunResult& run : result.runs)
      run = stored_.redacted_run(secrets.redacted_run(std::move(run)));
    if (!is_renamed) return;

    // Release 0.1 named the case's directory after the credential.
    const std::string folder = "runs/" + directory_name(old_id);
    const std::string& alias = aliases_[folder] = alias_of(root_, folder);
    for (RunResult& run : result.runs) {
      run.directory = formats::replaced(std::move(run.directory), folder, alias);
      if (run.failure) run.failure->file = formats::replaced(run.failure->file, folder, alias);
    }
  }

  void redact(Comparison& comparison) {
    for (const CaseComparison& judged : comparison.cases) labels_.add(judged.params, {});
    for (CaseComparison& judged : comparison.cases) {
      const system::Secrets& secrets = case_secrets_.try_emplace(judged.id, secrets_).first->second;
      relabel(judged.id, judged.params);
      judged.base_id = public_id(judged.base_id);
      redact_differences(judged.differences, secrets);
      if (!judged.failure) continue;
      secrets.redact(*judged.failure);
      for (const auto& [folder, alias] : aliases_)
        judged.failure->file = formats::replaced(judged.failure->file, folder, alias);
    }
    redact_differences(comparison.differences, secrets_);
    for (std::string& warning : comparison.warnings) warning = secrets_.redacted(warning);
    if (!comparison.next) return;
    comparison.next->command = formats::without_credentials(comparison.next->command);
    // The words are redacted as one list, since a flag marks the next word as a credential.
    comparison.next->argv = detail::decode<std::vector<std::string>>(
        secrets_.redacted_tree(detail::encode(comparison.next->argv)));
  }

  std::string public_id(const std::string& id) const {
    return renamed_.contains(id) ? suite::case_id(renamed_.at(id))
                                 : formats::without_credentials(id);
  }

  system::Secrets secrets_;
  /// The variables that marked these as credentials may no longer be set.
  system::Secrets stored_ = system::credentials_in_use();
  std::map<std::string, system::Secrets> case_secrets_;  ///< Indexed by the old case id.
  std::string root_;
  suite::PublicLabels labels_;
  std::map<std::string, Value> renamed_;        ///< The new parameters, by the old id.
  std::map<std::string, std::string> aliases_;  ///< Indexed by the real directory.
};

}  // namespace

Results redacted(Results results, const Value& suite) {
  Redactor(suite, results.directory).redact(results);
  return results;
}

}  // namespace runbench::store
