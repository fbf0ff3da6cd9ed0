#include "search/tune/advice.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "compare/next_step.hpp"
#include "store/suite_file.hpp"

namespace runbench::search {
namespace {

class TuneAdviser {
 public:
  TuneAdviser(const Tuning& tuning, const TuneOptions& options)
      : tuning_(tuning), options_(options) {}

  NextStep advise() const {
    if (tuning_.setup_failure && tuning_.setup_failure->kind != FailureKind::cancelled)
      return rerun(*tuning_.setup_failure);
    if (first_at(TunedCase::Limit::unfinished) != nullptr) {
      return tune_again("to continue the search", options_.low, options_.high,
                        {"--reuse", "--out", comparison::display_path(tuning_.directory)});
    }
    for (const TunedCase& tuned : tuning_.cases) {
      if (tuned.largest && tuned.limit != TunedCase::Limit::failure) continue;
      const TunedCase::Probe& failed = *std::ranges::find_if(
          tuned.probes, [&](const TunedCase::Probe& probe) { return probe.value > tuned.largest; });
      if (tuned.limit == TunedCase::Limit::memory && failed.value > options_.step)
        return tune_again("to search below the range", options_.step, failed.value - options_.step,
                          only(tuned));
      return rerun(failed.failure.value_or(Failure()));
    }
    if (const TunedCase* open = first_at(TunedCase::Limit::range)) {
      const std::int64_t top = open->largest.value_or(0);
      return tune_again("to search above the range", top, 8 * std::max(top, options_.step),
                        only(*open));
    }
    return measure(*std::ranges::max_element(
        tuning_.cases, {}, [&](const TunedCase& tuned) { return top_rate(tuned); }));
  }

 private:
  using Words = std::vector<std::string>;

  std::string suite() const {
    return comparison::display_path(store::suite_file(tuning_.directory));
  }

  const TunedCase* first_at(TunedCase::Limit limit) const {
    const auto found = std::ranges::find(tuning_.cases, limit, &TunedCase::limit);
    return found == tuning_.cases.end() ? nullptr : &*found;
  }

  std::optional<double> top_rate(const TunedCase& tuned) const {
    const auto probe =
        std::ranges::find(tuned.probes, tuned.fastest.value_or(-1), &TunedCase::Probe::value);
    return probe == tuned.probes.end() ? std::nullopt : value_of(probe->metrics, tuning_.metric);
  }

  Words only(const TunedCase& tuned) const {
    Words words;
    for (const Value::Member& own : tuned.params.map()) {
      const auto differs = [&](const TunedCase& other) {
        return other.params[own.first] != own.second;
      };
      if (own.second.is_scalar() && std::ranges::any_of(tuning_.cases, differs))
        words.insert(words.end(), {"--only", own.first + '=' + own.second.text()});
    }
    return words;
  }

  NextStep rerun(const Failure& failure) const {
    if (failure.file.empty())
      return comparison::next_step("to see the status of each run",
                                   {"report", comparison::display_path(tuning_.directory)});
    const auto script =
        (std::filesystem::path(tuning_.directory) / failure.file).replace_filename("command.sh");
    return comparison::next_command("to run the failed command yourself",
                                    {comparison::display_path(script)});
  }

  NextStep tune_again(const char* purpose, std::int64_t low, std::int64_t high, Words words) const {
    if (options_.step != 1) words.insert(words.begin(), {"--step", std::to_string(options_.step)});
    words.insert(words.begin(), {"tune", suite(), "--max",
                                 fmt::format("{}={}..{}", options_.parameter, low, high)});
    return comparison::next_step(purpose, words);
  }

  NextStep measure(const TunedCase& tuned) const {
    std::string values = std::to_string(tuned.largest.value_or(0));
    const bool fastest_is_smaller = tuned.fastest && tuned.fastest != tuned.largest;
    if (fastest_is_smaller) values = fmt::format("{},{}", tuned.fastest.value_or(0), values);
    Words words = only(tuned);
    words.insert(words.begin(),
                 {"run", suite(), "--matrix", options_.parameter + '=' + values, "--repeat", "5"});
    return comparison::next_step(
        fastest_is_smaller ? "to see whether the fastest value is really faster than the largest"
                           : "to check that the largest value fits every time",
        words);
  }

  const Tuning& tuning_;
  const TuneOptions& options_;
};

}  // namespace

NextStep step_after_tuning(const Tuning& tuning, const TuneOptions& options) {
  return TuneAdviser(tuning, options).advise();
}

}  // namespace runbench::search
