#include "parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "formats/json.hpp"
#include "formats/shell.hpp"
#include "formats/unicode.hpp"

namespace runbench::command {
namespace {

std::optional<Pattern> if_given(const Value& pattern, Pattern::Groups groups) {
  return pattern.is_null() ? std::nullopt : std::optional(Pattern(pattern, groups));
}

struct Quantity {
  Number number;
  std::string_view unit;
};

/// A unit or punctuation may follow the number, and `tensor(` or the like may precede it. More
/// digits or a multiplier may not follow: "1,5", "1.2k" and "1.#INF" are not 1, 1.2 and 1.
std::optional<Quantity> quantity_in(std::string_view text) {
  const auto ends_name = [](char c) { return c == '.' || c == '('; };
  const bool is_wrapped =
      formats::is_identifier({text.begin(), std::ranges::find_if(text, ends_name)});
  if (const auto inside = is_wrapped ? scan::after(text, "(") : std::nullopt)
    text = inside->substr(0, inside->find_first_of(",)"));
  const std::optional<Number> number = scan::take_number(text);
  const std::string_view unit(text.begin(), std::ranges::find_if_not(text, scan::is_word));
  const bool is_scaled = unit.size() == 1 && scan::contains("kKMGBT", unit);
  if (!number || is_scaled || text.starts_with('#') || std::ranges::any_of(text, scan::is_digit))
    return std::nullopt;
  return Quantity{*number, unit};
}

/// A key with dots names a member that has them, or else a path into nested objects.
const Value* member_at(const Value& record, std::string_view key) {
  if (!record.is_map()) return nullptr;
  if (const Value* member = record.find(key)) return member;
  const std::size_t dot = key.find('.');
  return dot == std::string_view::npos ? nullptr
                                       : member_at(record[key.substr(0, dot)], key.substr(dot + 1));
}

/// The first JSON object in the line, which may have a logger's prefix before it.
Value record_in(std::string_view line) {
  constexpr int kMostTries = 4;
  std::size_t start = line.find('{');
  for (int tries = 0; tries < kMostTries && start != std::string_view::npos; ++tries) {
    if (auto record = formats::parse_json_prefix(line.substr(start))) return *std::move(record);
    if (line.substr(start).starts_with("{\"")) break;  // Cut short: what is nested is no record.
    start = line.find('{', start + 1);
  }
  return {};
}

void warn_of_restart(std::string_view when, Samples& out) {
  out.warn(fmt::format("the steps go back{}; if the log holds several runs, their values are mixed",
                       when));
}

}  // namespace

PatternParser::PatternParser(const Value& settings)
    : step_(if_given(settings["step"], Pattern::Groups::one)),
      done_(if_given(settings["done"], Pattern::Groups::any)) {
  for (const auto& [name, pattern] : settings["patterns"].map())
    sources_.push_back({name, if_given(pattern, Pattern::Groups::one)});
  for (const auto& [name, key] : settings["json"].map())
    sources_.push_back({name, std::nullopt, key.text()});
  reads_json_ = !settings["json"].map().empty();
}

void PatternParser::parse(std::string_view line, Samples& out) {
  if (step_) watch_for_crash(line);
  const Value record = reads_json_ ? record_in(line) : Value();
  for (Source& source : sources_) {
    if (source.pattern) {
      match(source, line, out);
    } else if (const Value* member = member_at(record, source.key); member != nullptr) {
      add(source,
          member->is_scalar() ? member->text()
          : member->is_null() ? "null"
                              : member->quoted(),
          line, out);
    }
  }
  if (done_ && done_->find(line)) {
    is_done_ = true;
    out.complete();
  }
}

void PatternParser::finish(Samples& out) {
  if (done_ && !is_done_)
    out.cut_short(fmt::format("no line matches the closing pattern '{}'", done_->text()));
}

/// Python also prints a traceback for an exception that it ignores, as a data loader's may be.
void PatternParser::watch_for_crash(std::string_view line) {
  has_crashed_ |= !is_ignoring_ && scan::contains(line, "Traceback (most recent call last)");
  is_ignoring_ = scan::contains(line, "Exception ignored ");
}

/// Every match counts, since ranks that write at once glue their lines together.
void PatternParser::match(Source& source, std::string_view line, Samples& out) {
  for (std::size_t start = 0; start < line.size();) {
    const std::optional<Pattern::Match> found = source.pattern->find(line, start);
    if (!found) return;
    if (!found->group.empty()) add(source, found->group, line, out);
    start = std::max(start + 1, found->end);
  }
}

void PatternParser::add(Source& source, std::string_view text, std::string_view line,
                        Samples& out) {
  if (const std::optional<Quantity> quantity = quantity_in(text)) {
    if (source.count++ == 0) source.unit = quantity->unit;
    if (source.unit != quantity->unit && std::isfinite(quantity->number.value)) {
      out.fail(FailureKind::no_metrics,
               fmt::format("'{}' is printed in two units, '{}' and '{}'", source.name, source.unit,
                           quantity->unit),
               "put one unit into the pattern, outside its group");
    }
    const std::int64_t step = step_ ? step_in(line, out).value_or(-1) : source.count;
    if (step >= 0 && step < std::exchange(source.latest_step, step)) warn_of_restart("", out);
    out.add(source.name, quantity->number, {.step = step});
  } else if (!std::exchange(source.has_warned, true)) {
    out.warn(
        fmt::format("values of '{}' that are not plain numbers were skipped, the first being '{}'",
                    source.name, formats::shortened(formats::valid_utf8(text), 40)));
  }
}

/// Where the count falls back to its start, as at each epoch, it goes on from where it was.
std::optional<std::int64_t> PatternParser::step_in(std::string_view line, Samples& out) {
  const std::optional<Pattern::Match> found = step_->find(line);
  const auto step = found ? scan::as_step(scan::number(found->group)) : std::nullopt;
  if (!step) return std::nullopt;
  if (!first_step_) first_step_ = latest_step_ = *step;
  if (*step <= *first_step_ && *step < latest_step_) {
    steps_before_ += latest_step_ - *step + 1;
    if (is_done_ || has_crashed_)
      warn_of_restart(is_done_ ? " after the closing line" : " after a traceback", out);
  }
  has_crashed_ = false;
  latest_step_ = *step;
  return steps_before_ + *step;
}

}  // namespace runbench::command
