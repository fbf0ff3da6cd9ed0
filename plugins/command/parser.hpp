#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "epochs.hpp"
#include "pattern.hpp"
#include "runbench/plugin/parsing.hpp"
#include "value_reader.hpp"

namespace runbench::command {

inline std::optional<Pattern> if_given(const Value& pattern, Pattern::Groups groups) {
  return pattern.is_null() ? std::nullopt : std::optional(Pattern(pattern, groups));
}

/// tqdm prints `s/it` in place of `it/s` once a step takes more than a second. If the pattern asks
/// for the other form, this returns the line with its rate in that form.
inline std::optional<std::string> with_rate_inverted(std::string_view line,
                                                     const Pattern& pattern) {
  const bool wants_rate = scan::contains(pattern.text(), "it/s");
  if (!scan::contains(line, wants_rate ? "s/it" : "it/s")) return std::nullopt;
  const std::optional<scan::ProgressBar> bar = scan::progress_bar_in(line);
  const std::string_view unit = wants_rate ? "it/s" : "s/it";
  const std::optional<Number> rate = bar ? scan::number_in(bar->rate, unit) : std::nullopt;
  if (!rate) return std::nullopt;
  const std::size_t start = bar->rate.data() - line.data();
  return fmt::format("{}{:.6f}{}{}", line.substr(0, start), rate->value, unit,
                     line.substr(start + bar->rate.size()));
}

inline bool reads_bar_rate(const Pattern& pattern) {
  return scan::contains(pattern.text(), "it/s") || scan::contains(pattern.text(), "s/it");
}

inline bool names_evaluation(std::string_view line) {
  static const Pattern words(
      R"((?i)(?:^|[^a-z])(?:val|valid|validat[a-z]+|eval|evaluat[a-z]+|test|testing|predict[a-z]*)"
      R"(|generat[a-z]+|infer[a-z]*|decod(?:e|ing)|sampling))"
      R"((?:$|[^a-z_/]))",
      Pattern::Groups::any);
  return words.find(line).has_value();
}

/// Reads the metrics that the user declared. Its settings are `{patterns: {NAME: PATTERN}, json:
/// {NAME: KEY}, units: {NAME: UNIT}, step: PATTERN, done: PATTERN}`.
class PatternParser final : public LogParser {
 public:
  explicit PatternParser(const Value& settings)
      : step_(if_given(settings["step"], Pattern::Groups::one)),
        done_(if_given(settings["done"], Pattern::Groups::any)) {
    const auto values_of = [&](const std::string& name) {
      const Value& unit = settings["units"][name];
      return ValueReader(name, unit.is_null() ? "" : unit.text());
    };
    for (const auto& [name, pattern] : settings["patterns"].map())
      sources_.push_back({name, if_given(pattern, Pattern::Groups::one), {}, values_of(name)});
    for (const auto& [name, key] : settings["json"].map())
      sources_.push_back({name, std::nullopt, key.text(), values_of(name)});
    for (Source& source : sources_)
      source.reads_bar_rate = source.pattern && reads_bar_rate(*source.pattern);
    reads_json_ = !settings["json"].map().empty();
  }

  void parse(std::string_view line, Samples& out) override {
    if (reads_json_) scan::find_json(line, record_);
    epochs_.read(line);
    Line current{line};
    for (Source& source : sources_) {
      if (source.pattern) {
        if (!match(source, line, current, out)) match_other_forms(source, current, out);
      } else if (const scan::Field* member = member_at(source.key); member != nullptr) {
        add(source, member->text, {}, current, out);
      }
    }
    if (current.has_step || current.is_bar) {
      epochs_.note_step(current.reaches_total);
    } else if (!current.is_examined) {
      epochs_.note_message(line);
    }
    if (done_ && done_->find(line)) steps_.complete(out);
  }

  void finish(Samples& out) override {
    if (done_ && !steps_.is_complete())
      out.cut_short(fmt::format("no line matches the closing pattern '{}'", done_->text()));
  }

 private:
  struct Source {
    std::string name;
    std::optional<Pattern> pattern;  ///< It is absent for a JSON key.
    std::string key;
    ValueReader values;
    bool reads_bar_rate = false;
    std::int64_t lines = 0;      ///< The number of its values, apart from those in progress bars.
    std::int64_t bar_steps = 0;  ///< `bar_steps_` at its latest value in a bar.
    std::int64_t latest_step = 0;
    std::optional<double> latest_value;
  };

  /// The line being parsed. It is searched for a bar only once a metric is found in it.
  struct Line {
    std::string_view text;
    bool is_examined = false;
    bool is_bar = false;
    bool has_step = false;
    bool reaches_total = false;  ///< Its step or bar is the last of a printed total.
  };

  /// Every match counts, because ranks that write at the same time join their lines.
  bool match(Source& source, std::string_view text, Line& line, Samples& out) {
    std::size_t start = 0;
    while (start < text.size()) {
      const std::optional<Pattern::Match> found = source.pattern->find(text, start);
      if (!found) break;
      const std::string_view rest = text.substr(found->end);
      const bool ends_match = found->group.data() + found->group.size() == rest.data();
      if (!found->group.empty()) add(source, found->group, ends_match ? rest : "", line, out);
      start = std::max(start + 1, found->end);
    }
    return start > 0;
  }

  void add(Source& source, std::string_view text, std::string_view following, Line& line,
           Samples& out) {
    examine(line, out);
    const std::optional<Number> number = source.values.read(text, following, out);
    if (!number) {
      // A bar shows `?` for its rate until it has timed a step.
      if (!line.is_bar || !text.starts_with('?')) out.unreadable(source.name, text);
      return;
    }
    if (!line.is_bar) ++source.lines;
    source.bar_steps = line.is_bar ? bar_steps_ : source.bar_steps;
    const std::int64_t step =
        step_ ? step_in(line, out).value_or(-1) : source.lines + source.bar_steps;
    const bool is_repaint =
        line.is_bar && step == source.latest_step && number->value == source.latest_value;
    if (is_repaint) return;
    source.latest_value = number->value;
    if (step >= 0 && step < std::exchange(source.latest_step, step))
      out.warn(
          "the steps go back, as when a job resumes from a checkpoint; all their values count");
    out.add(source.name, *number, {.step = step, .phase = phase_of(source, line)});
    if (source.name == "loss") add_reward(line, step, out);
  }

  /// A pattern that is written for a healthy run's values misses those that matter most: the rate
  /// of a slow step, and a loss of `nan`.
  void match_other_forms(Source& source, Line& line, Samples& out) {
    if (source.reads_bar_rate) {
      if (const auto inverted = with_rate_inverted(line.text, *source.pattern))
        match(source, *inverted, line, out);
    }
    if (!source.name.ends_with("loss") && !source.name.ends_with("grad_norm")) return;
    if (const auto word = source.pattern->find_non_number(line.text))
      add(source, *word, {}, line, out);
  }

  void examine(Line& line, Samples& out) {
    if (std::exchange(line.is_examined, true)) return;
    const std::optional<scan::ProgressBar> bar = scan::progress_bar_in(line.text);
    line.is_bar = bar.has_value();
    constexpr double kLongestAdvance = 1e9;  // A damaged count must not overflow the sum.
    if (!bar) return watch_count(line, out);
    bar_steps_ += std::llround(std::min(bars_.advance(*bar), kLongestAdvance));
    if (bar->total == latest_bar_.total && bar->count < latest_bar_.count &&
        !latest_bar_.is_finished() && !epochs_.has_new_epoch())
      out.count_went_back();
    line.reaches_total = bar->is_finished();
    latest_bar_ = {.count = bar->count, .total = bar->total};
  }

  /// Without a step pattern, values are numbered in order. The count that the line prints, or else
  /// its epoch, still shows whether the job started again.
  void watch_count(Line& line, Samples& out) {
    if (step_) return;
    if (const std::optional<PrintedCount> count = count_in(line.text)) {
      if (counts_.goes_back_to(count->number) && !epochs_.has_new_epoch() &&
          !names_evaluation(line.text))
        out.count_went_back();
      line.has_step = true;
      line.reaches_total = count->reaches_total;
    } else if (const std::optional<double> epoch = epoch_in(line.text)) {
      if (epoch_counts_.goes_back_to(*epoch)) out.count_went_back();
    }
  }

  /// A loss around 0 is healthy in reinforcement learning. The core recognises such a run by its
  /// reward, so a reward beside the loss is read even if the user did not declare it.
  void add_reward(const Line& line, std::int64_t step, Samples& out) const {
    const std::optional<Number> reward = scan::field(line.text, "reward");
    if (reward && std::ranges::count(sources_, "reward", &Source::name) == 0)
      out.add("reward", *reward, {.step = step});
  }

  /// The pattern of a speed often matches the lines of an evaluation too. Those have no training
  /// loss, so they must not be taken for steps from which the loss has disappeared.
  Phase phase_of(const Source& source, const Line& line) {
    if (source.name.ends_with("loss")) {
      values_since_loss_ = 0;
      return Phase::training;
    }
    const bool lacks_loss = values_since_loss_ && ++*values_since_loss_ >= sources_.size();
    return lacks_loss && names_evaluation(line.text) ? Phase::evaluation : Phase::training;
  }

  /// A key with dots names a member that has them, or else a path into nested objects.
  const scan::Field* member_at(std::string_view key) {
    for (const scan::Record* record = &record_;; record = &nested_) {
      if (const scan::Field* member = record->find(key)) return member;
      const std::size_t dot = key.find('.');
      const scan::Field* outer = record->find(key.substr(0, dot));
      if (outer == nullptr || outer->type != scan::Field::Type::map) return nullptr;
      scan::read_json(outer->text, nested_);
      key.remove_prefix(dot + 1);
    }
  }

  std::optional<std::int64_t> step_in(Line& line, Samples& out) {
    const std::optional<Pattern::Match> found = step_->find(line.text);
    const auto step = found ? scan::as_step(scan::number(found->group)) : std::nullopt;
    if (!step) return std::nullopt;
    line.has_step = true;
    line.reaches_total |= is_total(*step, {found->group.end(), line.text.end()});
    const auto update =
        steps_.observe({.number = *step, .has_new_epoch = epochs_.has_new_epoch()}, out);
    if (update.has_restarted) {
      for (Source& source : sources_) source.latest_step = -1;
    }
    return update.step;
  }

  std::vector<Source> sources_;
  bool reads_json_ = false;
  scan::Record record_;
  scan::Record nested_;
  std::optional<std::size_t> values_since_loss_;  ///< It is empty until a loss has been read.
  scan::BarCounter bars_;
  scan::ProgressBar latest_bar_;  ///< Its text is left out.
  std::int64_t bar_steps_ = 0;    ///< How far the bars that hold a metric have advanced, in all.
  std::optional<Pattern> step_;
  std::optional<Pattern> done_;
  EpochWatch epochs_;
  CountWatch counts_;
  CountWatch epoch_counts_;
  scan::StepTracker steps_{scan::StepTracker::LowerStep::next_epoch};
};

}  // namespace runbench::command
