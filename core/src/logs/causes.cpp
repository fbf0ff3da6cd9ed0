#include "logs/causes.hpp"

#include <re2/re2.h>

#include <algorithm>

#include "system/job_exit.hpp"

namespace runbench::logs {
namespace {

constexpr std::size_t kMaxErrors = 1000;

/// Returns whether the error says more about an exception than that exception's own line does.
bool is_explanation(const ErrorMatch& match) {
  return match.failure.kind != FailureKind::exit && !match.is_stop;
}

Severity severity_of(TracebackLine::Origin origin) {
  return origin == TracebackLine::Origin::uncaught ? Severity::crash : Severity::minor;
}

std::optional<std::string> source_of(const TracebackLine& line) {
  return line.file.empty() ? std::nullopt : std::optional<std::string>(line.file);
}

bool is_harmless(TracebackLine::Origin origin) {
  return origin == TracebackLine::Origin::ignored || origin == TracebackLine::Origin::thread;
}

/// A job that resumes from the checkpoint of its last logged step does not repeat any step number.
bool announces_restart(std::string_view line) {
  static const RE2 words(
      R"((?i)\bresum(?:e|ed|ing)\b|\bcontinuing training from (?:checkpoint|global step))"
      R"(|\b(?:load|restor)(?:ed|ing)\b.*(?:checkpoint|ckpt|snapshot)|checkpoint (?:loaded|restored))"
      R"(|\brestarting (?:the )?(?:job|training))",
      RE2::Latin1);
  static const RE2 transfer("(?i)download|upload", RE2::Latin1);
  return RE2::PartialMatch(line, words) && !RE2::PartialMatch(line, transfer);
}

}  // namespace

bool CauseFinder::has_crashed_in_training() const {
  return interruption_line_ > 0 && last_lines_.contains(Severity::crash);
}

void CauseFinder::examine(std::string_view line, std::int64_t number, Stage stage) {
  using enum TracebackLine::Role;
  has_job_exited_ |= line == system::kCleanupNotice;
  const TracebackLine traced = tracebacks_.read(line, number);
  if (traced.role == exception) return examine_exception(traced, number, stage);
  if (traced.role == message) examine_message(traced);
  if (has_crashed_in_training() && announces_restart(line) && traced.role != frame)
    announced_after_ = first_cause();

  std::optional<ErrorMatch> match;
  if (traced.role == frame || traced.role == first_frame) {
    if (!is_harmless(traced.origin)) match = matcher_.match_source_code(line);
  } else if (matcher_.may_show_error(line)) {
    match = matcher_.match_error(line);
  }
  if (match) return add(*std::move(match), number, stage);
  if (is_harmless(traced.origin)) return;
  if (traced.role == first_frame) {
    add({.rank = Rank::unknown,
         .severity = severity_of(traced.origin),
         .failure = {.message =
                         "a Python traceback whose exception is not in the log: " + excerpt(line)},
         .source = source_of(traced)},
        number, stage);
  } else if (traced.role == possible_exception) {
    add({.rank = Rank::symptom,
         .severity = severity_of(traced.origin),
         .failure = {.message = excerpt(traced.text)},
         .source = source_of(traced)},
        number, stage);
  }
}

void CauseFinder::examine_exception(const TracebackLine& line, std::int64_t number, Stage stage) {
  ErrorMatch match = matcher_.match_exception(line.text).value_or(
      ErrorMatch{.failure = {.message = excerpt(line.text)}});
  match.source = source_of(line);
  const bool is_root = match.rank == Rank::root;
  if (line.origin == TracebackLine::Origin::ignored || (is_harmless(line.origin) && !is_root))
    return;

  const bool is_uncaught = line.origin == TracebackLine::Origin::uncaught;
  if (is_uncaught) {
    match.severity = std::max(match.severity, Severity::crash);
  } else if (match.failure.kind == FailureKind::exit && match.severity == Severity::message) {
    match.severity = Severity::minor;
    if (match.failure.hint.empty()) match.rank = std::max(match.rank, Rank::symptom);
  }

  // The cause of a chain of exceptions is its first one, unless an exception that was raised from
  // the first has a known meaning.
  ErrorMatch* const first = plain_exception_at(line.first_line);
  const bool adds_meaning = line.link == TracebackLine::Link::cause &&
                            match.rank < Rank::consequence && !match.failure.hint.empty();
  if (first != nullptr && line.link != TracebackLine::Link::none) {
    first->rank = adds_meaning ? Rank::consequence : is_uncaught ? Rank::cause : first->rank;
  }
  const bool follows_another = line.link != TracebackLine::Link::none && line.first_line != number;
  if (follows_another && !is_root && !(adds_meaning && first != nullptr))
    match.rank = std::max(match.rank, Rank::consequence);
  add(std::move(match), number, stage);
}

/// Some libraries raise a bare RuntimeError, and give the cause on the later lines of its message.
void CauseFinder::examine_message(const TracebackLine& line) {
  ErrorMatch* const exception = plain_exception_at(line.first_line);
  if (exception == nullptr || line.link != TracebackLine::Link::none) return;
  std::string& message = exception->failure.message;
  const bool is_unfinished = message.ends_with(':');
  if (!is_unfinished && !message.starts_with("RuntimeError")) return;
  if (const auto match = matcher_.match_error(line.text); match && is_explanation(*match)) {
    exception->rank = Rank::consequence;
  } else if (is_unfinished) {
    message = excerpt(message + ' ' + std::string(line.text));
  }
}

/// Returns the exception on that line, if no rule knows what it means.
ErrorMatch* CauseFinder::plain_exception_at(std::int64_t line) {
  const auto found = std::ranges::find_if(errors_, [&](const ErrorMatch& error) {
    return error.failure.line == line && error.failure.hint.empty() &&
           error.rank < Rank::consequence;
  });
  return found == errors_.end() ? nullptr : &*found;
}

void CauseFinder::add(ErrorMatch match, std::int64_t number, Stage stage) {
  if (match.is_termination && has_job_exited_) return;
  match.failure.line = number;
  if (match.fails_run) declared_ = match.failure;
  // A launch that fails before its first step does not affect the figures of the next launch.
  if (stage == Stage::starting) match.severity = std::min(match.severity, Severity::message);
  if (match.rank != Rank::root && std::ranges::any_of(errors_, &ErrorMatch::is_stop) &&
      !match.is_stop)
    match.rank = std::max(match.rank, Rank::consequence);
  // A script that goes on after a crash may give its next program empty arguments.
  const auto is_crash = [](const ErrorMatch& error) {
    return error.rank == Rank::cause && error.severity > Severity::minor;
  };
  if (match.failure.kind == FailureKind::usage && std::ranges::any_of(errors_, is_crash))
    match.rank = std::max(match.rank, Rank::cause);

  last_lines_[match.severity] = number;
  if (stage == Stage::training || (stage == Stage::finished && match.severity > Severity::minor))
    interruption_line_ = number;
  if (errors_.size() == kMaxErrors && match.rank < errors_.back().rank) errors_.pop_back();
  if (errors_.size() < kMaxErrors) errors_.push_back(match);
  if (last_lines_[Severity::fatal] > 0) fatal_cause_ = first_cause().value_or(match).failure;
}

void CauseFinder::forget_before(std::int64_t line) {
  const std::int64_t fatal = last_lines_[Severity::fatal];
  if (fatal > 0 && fatal < line && !restarted_after_) restarted_after_ = fatal_cause_;
  if (announced_after_ && announced_after_->failure.line < line && !restarted_after_)
    restarted_after_ = announced_after_->failure;
  std::erase_if(errors_, [&](const ErrorMatch& error) { return error.failure.line < line; });
  std::erase_if(last_lines_, [&](const auto& last) { return last.second < line; });
  if (interruption_line_ < line) interruption_line_ = 0;
}

void CauseFinder::note_restart(const std::optional<Failure>& declared) {
  if (!restarted_after_) restarted_after_ = declared;
  if (interruption_line_ == 0 || restarted_after_) return;
  if (const std::optional<ErrorMatch> cause = first_cause()) restarted_after_ = cause->failure;
}

std::optional<ErrorMatch> CauseFinder::first_cause() const {
  if (errors_.empty()) return std::nullopt;
  return *std::ranges::min_element(errors_, {}, &ErrorMatch::rank);
}

std::set<std::string> CauseFinder::sources() const {
  std::set<std::string> sources;
  for (const ErrorMatch& error : errors_) {
    if (!error.source || errors_.size() == kMaxErrors) return {};
    sources.insert(*error.source);
  }
  return sources;
}

bool CauseFinder::ends_in_error(std::int64_t step_line, std::int64_t closing_line) const {
  using enum Severity;
  // An error may share its line with the progress bar that shows the last step.
  const auto comes_after = [&](Severity severity, std::int64_t line) {
    return last_lines_.contains(severity) &&
           last_lines_.at(severity) >= std::max<std::int64_t>(line, 1);
  };
  // One step does not undo a crash: another rank may finish it, and tqdm draws its bar at exit.
  const bool has_finished = closing_line >= step_line;
  return comes_after(fatal, 0) || comes_after(crash, has_finished ? step_line : 0) ||
         comes_after(message, std::max(step_line, closing_line + 1)) ||
         (closing_line <= step_line && comes_after(minor, step_line));
}

}  // namespace runbench::logs
