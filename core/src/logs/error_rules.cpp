#include "logs/error_rules.hpp"

#include <fmt/format.h>
#include <re2/filtered_re2.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <deque>
#include <iterator>
#include <span>

#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "logs/keyword_prefilter.hpp"
#include "logs/skipped_batches.hpp"
#include "logs/tracebacks.hpp"
#include "runbench/plugin/error.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::logs {

/// Compiled patterns, and a prefilter for the lines that may match them or hold `other_keywords`.
struct RuleSet {
  RuleSet(const std::vector<std::string>& sources, std::vector<std::string> other_keywords) {
    RE2::Options options(RE2::Latin1);
    options.set_log_errors(false);
    for (const std::string& source : sources) {
      int index = 0;
      if (patterns.Add(source, options, &index) == RE2::NoError) continue;
      throw Error(fmt::format("the error pattern '{}' is not valid: {}", source,
                              RE2(source, options).error()),
                  "patterns use RE2 syntax, so a literal '(' or '[' needs a backslash");
    }
    patterns.Compile(&keywords);
    std::ranges::move(other_keywords, std::back_inserter(keywords));
    std::vector<int> without_keyword;
    patterns.AllPotentials({}, &without_keyword);
    if (without_keyword.empty()) prefilter.emplace(keywords);
  }

  const RE2& operator[](std::size_t index) const {
    return patterns.GetRE2(static_cast<int>(index));
  }

  re2::FilteredRE2 patterns{KeywordPrefilter::kShortestWord};
  std::vector<std::string> keywords;
  /// RE2 derives the patterns' keywords. If one has none that is long enough, this is absent.
  std::optional<KeywordPrefilter> prefilter;
};

namespace {

std::vector<std::string> signal_descriptions(std::string_view FatalSignal::*wording) {
  std::vector<std::string> descriptions;
  for (const FatalSignal& signal : fatal_signals()) {
    if (signal.number != SIGINT) descriptions.emplace_back(signal.*wording);  // Shells omit it.
  }
  return descriptions;
}

/// Returns the words that show a traceback, a skipped batch or a shell's report of a signal.
std::vector<std::string> structural_keywords() {
  std::vector<std::string> words{"(core dumped)"};
  for (const auto& more : {TracebackReader::keywords(), SkippedBatches::keywords(),
                           signal_descriptions(&FatalSignal::description),
                           signal_descriptions(&FatalSignal::in_zsh)}) {
    for (std::string word : more) {
      // Shells pad a short description with blanks.
      word.resize(std::max(word.size(), KeywordPrefilter::kShortestWord), ' ');
      words.push_back(std::move(word));
    }
  }
  return words;
}

template <class Rules>
std::vector<std::string> patterns_of(const Rules& rules) {
  std::vector<std::string> patterns;
  for (const auto& rule : rules) patterns.emplace_back(rule.pattern);
  return patterns;
}

const RuleSet& known_messages() {
  static const RuleSet compiled(patterns_of(message_rules()), structural_keywords());
  return compiled;
}

void attribute_to_signal(const FatalSignal& signal, ErrorMatch& match) {
  match.rank = signal.source == FatalSignal::Source::fault ? Rank::cause : Rank::consequence;
  match.failure.hint = signal.hint;
  if (!scan::contains(match.failure.message, signal.name))
    match.failure.message += fmt::format(" ({})", signal.name);
  // A job that a scheduler stops and later resumes has not crashed.
  if (signal.source == FatalSignal::Source::outside)
    match.severity = std::min(match.severity, Severity::crash);
}

/// The whole match and then each group. It is empty if the pattern does not match.
using Groups = std::vector<re2::StringPiece>;

Groups groups_in(std::string_view line, const RE2& pattern) {
  if (!RE2::PartialMatch(line, pattern)) return {};
  Groups groups(1 + pattern.NumberOfCapturingGroups());
  pattern.Match(line, 0, line.size(), RE2::UNANCHORED, groups.data(),
                static_cast<int>(groups.size()));
  return groups;
}

/// The message must not be cut off before the words that matched.
std::string excerpt_with_match(std::string_view line, const Groups& groups) {
  constexpr std::size_t kLongestLead = 200;
  const auto lead = static_cast<std::size_t>(groups.front().data() - line.data());
  const bool is_late = excerpt(line.substr(0, lead)).size() > kLongestLead;
  return is_late ? "..." + excerpt(line.substr(lead)) : excerpt(line);
}

std::optional<ErrorMatch> apply_rule(const ErrorRule& rule, const RE2& pattern,
                                     std::string_view line) {
  const Groups groups = groups_in(line, pattern);
  if (groups.empty()) return std::nullopt;
  ErrorMatch match{rule.rank,
                   rule.severity,
                   rule.is_stop,
                   {rule.kind, excerpt_with_match(line, groups), rule.hint}};
  for (const re2::StringPiece& group : std::span(groups).subspan(1)) {
    if (const FatalSignal* signal = find_signal({group.data(), group.size()}))
      attribute_to_signal(*signal, match);
  }
  return match;
}

std::optional<ErrorMatch> apply_rule(const ErrorPattern& rule, const RE2& pattern,
                                     std::string_view line) {
  const Groups groups = groups_in(line, pattern);
  if (groups.empty()) return std::nullopt;
  std::string message;
  pattern.Rewrite(&message, rule.message, groups.data(), static_cast<int>(groups.size()));
  message = message.empty() ? excerpt_with_match(line, groups) : excerpt(message);
  const bool is_consequence = rule.role == ErrorPattern::Role::consequence;
  return ErrorMatch{.rank = is_consequence ? Rank::consequence : Rank::root,
                    .severity = is_consequence ? Severity::fatal : Severity::message,
                    .failure = {rule.kind, message, rule.hint},
                    .fails_run = rule.role == ErrorPattern::Role::fatal};
}

/// bash prints `train.sh: line 3: 812 Killed    python train.py`, zsh prints `zsh: killed    python
/// train.py`, and dash prints only `Killed`, which may follow a rank's prefix or a progress bar.
std::string shell_report_pattern() {
  return fmt::format(
      R"((?:: line \d+: +\d+ |\[\d+\][+-]? +(?:\d+ )?|^ +\d+ )({0})(?:: \d+)? *(?:\(core dumped\) *)?(?:\| )?(.*))"
      R"(|(?:zsh: |\[\d+\] +(?:[+-] )?\d+ )({1})(?: \(core dumped\))? +(.*))"
      R"(|(?:^|^\s*\S*\d: |\]:? ?|>:|\| +|\dZ |std(?:out|err) F |\d)({0})(?:: \d+)?(?: +\(core dumped\))?(?:\s*$|   +(.*)))",
      formats::join(signal_descriptions(&FatalSignal::description), "|"),
      formats::join(signal_descriptions(&FatalSignal::in_zsh), "|"));
}

std::string any_error_pattern() {
  std::string pattern = shell_report_pattern();
  for (const ErrorRule& rule : message_rules()) pattern.append("|").append(rule.pattern);
  return pattern;
}

std::optional<ErrorMatch> match_shell_report(std::string_view line) {
  static const RE2 report(shell_report_pattern(), RE2::Latin1);
  // Scripts start these beside the trainer, and kill them when it has finished.
  static const RE2 monitor(
      R"(^(?:(?:nohup|sudo|python[\d.]*) +)?(?:\S*/)?(?:[\w-]+-smi|\S*monitor\S*|dcgmi|tensorboard|gpustat)"
      R"(|nvitop|sleep|tail|watch|top|[a-z]+stat|sar|(?:\( )?while)(?: |$))",
      RE2::Latin1);
  std::array<std::string, 6> groups;  // A signal and a command, for each of the three forms.
  if (!RE2::PartialMatch(line, report, groups.data(), &groups[1], &groups[2], &groups[3],
                         &groups[4], &groups[5]))
    return std::nullopt;
  const FatalSignal& signal = *find_signal(groups[0] + groups[2] + groups[4]);
  const std::string command = groups[1] + groups[3] + groups[5];
  if (RE2::PartialMatch(command, monitor)) return std::nullopt;

  ErrorMatch match{.severity = Severity::fatal, .failure = {FailureKind::exit, excerpt(line)}};
  attribute_to_signal(signal, match);
  if (command.empty()) match.source = "";
  // These are also the signals with which a script ends its own helpers.
  if (signal.number == SIGKILL && command.empty()) match.severity = Severity::crash;
  match.is_termination = signal.number == SIGTERM;
  if (match.is_termination) match.severity = Severity::minor;
  if (match.is_termination && command.empty()) {
    match.failure.hint +=
        ". If the script ends a helper of its own, write 'wait $! 2>/dev/null' there, because the "
        "shell reports a helper and a trainer in the same way";
  }
  return match;
}

std::optional<ErrorMatch> match_known_message(std::string_view line) {
  static const RE2 any(any_error_pattern(), RE2::Latin1);
  if (!RE2::PartialMatch(line, any)) return std::nullopt;
  std::optional<ErrorMatch> match;
  for (std::size_t i = 0; i < message_rules().size() && !match; ++i)
    match = apply_rule(message_rules()[i], known_messages()[i], line);
  // The last rule also matches a shell's "Segmentation fault", and says less about it.
  if (match && (match->failure.kind != FailureKind::exit || match->severity != Severity::message))
    return match;
  const std::optional<ErrorMatch> report = match_shell_report(line);
  return report ? report : match;
}

}  // namespace

ErrorMatcher::ErrorMatcher(std::vector<ErrorPattern> declared) : declared_(std::move(declared)) {
  if (declared_.empty()) return;
  compiled_ = std::make_shared<const RuleSet>(patterns_of(declared_), known_messages().keywords);
  for (std::size_t i = 0; i < declared_.size(); ++i) {
    if (std::string why; !(*compiled_)[i].CheckRewriteString(declared_[i].message, &why)) {
      throw Error(fmt::format("the message of the error pattern '{}' is not valid: {}",
                              declared_[i].pattern, why));
    }
  }
}

bool ErrorMatcher::may_show_error(std::string_view line) const {
  const auto& prefilter = (compiled_ ? *compiled_ : known_messages()).prefilter;
  // dash's word for SIGQUIT is too short to be a keyword.
  return !prefilter || prefilter->may_match(line) || line.ends_with("Quit");
}

std::optional<ErrorMatch> ErrorMatcher::match_declared(std::string_view line,
                                                       bool is_source_code) const {
  for (std::size_t i = 0; i < declared_.size(); ++i) {
    if (declared_[i].in_source_code != is_source_code) continue;
    if (auto match = apply_rule(declared_[i], (*compiled_)[i], line)) return match;
  }
  return std::nullopt;
}

std::optional<ErrorMatch> ErrorMatcher::match_source_code(std::string_view line) const {
  return match_declared(line, true);
}

std::optional<ErrorMatch> ErrorMatcher::match_error(std::string_view line) const {
  if (auto match = match_declared(line, false)) return match;
  return match_known_message(line);
}

std::optional<ErrorMatch> ErrorMatcher::match_exception(std::string_view line) const {
  static const std::deque<RE2> patterns = [] {
    std::deque<RE2> compiled;
    for (const ErrorRule& rule : exception_rules())
      compiled.emplace_back(rule.pattern, RE2::Latin1);
    return compiled;
  }();
  if (auto match = match_declared(line, false)) return match;
  std::optional<ErrorMatch> match = match_known_message(line);
  if (match && match->failure.kind != FailureKind::exit) return match;
  for (std::size_t i = 0; i < exception_rules().size(); ++i) {
    if (auto own = apply_rule(exception_rules()[i], patterns[i], line)) return own;
  }
  return match;
}

std::string excerpt(std::string_view line) {
  constexpr std::size_t kWidth = 300;
  static const RE2 launcher_tags(R"(^(?:\s*\[(?:rank\d+\]|\d+,\d+\]<std(?:out|err)>):)+)",
                                 RE2::Latin1);
  // Launchers quote the whole command as a Python list, which would fill the message.
  static const RE2 arguments(R"((\['[^-'][^']*'(?:, '-[um]')*(?:, '[^-'][^']*')?), '.*'\])",
                             RE2::Latin1);
  std::string text = formats::replaced(std::string(line), "│", "");
  RE2::Replace(&text, launcher_tags, "");
  if (scan::contains(text, ", '--")) RE2::Replace(&text, arguments, R"(\1, ...])");
  return formats::shortened(formats::valid_utf8(scan::trimmed(text)), kWidth);
}

}  // namespace runbench::logs
