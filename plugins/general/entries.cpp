#include "entries.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "phrases.hpp"

namespace runbench::general {
namespace {

/// Longer lines are configuration dumps or generated text.
constexpr std::size_t kLongestLine = std::size_t{16} << 10U;
constexpr std::size_t kMostRememberedBytes = std::size_t{256} << 10U;
constexpr std::size_t kMostNames = 30;
/// A job that starts again prints more lines than this before its first step.
constexpr std::int64_t kMostMessagesBetweenPasses = 5;

const LineKind& plain_message() {
  static const LineKind kind;
  return kind;
}

/// Some jobs print their source code, which has lines such as `total_loss = 0`.
bool is_assignment(std::string_view skeleton) {
  return std::ranges::count_if(skeleton, is_number) == 1 &&
         (skeleton.ends_with("=\1") || skeleton.ends_with("= \1"));
}

/// The point in a time of day, such as `10:00:12.345`, stays.
std::string without_points_between_thousands(std::string_view line) {
  static const RE2 number(R"((^|[^\d.:]|\D:)([1-9]\d{0,2})\.(\d{3})(?:\.(\d{3}))?([^\deE]|$))",
                          RE2::Latin1);
  std::string text(line);
  // A match takes the blank after it, so that a number just behind needs a second round.
  while (RE2::GlobalReplace(&text, number, R"(\1\2\3\4\5)") > 0) {
  }
  return text;
}

bool names_fields(const Format& format) {
  for (std::size_t i = 0; i < kDescribedNames.size(); ++i) {
    if (!format.rules[static_cast<Quantity>(i)].names.empty()) return true;
  }
  return false;
}

std::string key_of(const Layout& layout) {
  if (layout.is_evaluation) return {};
  const Slot* counter = layout.find(Quantity::step);
  std::string key = layout.is_bar ? "bar " : layout.says_training ? "train " : "";
  if (counter != nullptr) {
    key += "step " + counter->name;
  } else if (layout.has(Quantity::epoch)) {
    key += "epoch";
  }
  for (const Quantity quantity :
       {Quantity::loss, Quantity::throughput, Quantity::step_time, Quantity::time}) {
    if (const Slot* slot = layout.find(quantity)) return key + ':' + slot->name;
  }
  return {};
}

}  // namespace

EntryReader::EntryReader(Format format, const Trainers* trainers, Value fields)
    : format_(std::move(format)), trainers_(trainers), fields_(std::move(fields)) {
  format_.choose_fields(fields_);
}

const LineKind& EntryReader::read(std::string_view line, Entry& entry) {
  entry = {};
  const LineKind& kind = kind_of(line);
  if (kind.table) {
    table_ = kind.table;
  } else if (table_ && table_->lacks_rows()) {
    table_.reset();
  }
  read_values(kind.layout, entry);
  if (entry[Quantity::loss] == 0 && is_assignment(skeleton_.text())) {
    entry = {};
    return plain_message();
  }
  if (!kind.key.empty() || kind.has_counter || kind.layout.has_evaluation_loss)
    marks_.add(kind.layout, skeleton_);
  follow_epochs(line, kind.layout, entry);
  entry.title = kind.layout.title;
  entry.form = kind.layout.form;
  entry.says_training = kind.layout.says_training;
  entry.shows_optimiser = kind.layout.shows_optimiser;
  follow_evaluations(kind.layout, entry);
  use_bare_count(kind, entry);
  use_clock_above(kind, entry);
  use_headings(kind, entry);
  follow_titles(kind, entry);
  follow_launches(line, kind, entry);
  follow_records_without_loss(kind, entry);
  if (!is_under_evaluation_ || kind.key.empty() || kind.layout.is_training) return kind;
  entry = {};
  return plain_message();
}

void EntryReader::follow_epochs(std::string_view line, const Layout& layout, Entry& entry) {
  if (const std::optional<double> epoch = entry[Quantity::epoch]) {
    has_epoch_risen_ |= latest_epoch_ && epoch > latest_epoch_;
    latest_epoch_ = epoch;
  }
  // An outer bar of epochs has no epoch's number.
  has_epoch_risen_ |= layout.is_bar && line.starts_with("Epoch: ") && !entry[Quantity::epoch];
  // Where validation has a bar with a title, the bars without one are training's.
  has_evaluation_bar_ |= layout.is_bar && layout.is_evaluation;
  has_epoch_risen_ |= has_evaluation_bar_ && layout.has_evaluation_loss;
  entry.is_among_epochs = has_epoch_risen_;
}

void EntryReader::follow_evaluations(const Layout& layout, Entry& entry) {
  const bool has_loss = entry.values[Quantity::loss].has_value();
  entry.follows_evaluation = has_evaluated_ = layout.is_evaluation || (has_evaluated_ && !has_loss);
  entry.is_announced_as_evaluation = is_evaluation_announced_ && !layout.says_training;
  entry.follows_closing = has_closed_;
  has_closed_ = !has_loss && (has_closed_ || layout.is_closing);
  entry.is_announced_as_training = is_training_announced_;
  is_training_announced_ |= layout.is_training_title;
  if (has_loss || layout.is_evaluation || layout.is_evaluation_title) {
    is_evaluation_announced_ = layout.is_evaluation_title;
    is_training_announced_ = false;
  }
}

void EntryReader::follow_titles(const LineKind& kind, Entry& entry) {
  const std::optional<double> step = entry[Quantity::step];
  if (step && entry[Quantity::planned_steps] && entry[Quantity::loss] &&
      !(kind.layout.is_bar && step == 0)) {
    entry.follows_title = std::exchange(follows_title_, false) && !kind.layout.says_training;
  } else if (!kind.layout.is_bar && !skeleton_.text().empty()) {
    follows_title_ = kind.layout.is_evaluation_title;
  }
}

void EntryReader::follow_launches(std::string_view line, const LineKind& kind, Entry& entry) {
  const bool is_message = kind.key.empty() && !kind.has_counter && !kind.layout.is_evaluation;
  // A launch may begin with a validation, which must not hide the messages before it.
  const bool only_validates = kind.layout.has_evaluation_loss && !kind.layout.has(Quantity::loss);
  entry.follows_many_messages = messages_ > kMostMessagesBetweenPasses;
  if (!kind.key.empty() && !only_validates) messages_ = 0;
  if (is_message) {
    ++messages_;
    launches_.add_message(skeleton_.text());
  }
  if (!kind.key.empty()) {
    if (kind.layout.has(Quantity::loss) && launches_.add_record(kind.key)) ++launch_;
    entry.launch = launch_;
    entry.follows_start_up = std::exchange(has_start_up_, false);
    lacks_steps_ = !entry[Quantity::step];
  } else if (lacks_steps_ && !has_start_up_) {
    has_start_up_ = shows_start_up(line);
  }
}

void EntryReader::follow_records_without_loss(const LineKind& kind, const Entry& entry) {
  const Layout& layout = kind.layout;
  if (const Slot* loss = layout.find(Quantity::loss))
    return unknown_loss_.add_loss(*loss, latest_epoch_.has_value());
  if (layout.is_evaluation) return;
  if (!layout.other_values.empty()) {
    unknown_loss_.add_record(layout, skeleton_, entry,
                             launches_.has_begun_again() || has_start_up_);
  } else if (layout.has_score) {
    unknown_loss_.add_scores(entry, launches_.has_begun_again());
  }
}

const LineKind& EntryReader::kind_of(std::string_view line) {
  if (line.size() > kLongestLine || matches(format_.ignore, line) ||
      (!format_.patterns.empty() && !name_groups(line))) {
    skeleton_.read({});
    return plain_message();
  }
  const bool is_rewritten =
      !format_.patterns.empty() || (table_ && table_->read_row(line, rewritten_));
  const std::string_view text = is_rewritten ? rewritten_ : line;
  if (format_.decimal == DecimalMark::comma) {
    skeleton_.read(without_points_between_thousands(text), true);
  } else {
    skeleton_.read(text, decimal_mark() == DecimalMark::comma);
  }
  if (const auto known = kinds_.find(skeleton_.text()); known != kinds_.end()) return known->second;

  if (recognise_trainer(line)) return kind_of(line);
  if (!names_fields(format_) && !may_matter(skeleton_.text())) return plain_message();
  // These warnings quote the values of earlier steps.
  if (scan::contains(line, "wandb: WARNING")) return plain_message();
  if (remembered_bytes_ > kMostRememberedBytes) {
    kinds_.clear();
    remembered_bytes_ = 0;
  }
  constexpr std::size_t kOverhead = 50;
  remembered_bytes_ += skeleton_.text().size() + kOverhead;
  LineKind kind = analyse();
  if (kind.key.empty() && !kind.has_counter)
    kind.table = Table::with_header(line, format_.rules[Quantity::loss].names);
  return kinds_.emplace(skeleton_.text(), std::move(kind)).first->second;
}

LineKind EntryReader::analyse() {
  LineKind kind{.layout = layout_of(skeleton_.text(), format_)};
  kind.key = key_of(kind.layout);
  kind.has_counter = kind.layout.has(Quantity::step) || kind.layout.has(Quantity::epoch);
  for (const Slot& slot : kind.layout.slots) seen_[slot.quantity] = true;
  for (const std::string& name : std::exchange(kind.layout.names, {})) {
    if ((kind.has_counter || !kind.key.empty()) && names_.size() < kMostNames) names_.insert(name);
  }
  return kind;
}

bool EntryReader::recognise_trainer(std::string_view line) {
  if (trainers_ == nullptr || !matches(trainers_->any_mark, line)) return false;
  const auto found = std::ranges::find_if(trainers_->all, [&](const Trainer& trainer) {
    return !trainer.marks.empty() &&
           RE2::PartialMatch({line.data(), line.size()}, RE2(trainer.marks, RE2::Latin1));
  });
  if (found == trainers_->all.end()) return false;
  format_ = Format(found->description);
  format_.choose_fields(fields_);
  kinds_.clear();
  trainers_ = nullptr;
  return has_recognised_trainer_ = true;
}

/// Writes the named groups of the first pattern that matches as `name: value` pairs.
bool EntryReader::name_groups(std::string_view line) {
  for (const Regex& pattern : format_.patterns) {
    std::vector<re2::StringPiece> groups(pattern->NumberOfCapturingGroups() + 1);
    if (!pattern->Match({line.data(), line.size()}, 0, line.size(), RE2::UNANCHORED, groups.data(),
                        static_cast<int>(groups.size())))
      continue;
    rewritten_.clear();
    for (const auto& [index, name] : pattern->CapturingGroupNames()) {
      if (!groups[index].empty())
        rewritten_.append(name).append(": ").append(groups[index].data(), groups[index].size()) +=
            ", ";
    }
    return true;
  }
  return false;
}

void EntryReader::read_values(const Layout& layout, Entry& entry) {
  for (const Slot& slot : layout.slots) {
    std::optional<Number>& value = entry.values[slot.quantity];
    value = slot.read(skeleton_);
    if (slot.quantity == Quantity::loss) {
      entry.has_unreadable_loss = !value;
    } else if (value && !std::isfinite(value->value) && slot.quantity != Quantity::grad_norm) {
      entry.has_rounded_step |= slot.quantity == Quantity::step;
      value.reset();  // Trainers print `nan` for a speed that they have not measured yet.
    } else if (value && slot.quantity == Quantity::step && slot.factors.front() == 1 &&
               value->value != std::floor(value->value)) {
      value.reset();  // In `seconds for a step: 0.25`, the number is no count.
    }
    entry.has_unreadable_memory |= slot.quantity == Quantity::peak_memory && !value;
  }
  if (!entry.values[Quantity::peak_memory]) {
    const std::optional<Slot>& bare = layout.memory_without_unit;
    entry.has_unreadable_memory |=
        bare && !std::isfinite(bare->read(skeleton_).value_or(Number{NAN}).value);
  }
  for (const Slot& rival : layout.rival_losses) {
    const std::optional<Number> loss = rival.read(skeleton_);
    if (loss && !std::isfinite(loss->value)) entry.values[Quantity::loss] = loss;
  }
  // As seconds since 1970, such a time would be thousands of years ahead.
  constexpr double kLatestTime = 1e14;
  if (entry[Quantity::time] > kLatestTime) entry.values[Quantity::time]->value /= 1000;
  // Dates come in too many forms, so only the time of day is read.
  constexpr double kDay = 86400;
  if (std::optional<Number>& clock = entry.values[Quantity::clock]) {
    if (clock->value < std::exchange(latest_clock_, clock->value) - kDay / 2) ++days_;
    clock->value += days_ * kDay;
  }
}

/// A step rises from the first record on, and a rank or the number of a process does not.
void EntryReader::use_bare_count(const LineKind& kind, Entry& entry) {
  constexpr int kDecidingRecords = 3;
  const std::optional<double> count = entry[Quantity::bare_count];
  if (!count || entry[Quantity::step] || !kind.layout.has(Quantity::loss)) return;
  if (bare_counts_.size() > kMostNames) bare_counts_.clear();
  BareCounts& counts = bare_counts_[kind.key];
  if (++counts.records <= kDecidingRecords)
    counts.are_steps &= *count > std::exchange(counts.latest, *count);
  if (counts.are_steps && counts.records > 1)
    entry.values[Quantity::step] = entry.values[Quantity::bare_count];
}

void EntryReader::use_clock_above(const LineKind& kind, Entry& entry) {
  std::optional<Number>& clock = entry.values[Quantity::clock];
  // Above a single record, such a line is chance.
  if (!clock && kind.layout.has(Quantity::loss) &&
      std::exchange(had_clock_above_, clock_above_.has_value()))
    clock = clock_above_;
  clock_above_ = kind.layout.is_timestamp ? clock : std::nullopt;
}

void EntryReader::take_heading(const LineKind& kind, const Entry& entry) {
  const auto& values = entry.values;
  if (kind.layout.is_bar) return;
  if (values[Quantity::epoch] && !values[Quantity::step] && !kind.layout.is_evaluation)
    epoch_heading_ = {values[Quantity::epoch], values[Quantity::planned_epochs]};
  if (kind.has_counter && !kind.layout.is_evaluation && !clock_of_heading_)
    clock_of_heading_ = values[Quantity::clock];
  if (kind.layout.is_evaluation_title) is_under_evaluation_ = follows_heading_ = true;
  if (!values[Quantity::step]) return;
  step_heading_ = {values[Quantity::step], values[Quantity::planned_steps]};
  is_under_evaluation_ = kind.layout.is_evaluation && values[Quantity::planned_steps];
  follows_heading_ = !kind.layout.is_evaluation;
}

/// Keras prints the epoch on a line of its own, Composer the step, and many scripts `Validating`.
/// An epoch holds until the next one. The others hold for the next line and any indented lines.
void EntryReader::use_headings(const LineKind& kind, Entry& entry) {
  auto& values = entry.values;
  // A list of an evaluation's results may include the step, as in `  global_step = 300`.
  if (is_under_evaluation_ && kind.layout.is_indented && kind.has_counter &&
      is_assignment(skeleton_.text()))
    return;
  const bool is_below_heading = !kind.has_counter && (kind.layout.is_indented || follows_heading_);
  entry.follows_evaluation_title = follows_heading_ && is_under_evaluation_;
  follows_heading_ = false;
  if (!is_below_heading) {
    step_heading_ = {};
    is_under_evaluation_ = false;
  }
  if (kind.key.empty()) return take_heading(kind, entry);
  if (values[Quantity::loss]) {
    const std::optional<Number> clock = std::exchange(clock_of_heading_, std::nullopt);
    const bool is_timed =
        values[Quantity::clock] || values[Quantity::time] || kind.layout.has_speed();
    if (!is_timed && !values[Quantity::step]) values[Quantity::clock] = clock;
  }
  if (step_heading_.count && !values[Quantity::step]) {
    values[Quantity::step] = step_heading_.count;
    values[Quantity::planned_steps] = step_heading_.total;
  }
  if (!values[Quantity::epoch]) {
    values[Quantity::epoch] = epoch_heading_.count;
    values[Quantity::planned_epochs] = epoch_heading_.total;
  } else if (epoch_heading_.count && entry[Quantity::epoch] > epoch_heading_.count->value) {
    epoch_heading_.count = values[Quantity::epoch];  // The heading shares the record's line.
  }
}

}  // namespace runbench::general
