#include "report/content/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "compare/next_step.hpp"
#include "formats/text.hpp"
#include "report/content/changes.hpp"
#include "report/content/wording.hpp"

namespace runbench::reports {
namespace {

std::string onset_text(const Onset& since) {
  const std::string good = since.good_commit.substr(0, 12);
  const std::string bad = since.commit.substr(0, 12);
  std::string text = since.gradual
                         ? fmt::format("it drifted between {} and {}",
                                       since.good_time.substr(0, 10), since.time.substr(0, 10))
                         : fmt::format("since {} ({})", since.time.substr(0, 10),
                                       formats::counted(since.nights, "night"));
  if (good.empty() || bad.empty()) return text;
  return good == bad ? fmt::format("{}, with no new commit after {}", text, good)
                     : fmt::format("{}, in commits {}..{}", text, good, bad);
}

std::string evidence_text(const MetricChange& change) {
  const std::string reruns =
      change.rerun_change ? fmt::format("{} measured {}", formats::counted(change.reruns, "rerun"),
                                        signed_percent(*change.rerun_change))
                          : "";
  const int slow_nights = change.since ? change.since->slow_nights : 0;
  const auto with_reruns = [&](const std::string& text) {
    return reruns.empty() ? text : fmt::format("{} ({})", text, reruns);
  };
  switch (change.finding) {
    case Finding::none:
      return reruns.empty() ? "" : with_reruns("the new code is no slower than the old");
    case Finding::suspect:
      if (!reruns.empty()) return with_reruns("still unconfirmed");
      return change.since ? "unconfirmed" : "";
    case Finding::confirmed:
      if (slow_nights < 2 || !reruns.empty()) return with_reruns("confirmed");
      return fmt::format("confirmed, because it is slow again after {} slow nights in a row",
                         slow_nights);
    case Finding::environment:
      return with_reruns("the old commit is now as bad, so the changed environment is the cause");
    case Finding::fluke: return with_reruns("a fluke, which did not happen again");
    case Finding::slow_night:
      return with_reruns(fmt::format(
          "{}: the old commit is slow too, and nothing that runbench records has changed",
          slow_nights > 1 ? fmt::format("{} slow nights in a row", slow_nights) : "a slow night"));
  }
  return {};
}

std::string method_text(const Confirmation& confirmation, bool has_suspects) {
  const std::string runs = formats::counted(confirmation.runs, "extra run");
  switch (confirmation.method) {
    case Confirmation::Method::pairs:
      return fmt::format("The suspects ran again in interleaved pairs of {} and the new code ({}).",
                         confirmation.base_commit.empty()
                             ? "the last good commit"
                             : "commit " + confirmation.base_commit.substr(0, 12),
                         runs);
    case Confirmation::Method::reruns:
      return fmt::format("The suspects ran again with the new code only ({}).", runs);
    case Confirmation::Method::nights: break;
  }
  return has_suspects
             ? "Nothing ran again, so the following nights will confirm or clear a suspect."
             : "";
}

std::string as_sentence(std::string text) {
  if (text.empty()) return text;
  if (text[0] >= 'a' && text[0] <= 'z' && !text.starts_with("runbench")) text[0] += 'A' - 'a';
  return text.ends_with('.') ? text : text + '.';
}

bool any_metric_is(Finding finding, const Comparison& comparison) {
  return std::ranges::any_of(comparison.cases, [&](const CaseComparison& compared) {
    return std::ranges::any_of(compared.metrics,
                               [&](const auto& entry) { return entry.second.finding == finding; });
  });
}

std::string slow_night_text(bool has_history) {
  return fmt::format(
      "A slow night may be a real regression. The new code is not its cause, but runbench cannot "
      "tell a busy machine from a change that it does not record, such as one in a directory of "
      "data. {}",
      has_history ? "The third slow night in a row counts as a regression."
                  : "It fails only if it is over 20%, or with --strict.");
}

/// Returns a line for each suspect that turned out to be no regression.
List cleared_suspects(const Comparison& comparison) {
  constexpr std::size_t kMostInTerminal = 6;
  const Parameters parameters(comparison.cases);
  List list{.most_in_terminal = kMostInTerminal};
  for (const CaseComparison& compared : comparison.cases) {
    for (const auto& [name, change] : compared.metrics) {
      if (change.verdict != Verdict::same || change.in_shift || evidence_text(change).empty())
        continue;
      list.items.push_back(
          fmt::format("{} {}: {}", join_nonempty({parameters.label(compared), name}, " "),
                      signed_percent(change.change.value_or(0)), evidence_text(change)));
    }
  }
  return list;
}

}  // namespace

std::string finding_text(const MetricChange& change) {
  if (change.in_shift) return "it moved with the whole suite";
  const bool stands_out = change.verdict == Verdict::worse || change.verdict == Verdict::unsure;
  const bool night_matters =
      change.own_change &&
      std::abs(*change.own_change - change.change.value_or(0)) > change.margin / 2;
  return join_nonempty(
      {evidence_text(change), stands_out && change.since ? onset_text(*change.since) : "",
       stands_out && night_matters
           ? signed_percent(*change.own_change) + " without the change that all cases share"
           : ""},
      "; ");
}

Blocks caveats_of_verdict(const Comparison& comparison) {
  if (comparison.history_entries == 0) {
    return {
        Paragraph{"The history has no earlier results, so there is nothing to judge yet. Later "
                  "nights are judged against this one."}};
  }
  if (comparison.verdict != Outcome::regression || !comparison::rests_on_single_runs(comparison))
    return {};
  std::string text =
      "This result is unconfirmed. Each side has one run, so noise alone may have caused it.";
  if (const auto& next = comparison.next; next && next->purpose.starts_with("to confirm")) {
    text += " This command confirms it: " + next->command;
  } else {
    text += " To confirm it, run both sides with 'runbench ab'.";
  }
  return {Paragraph{text}};
}

bool is_explained_by_shift(const CaseComparison& compared) {
  const bool is_judged = compared.verdict == Verdict::worse || compared.verdict == Verdict::unsure;
  return is_judged && std::ranges::all_of(compared.metrics, [&](const auto& entry) {
           return entry.second.in_shift || entry.second.verdict != compared.verdict;
         });
}

Section shifts_section(const Comparison& comparison) {
  Section section{"The whole suite"};
  for (const auto& [metric, shift] : comparison.shifts) {
    const auto members =
        std::ranges::count_if(comparison.cases, [&name = metric](const CaseComparison& compared) {
          const MetricChange* change = change_of(&compared, name);
          return change != nullptr && change->in_shift;
        });
    std::string finding = finding_text(shift);
    if (finding.empty() && shift.verdict == Verdict::unsure)
      finding = "a machine's speed can drift this much between two sweeps";
    const std::string size =
        fmt::format("{} moved by {} in {} of {} cases ({})", metric, change_text(shift), members,
                    comparison.cases.size(), margin_text(shift.margin));
    section.blocks.emplace_back(Paragraph{join_nonempty({size + '.', as_sentence(finding)}, " "),
                                          words_for(shift.verdict)});
  }
  return section;
}

Section confirmation_section(const Comparison& comparison) {
  Section section{"Confirmation"};
  if (const auto& confirmation = comparison.confirmation) {
    const bool waits = comparison.history_entries && any_metric_is(Finding::suspect, comparison);
    const std::string text =
        join_nonempty({method_text(*confirmation, waits), as_sentence(confirmation->reason)}, " ");
    if (!text.empty()) section.blocks.emplace_back(Paragraph{text});
    List causes;
    for (const auto& [name, base, candidate] : confirmation->cause) {
      causes.items.push_back(
          fmt::format("cause: {}: {} -> {}", name, side_text(base), side_text(candidate)));
    }
    section.blocks.emplace_back(std::move(causes));
  }
  section.blocks.emplace_back(cleared_suspects(comparison));
  if (any_metric_is(Finding::slow_night, comparison))
    section.blocks.emplace_back(Paragraph{slow_night_text(comparison.history_entries.has_value())});
  if (comparison.history_entries && comparison.verdict == Outcome::regression) {
    section.blocks.emplace_back(Paragraph{
        "A regression stays until it is fixed, or until 'runbench history accept' accepts it."});
  }
  return section;
}

}  // namespace runbench::reports
