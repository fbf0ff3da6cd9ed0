#include "logs/error_rules.hpp"

#include <fmt/format.h>
#include <re2/filtered_re2.h>
#include <re2/re2.h>

#include <array>
#include <csignal>
#include <deque>
#include <span>

#include "formats/text.hpp"
#include "formats/unicode.hpp"
#include "logs/keyword_prefilter.hpp"
#include "logs/signals.hpp"
#include "logs/tracebacks.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::logs {
namespace {

std::vector<std::string> signal_descriptions(std::string_view FatalSignal::*wording) {
  std::vector<std::string> descriptions;
  for (const FatalSignal& signal : fatal_signals()) {
    if (signal.number != SIGINT) descriptions.emplace_back(signal.*wording);  // Shells omit it.
  }
  return descriptions;
}

/// Compiles the rules, and returns a prefilter for every line that matters. RE2 derives the rules'
/// keywords. If a rule has none that is long enough, there is no prefilter.
std::optional<KeywordPrefilter> compile_rules(re2::FilteredRE2& rules) {
  for (const ErrorRule& rule : message_rules()) {
    int index = 0;
    rules.Add(rule.pattern, RE2::Latin1, &index);
  }
  std::vector<std::string> words;
  rules.Compile(&words);
  std::vector<int> without_keyword;
  rules.AllPotentials({}, &without_keyword);
  if (!without_keyword.empty()) return std::nullopt;
  for (const auto& more :
       {TracebackReader::keywords(), signal_descriptions(&FatalSignal::description),
        signal_descriptions(&FatalSignal::in_zsh)}) {
    for (std::string word : more) {
      // Shells pad a short description with blanks.
      word.resize(std::max(word.size(), KeywordPrefilter::kShortestWord), ' ');
      words.push_back(std::move(word));
    }
  }
  words.emplace_back("(core dumped)");
  return KeywordPrefilter(words);
}

struct CompiledRules {
  re2::FilteredRE2 patterns{KeywordPrefilter::kShortestWord};
  std::optional<KeywordPrefilter> prefilter = compile_rules(patterns);
};

const CompiledRules& compiled_rules() {
  static const CompiledRules compiled;
  return compiled;
}

re2::StringPiece piece(std::string_view text) { return {text.data(), text.size()}; }

void attribute_to_signal(const FatalSignal& signal, ErrorMatch& match) {
  match.rank = signal.source == FatalSignal::Source::fault ? Rank::cause : Rank::consequence;
  match.failure.hint = signal.hint;
  if (!scan::contains(match.failure.message, signal.name))
    match.failure.message += fmt::format(" ({})", signal.name);
  // A job that a scheduler stops and later resumes has not crashed.
  if (signal.source == FatalSignal::Source::outside)
    match.severity = std::min(match.severity, Severity::crash);
}

std::optional<ErrorMatch> apply_rule(const ErrorRule& rule, const RE2& pattern,
                                     std::string_view line) {
  constexpr std::size_t kLongestLead = 200;
  if (!RE2::PartialMatch(piece(line), pattern)) return std::nullopt;
  std::vector<re2::StringPiece> groups(1 + pattern.NumberOfCapturingGroups());
  pattern.Match(piece(line), 0, line.size(), RE2::UNANCHORED, groups.data(),
                static_cast<int>(groups.size()));
  // The message must not be cut off before the words that matched.
  const auto lead = static_cast<std::size_t>(groups.front().data() - line.data());
  const bool is_late = excerpt(line.substr(0, lead)).size() > kLongestLead;
  const std::string message = is_late ? "..." + excerpt(line.substr(lead)) : excerpt(line);

  ErrorMatch match{rule.rank, rule.severity, rule.is_stop, {rule.kind, message, rule.hint}};
  for (const re2::StringPiece& group : std::span(groups).subspan(1)) {
    if (const FatalSignal* signal = find_signal({group.data(), group.size()}))
      attribute_to_signal(*signal, match);
  }
  return match;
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
  if (!RE2::PartialMatch(piece(line), report, groups.data(), &groups[1], &groups[2], &groups[3],
                         &groups[4], &groups[5]))
    return std::nullopt;
  const FatalSignal& signal = *find_signal(groups[0] + groups[2] + groups[4]);
  const std::string command = groups[1] + groups[3] + groups[5];
  if (RE2::PartialMatch(command, monitor)) return std::nullopt;

  ErrorMatch match{.severity = Severity::fatal, .failure = {FailureKind::exit, excerpt(line)}};
  attribute_to_signal(signal, match);
  // These are also the signals with which a script ends its own helpers.
  if (signal.number == SIGKILL && command.empty()) match.severity = Severity::crash;
  match.is_termination = signal.number == SIGTERM;
  if (match.is_termination) match.severity = Severity::minor;
  return match;
}

}  // namespace

bool may_show_error(std::string_view line) {
  const std::optional<KeywordPrefilter>& prefilter = compiled_rules().prefilter;
  // dash's word for SIGQUIT is too short to be a keyword.
  return !prefilter || prefilter->may_match(line) || line.ends_with("Quit");
}

std::optional<ErrorMatch> match_error(std::string_view line) {
  static const RE2 any(any_error_pattern(), RE2::Latin1);
  if (!RE2::PartialMatch(piece(line), any)) return std::nullopt;
  std::optional<ErrorMatch> match;
  for (std::size_t i = 0; i < message_rules().size() && !match; ++i)
    match =
        apply_rule(message_rules()[i], compiled_rules().patterns.GetRE2(static_cast<int>(i)), line);
  // The last rule also matches a shell's "Segmentation fault", and says less about it.
  if (match && (match->failure.kind != FailureKind::exit || match->severity != Severity::message))
    return match;
  const std::optional<ErrorMatch> report = match_shell_report(line);
  return report ? report : match;
}

std::optional<ErrorMatch> match_exception(std::string_view line) {
  static const std::deque<RE2> patterns = [] {
    std::deque<RE2> compiled;
    for (const ErrorRule& rule : exception_rules())
      compiled.emplace_back(rule.pattern, RE2::Latin1);
    return compiled;
  }();
  std::optional<ErrorMatch> match = match_error(line);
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
