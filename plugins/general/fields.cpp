#include "fields.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "runbench/plugin/parsing/field_names.hpp"
#include "skeleton.hpp"

namespace runbench::general {
namespace {

constexpr std::string_view kNumbers = "\1\2";
constexpr std::size_t kNowhere = std::string_view::npos;

std::string_view without_trailing(std::string_view text, std::string_view characters) {
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

/// Removes what stands between a name and its value, such as `": ` or `=tensor(`.
std::string_view without_separator(std::string_view text, bool is_only_field) {
  text = without_trailing(text, " \t[");
  // MindSpore prints `Tensor(shape=[], dtype=Float32, value= 2.5)`.
  if (text.ends_with("value=")) text = text.substr(0, text.rfind("Tensor(shape=[]"));
  if (text.ends_with('(')) {
    const std::string_view call = text.substr(text.find_last_of(" \t:=") + 1);
    const bool wraps = scan::contains(call, "ensor") || scan::contains(call, "rray") ||
                       scan::contains(call, "float");
    if (wraps) text.remove_suffix(call.size());
  }
  // In `Step 5: loss | 2.5`, the bar cannot end a field, since no value stands before `loss`.
  const bool may_have_bar = is_only_field || (text.starts_with(':') && scan::contains(text, "oss"));
  text = without_trailing(text, may_have_bar ? " \t\"':=[({#|>" : " \t\"':=[({#");
  if (text.ends_with("->") || text.ends_with("=>")) text = without_trailing(text, " -=>");
  if (text.ends_with(" -")) text.remove_suffix(2);
  if (text.ends_with(" is")) text.remove_suffix(3);
  // The name is in brackets in `[loss] 2.5` and `[loss]: 2.5`.
  return is_only_field || text.ends_with("oss]") ? without_trailing(text, "]") : text;
}

/// Returns where the name at the end of the text starts. It may hold a unit in parentheses.
std::size_t start_of_name(std::string_view text) {
  constexpr std::size_t kLongestName = 80;
  constexpr std::string_view kDelimiters = ",;|\t[]{}\"':=<>*!";
  int depth = 0;
  std::size_t start = text.size();
  for (; start > 0 && text.size() - start < kLongestName; --start) {
    const std::string_view before = text.substr(0, start);
    depth += before.back() == ')' ? 1 : before.back() == '(' ? -1 : 0;
    if (depth < 0 || kDelimiters.find(before.back()) != kNowhere || before.ends_with("- ") ||
        before.ends_with(". "))
      break;
  }
  // A closing parenthesis that was never opened ends the previous field.
  return depth > 0 ? text.find(')', start) + 1 : start;
}

/// In `Loss at step 100: 2.5`, the name before the counter belongs to the value after it.
void share_name(Field& counter, Field& value) {
  const std::size_t space = counter.name.rfind(' ');
  if (!counter.is_whole || space == kNowhere || !value.lead.empty() || !value.name.empty()) return;
  using Role = scan::Meaning::Role;
  const Role last = scan::meaning_of(counter.name.substr(space)).role;
  const std::string_view name = counter.name.substr(0, space);
  if ((last != Role::step && last != Role::epoch) || scan::meaning_of(name).role != Role::loss)
    return;
  value.name = name;
  counter.name.remove_prefix(space + 1);
}

/// In `Loss (mean of last 100): 2.5`, a remark with a number stands between the name and its value.
void skip_remark(const Field& remark, Field& value) {
  if (!remark.is_whole || !remark.lead.ends_with('(') || !value.name.empty() ||
      !value.lead.ends_with(')'))
    return;
  const std::string_view before = without_trailing(remark.lead, " (");
  value.name = scan::trimmed(before.substr(start_of_name(before)));
}

/// Finds a time of several steps, as in `Ran 100 steps in 4.5s` and `Time(100 iters): 4.5s`.
/// `before` ends at the value. Returns whether the count stands within the value's name, and is no
/// field.
bool take_count_of_steps(std::string_view before, const Field& count, Field& value) {
  static const RE2 name(R"((?i)\b(time|elapsed|sec\w*)\s?(\(|/|for |per )(the )?(last )?\x01)"
                        R"( ?(steps|iters?|iterations|batches|updates)\)?\s?[:=]?\s?$)",
                        RE2::Latin1);
  static const RE2 sentence(
      R"((?i)\b(ran|trained|completed|finished|last) \x01 (train\w* )?(steps|iters|iterations|batches))"
      R"( (in|took):?\s?$)",
      RE2::Latin1);
  const re2::StringPiece text(before.data(), before.size());
  if (RE2::PartialMatch(text, sentence)) value.index_of_steps = count.index;
  if (!RE2::PartialMatch(text, name)) return false;
  if (!count.lead.ends_with('(')) value.name = without_trailing(count.name, "/");
  value.lead = count.lead;
  value.index_of_steps = count.index;
  return true;
}

/// Returns how many numbers come before the line number of Loguru's `| module:function:246 - `.
std::optional<std::size_t> index_of_line_number(std::string_view skeleton) {
  static const RE2 location(R"(\| [\w.]+:[\w<>]+:(\x01) - )", RE2::Latin1);
  re2::StringPiece number;
  if (!RE2::PartialMatch({skeleton.data(), skeleton.size()}, location, &number))
    return std::nullopt;
  return std::ranges::count_if(skeleton.substr(0, number.data() - skeleton.data()), is_number);
}

/// Finds the count of a bar by tqdm, Rich or Keras, or of one that imitates them.
std::optional<std::size_t> index_of_bar_count(std::string_view skeleton) {
  static const RE2 count(R"((?:%\|[^|]*\||[=>]|\[[=>.]+)\s?()[\x01\x02][kM]?/[\x01\x02])"
                         R"(|()\x01/\x01\s(?:\[[=>.]|=|\[\x01:\x01)|()\x01[a-z]+ \[\x01:\x01)"
                         R"(|\[=*>\.*\].*\s()\x01/\x01\s?$)",
                         RE2::Latin1);
  std::optional<std::size_t> index;
  std::array<re2::StringPiece, 5> groups;
  const re2::StringPiece text(skeleton.data(), skeleton.size());
  // Lightning's label, `Epoch 1/9`, touches its bar too, so the last count is the one.
  for (std::size_t from = 0;
       count.Match(text, from, text.size(), RE2::UNANCHORED, groups.data(), groups.size());) {
    from = std::ranges::max(groups, {}, &re2::StringPiece::data).data() - text.data() + 1;
    const bool is_value = from > 2 && text[from - 2] == '=' && scan::is_word(text[from - 3]);
    if (!is_value) index = std::ranges::count_if(skeleton.substr(0, from - 1), is_number);
  }
  return index;
}

class FieldFinder {
 public:
  explicit FieldFinder(std::string_view skeleton)
      : start_(skeleton.data()),
        rest_(skeleton),
        is_only_field_(std::ranges::count_if(skeleton, is_number) == 1),
        has_only_commas_(!skeleton.empty() && is_letter(skeleton.front()) &&
                         skeleton.find_first_of(" \t:=") == kNowhere) {}

  Fields find() && {
    constexpr std::size_t kMostFields = 500;
    Fields fields{.bar_index = index_of_bar_count(rest_),
                  .line_number_index = index_of_line_number(rest_)};
    for (auto at = rest_.find_first_of(kNumbers); at != kNowhere && fields.all.size() < kMostFields;
         at = rest_.find_first_of(kNumbers)) {
      Field& field = fields.all.emplace_back();
      const std::string_view text =
          without_trailing(rest_.substr(0, at), has_only_commas_ ? "," : "");
      const std::string_view before = without_separator(text, is_only_field_);
      field.lead = before.substr(0, start_of_name(before));
      field.name = before.substr(field.lead.size());
      field.name.remove_prefix(std::min(field.name.find_first_not_of(" -./%"), field.name.size()));
      field.index = next_index_;
      field.is_whole = rest_[at] == kWhole;
      const bool may_be_list = at > 0 && scan::contains("[(,", rest_.substr(at - 1, 1));
      const std::string_view line_so_far(start_, rest_.data() + at);
      skip(at + 1);
      if (!may_be_list) take_decimal_comma(field);
      take_date(field);
      if (!take_clock(field) && !field.has_date) take_total_and_unit(field);
      if (fields.all.size() == 1) continue;
      Field& previous = fields.all[fields.all.size() - 2];
      share_name(previous, field);
      skip_remark(previous, field);
      if (previous.is_whole && take_count_of_steps(line_so_far, previous, field))
        fields.all.erase(fields.all.end() - 2);
    }
    fields.tail = rest_;
    return fields;
  }

 private:
  void skip(std::size_t size) {
    next_index_ += std::ranges::count_if(rest_.substr(0, size), is_number);
    rest_.remove_prefix(size);
  }

  bool has_number_after(std::string_view mark) const {
    return rest_.starts_with(mark) && rest_.size() > mark.size() && is_number(rest_[mark.size()]);
  }

  /// Reads the rest of `2,5`, unless the comma follows a counter or another value follows.
  void take_decimal_comma(Field& field) {
    using Role = scan::Meaning::Role;
    if (!field.is_whole || !rest_.starts_with(",\1")) return;
    const std::string_view after = rest_.substr(2);
    const Role role = scan::meaning_of(field.name).role;
    const bool goes_on = after.starts_with(",\1") || after.starts_with(",\2") ||
                         after.starts_with("/\1") || after.starts_with(':');
    if (goes_on || role == Role::step || role == Role::epoch) return;
    skip(2);
    field.is_whole = false;
    field.has_decimal_comma = true;
  }

  /// Skips the rest of `2026-03-01`, `03/01` or `Mar 1`, up to the hour of any time that follows.
  void take_date(Field& field) {
    const bool has_year = rest_.starts_with("-\1-\1") || rest_.starts_with("/\1/\1");
    const bool has_month =
        (rest_.starts_with(" \1:\1:") || rest_.starts_with("\t\1:\1:")) &&
        scan::Words(field.name).ends_with("jan feb mar apr may jun jul aug sep oct nov dec");
    if (!field.is_whole || (!has_year && !has_month && !rest_.starts_with("/\1 \1:\1:"))) return;
    field.has_date = true;
    skip(has_year ? 4 : has_month ? 0 : 2);
    if (rest_.size() < 3 || rest_.substr(1, 2) != "\1:") return;
    field.index = next_index_;
    skip(2);
  }
  bool take_clock(Field& field) {
    if (!field.is_whole) return false;
    // Python prints a long duration as `2 days, 3:04:05`.
    for (const std::string_view days : {" day, \1:\1:", " days, \1:\1:"}) {
      if (!has_number_after(days)) continue;
      skip(days.size() + 1);
      field.factors = {86400, 3600, 60, 1};
      field.unit = "s";
      return field.is_clock = true;
    }
    if (!has_number_after(":")) return false;
    while (field.factors.size() < 3 && has_number_after(":")) {
      field.factors.insert(field.factors.begin(), field.factors.front() * 60);
      skip(2);
    }
    if (field.has_date && rest_.starts_with("+\1:\1")) skip(4);  // The offset of the time zone.
    field.unit = "s";
    return field.is_clock = true;
  }

  void take_total_and_unit(Field& field) {
    for (const std::string_view mark : {"/", "/ ", " / ", " /", " of ", " out of "}) {
      if (field.has_total || !has_number_after(mark)) continue;
      skip(mark.size() + 1);
      field.has_total = true;
    }
    field.unit = take_unit(field);
    if (scan::is_any_of(field.unit, {"k", "K"}) || field.unit == "M") {
      const std::string_view multiplier = field.unit;
      const std::string_view unit = take_unit(field);
      if (multiplier != "M" || !unit.empty() ||
          scan::meaning_of(field.name).role == scan::Meaning::Role::throughput) {
        field.factors = {multiplier == "M" ? 1e6 : 1e3};
        field.unit = unit;
      }
    }
    if (!field.has_total && !field.has_decimal_comma) take_smaller_units(field);
  }

  static std::optional<double> seconds_in(std::string_view unit) {
    if (unit == "m" || unit == "d") return unit == "m" ? 60 : 86400;
    const auto seconds = scan::contains(unit, "/") ? std::nullopt : scan::convert({1}, unit, "s");
    return seconds ? std::optional(seconds->value) : std::nullopt;
  }

  /// Reads the rest of `2m 52s` or `1s194ms`.
  void take_smaller_units(Field& field) {
    std::optional<double> larger = seconds_in(field.unit);
    if (!larger) return;
    const bool is_minutes = field.unit == "m";
    std::vector<double> factors{*larger};
    while (field.is_whole && (has_number_after("") || has_number_after(" "))) {
      const std::size_t start = rest_.find_first_of(kNumbers) + 1;
      const std::string_view unit = word_at(start);
      const std::optional<double> smaller = seconds_in(unit);
      if (!smaller || *smaller >= factors.back()) break;
      factors.push_back(*smaller);
      skip(start + unit.size());
    }
    if (factors.size() == 1 && !is_minutes) return;
    field.factors = std::move(factors);
    field.unit = "s";
  }

  /// Returns a word such as `ms`, `img/s` or `samples per second per GPU`.
  std::string_view word_at(std::size_t start) const {
    std::string_view text = rest_.substr(start);
    const auto is_in_unit = [](char c) {
      return is_letter(c) || c == '/' || c == '_' || c == '\xc2' || c == '\xb5';
    };
    while (!scan::take_while(text, is_in_unit).empty() && text.starts_with(" per "))
      text.remove_prefix(std::string_view(" per ").size());
    return rest_.substr(start, rest_.size() - start - text.size());
  }

  /// Reads the unit of `0.5[s]` or `90[samples/s]`.
  std::string_view take_unit_in_brackets() {
    const std::string_view word = word_at(1);
    const bool is_unit = scan::is_convertible(word) || word.ends_with("/s");
    if (!is_unit || !rest_.substr(1 + word.size()).starts_with(']')) return {};
    skip(word.size() + 2);
    return word;
  }

  /// A word after a blank may instead be the name of the next value.
  std::string_view take_unit(const Field& field) {
    if (rest_.starts_with('[')) return take_unit_in_brackets();
    const std::size_t start = rest_.starts_with(' ') || rest_.starts_with('.') ? 1 : 0;
    std::string_view word = rest_.substr(start).starts_with('%') ? "%" : word_at(start);
    // A word may qualify the rate, as in `3599 src tok/s`.
    if (const std::size_t next = start + word.size() + 1;
        field.name.empty() && scan::Words::is_in(word, "src source train training") &&
        next < rest_.size() && word_at(next).ends_with("/s"))
      word = rest_.substr(start, word.size() + 1 + word_at(next).size());
    const std::string_view after = scan::trimmed(rest_.substr(start + word.size()));
    if (start > 0 && word != "%") {
      if (after.starts_with(':') || after.starts_with('=')) return {};
      const bool has_value = !after.empty() && is_number(after.front());
      const bool is_rate = scan::contains(word, "/") || scan::contains(word, " per ") ||
                           scan::Words::is_in(word, "tps wps ips fps");
      const bool counts = scan::Words::is_in(word, "batches steps iters iterations") &&
                          !has_value && field.name.empty();
      const bool is_unit = is_rate ? !has_value || field.name.empty() : scan::is_convertible(word);
      if (!is_unit && !counts) return {};
    }
    skip(start + word.size());
    return word;
  }

  const char* start_;
  std::string_view rest_;
  bool is_only_field_;
  bool has_only_commas_;  ///< They separate names from values too, as in `step,1,loss,2.5`.
  std::size_t next_index_ = 0;
};

}  // namespace

const Field* Fields::neighbour(const Field& field, std::ptrdiff_t offset) const {
  const std::ptrdiff_t at = &field - all.data() + offset;
  return at >= 0 && at < std::ssize(all) ? &all[at] : nullptr;
}

bool Fields::has_mean(const Field& field) const {
  const Field* next = neighbour(field, 1);
  return !field.is_clock && next != nullptr && !next->is_whole && next->name.empty() &&
         next->unit.empty() && next->lead.empty();
}

bool Fields::is_mean_of_previous(const Field& field) const {
  const Field* previous = neighbour(field, -1);
  return previous != nullptr && field.name.empty() && field.lead.empty() && !previous->is_clock &&
         field.unit == previous->unit;
}

Fields fields_in(std::string_view skeleton) { return FieldFinder(skeleton).find(); }

}  // namespace runbench::general
