#include "layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "fields.hpp"
#include "meanings.hpp"
#include "phrases.hpp"
#include "runbench/plugin/parsing/field_names.hpp"

namespace runbench::general {
namespace {

using Role = scan::Meaning::Role;
using scan::Words;

bool names_data_time(const Words& words) {
  return words.has("data reader") && words.has_only("data reader time cost load loading avg t");
}

class LayoutBuilder {
 public:
  LayoutBuilder(std::string_view skeleton, const Format& format)
      : skeleton_(skeleton), format_(format), fields_(fields_in(skeleton)) {}

  Layout build() && {
    layout_.is_indented = !skeleton_.empty() && scan::is_blank(skeleton_.front());
    layout_.is_timestamp = is_only_timestamp(skeleton_);
    layout_.is_closing = is_closing(skeleton_);
    layout_.is_bar = fields_.bar_index.has_value();
    if (is_marked_as_evaluation(skeleton_)) fixed_label_ = label_ = Label::evaluation;
    for (const Field& field : fields_.all) read(field);
    settle_losses();
    settle_labels();
    keep_useful_timers();
    return std::move(layout_);
  }

 private:
  void read(const Field& field) {
    is_in_list_of_losses_ |= Words(field.lead).ends_with("loss losses");
    scan::Meaning meaning =
        meaning_by_initial(field, fields_).value_or(meaning_of_field(field, is_in_list_of_losses_));
    // In `Batch 0.81 (0.85)`, a meter with a counter's name shows the time of a step.
    if (meaning.role == Role::step && !field.is_whole && fields_.has_mean(field))
      meaning = scan::meaning_of(fmt::format("step time {}", field.unit));
    follow_labels(field, meaning);
    if (field.index == fields_.line_number_index) return;
    if (!field.name.empty()) layout_.names.emplace_back(field.name);
    const Words words(field.name);
    note_signs(field, meaning, words);
    note_form(field, meaning);
    if (std::optional<Slot> timer = slot_for_timer(field, meaning, format_))
      timers_.push_back(std::move(*timer));
    const bool is_evaluation = meaning.is_evaluation || fixed_label_ == Label::evaluation ||
                               (label_ == Label::evaluation && !scan::names_training(words));
    if (read_described(field, meaning, is_evaluation)) return;
    if (field.index == fields_.bar_index)
      return add_counter(Quantity::step, field, kRankOfBarCount);
    if (is_elapsed_time_without_rate(field)) {
      if (!is_evaluation)
        add_measurement(Quantity::time, field, {Role::time, kRankOfTimeSoFar, "s"});
      return;
    }
    if (field.has_date || (field.is_clock && (meaning.role == Role::none || field.name.empty())))
      return read_timestamp(field, words);
    if (read_counter(field, meaning, words)) return;
    if (is_evaluation) {
      layout_.has_evaluation_loss |= meaning.role == Role::loss;
    } else {
      read_measurement(field, meaning, words);
    }
  }

  /// Finds the first time of `[00:03<00:07]`, with which Ignite's bar ends.
  bool is_elapsed_time_without_rate(const Field& field) const {
    const Field* next = fields_.neighbour(field, 1);
    return field.is_clock && next != nullptr && next->lead == "<" && next == &fields_.all.back() &&
           fields_.tail.starts_with(']');
  }

  void note_signs(const Field& field, const scan::Meaning& meaning, const Words& words) {
    layout_.shows_optimiser |= words.has("lr lrate learning mfu grad gnorm");
    const bool is_time = meaning.role == Role::time || meaning.role == Role::step_time;
    layout_.has_step_meter |=
        (is_time && fields_.has_mean(field)) || names_data_time(words) || words.has("mfu");
  }

  void note_form(const Field& field, const scan::Meaning& meaning) {
    if (field.has_date || field.is_clock || (field.name.empty() && field.unit.empty())) return;
    constexpr std::size_t kPrime = 31;
    if (!field.name.empty())
      layout_.form = layout_.form * kPrime + std::hash<std::string_view>()(field.name);
    if (meaning.role == Role::step || meaning.role == Role::epoch || field.has_total) return;
    const bool is_loss = meaning.role == Role::loss ||
                         std::ranges::count(format_.rules[Quantity::loss].names, field.name) > 0;
    Slot& number =
        layout_.numbers.emplace_back(slot_for(is_loss ? Quantity::loss : Quantity{}, field, 0));
    number.is_measurement = !meaning.is_evaluation && meaning.role != Role::none;
    number.is_rarely_thousands =
        !meaning.is_evaluation &&
        (is_loss || (meaning.role == Role::step_time && meaning.unit == "s") ||
         field.unit == "s/it" || (meaning.role == Role::memory && meaning.unit == "GiB"));
  }

  void keep_useful_timers() {
    if (std::ranges::none_of(layout_.slots, &Slot::lacks_unit)) return;
    for (Slot& timer : timers_) offer(std::move(timer));
  }

  /// A word such as `Test` applies to the fields after it. In the name of a value, it does so only
  /// if that value is the line's first, as in `Test acc: 0.9, loss: 2.5`.
  void follow_labels(const Field& field, const scan::Meaning& meaning) {
    const bool is_title = !has_measurement_ && !scan::contains(field.name, "_") &&
                          (field.is_whole || is_first_value(field, meaning));
    const bool is_counter = meaning.role == Role::step || meaning.role == Role::epoch;
    for (const std::string_view text : {field.lead, is_title || is_counter ? field.name : ""}) {
      if (const Label label = label_in(text); label != Label::none) label_ = label;
    }
    if (has_measurement_) return;
    first_label_ = label_;
    if (fields_.bar_index && field.index <= *fields_.bar_index)
      title_.append(field.lead).append(" ").append(field.name) += ' ';
  }

  bool is_first_value(const Field& field, const scan::Meaning& meaning) const {
    const auto is_value = [](const Field& one) { return !one.is_whole && !one.name.empty(); };
    return meaning.role != Role::loss && !Words(field.name).has("best") &&
           std::none_of(fields_.all.data(), &field, is_value);
  }

  bool read_described(const Field& field, const scan::Meaning& meaning, bool is_evaluation) {
    for (std::size_t i = 0; i < kDescribedNames.size(); ++i) {
      const auto quantity = static_cast<Quantity>(i);
      const std::vector<std::string>& names = format_.rules[quantity].names;
      const auto named = std::ranges::find_if(
          names, [&](const std::string& name) { return is_named(field, name); });
      if (named == names.end()) continue;
      const int rank = kRankOfDescribed - static_cast<int>(named - names.begin());
      if (quantity == Quantity::step || quantity == Quantity::epoch) {
        add_counter(quantity, field, rank);
      } else if (!is_evaluation || (meaning.is_evaluation && field.name == *named)) {
        add_measurement(quantity, field, {meaning.role, rank, meaning.unit});
      }
      return true;
    }
    return false;
  }

  /// The last time before the values is the job's own, since Docker or CI may put another in front.
  void read_timestamp(const Field& field, const Words& words) {
    const bool is_prefix = std::ranges::all_of(layout_.slots, [](const Slot& slot) {
      return slot.quantity == Quantity::clock || slot.quantity == Quantity::rank;
    });
    if (field.factors.size() == 3 && (is_prefix || field.has_date) &&
        !words.has("eta remaining remain left finish end"))
      offer(slot_for(Quantity::clock, field, is_prefix ? static_cast<int>(field.index) : -1));
  }

  bool read_counter(const Field& field, const scan::Meaning& meaning, const Words& words) {
    if (meaning.role == Role::epoch) {
      if (!words.has("epochs") || field.has_total) add_counter(Quantity::epoch, field, 2);
      layout_.title = std::hash<std::string>()(fmt::format("{}{}", field.lead, field.name));
    } else if (meaning.role == Role::step) {
      read_step(field, meaning.rank);
    } else if (meaning.role == Role::planned_steps) {
      offer(slot_for(Quantity::planned_steps, field, 0));
    } else if (words.ends_with("rank") && field.is_whole) {
      offer(slot_for(Quantity::rank, field, 0));
    } else {
      return meaning.role == Role::none && read_unnamed_counter(field, words);
    }
    return true;
  }

  void read_step(const Field& field, int rank) {
    const auto other = std::ranges::find(layout_.slots, Quantity::step, &Slot::quantity);
    if (other != layout_.slots.end() && other->is_whole) {
      // In `step: 10 iter: 0.71`, the second field is a time.
      if (!field.is_whole) return;
      // In `iteration 2, step 10/500`, the first field counts epochs.
      if (field.has_total && !layout_.has(Quantity::planned_steps) &&
          !layout_.has(Quantity::epoch) && Words(other->name).ends_with("iter iteration")) {
        other->quantity = Quantity::epoch;
        other->rank = 1;
      }
    }
    add_counter(Quantity::step, field, rank);
  }

  /// Reads the counters of `[3/20]`, `[1/5][3/20]`, `Train: 1 [3/20]`, `Train 1` and `[1, 200]`.
  /// A number on its own, as in `[200]`, may be a step as well as a rank or a process.
  bool read_unnamed_counter(const Field& field, const Words& words) {
    const bool is_title =
        words.has_only("train training epoch iter progress info") || label_ == Label::evaluation;
    if (!field.is_whole || !is_title || !field.unit.empty() || has_measurement_) return false;
    const Field* next = fields_.neighbour(field, 1);
    const Field* previous = fields_.neighbour(field, -1);
    const auto is_pair = [&](const Field* first, const Field* second) {
      return first != nullptr && second != nullptr && second->is_whole && second->name.empty() &&
             second->lead == "," && first->name.empty() && scan::contains(skeleton_, "[\1,");
    };
    const bool precedes_count = next != nullptr && next->is_whole && next->has_total &&
                                next->name.empty() && (field.has_total || !field.name.empty());
    const bool precedes_value =
        words.ends_with("train") && !field.has_total && next != nullptr && !next->is_whole;
    if (!layout_.has(Quantity::epoch) &&
        (precedes_count || precedes_value || is_pair(&field, next))) {
      add_counter(Quantity::epoch, field, 1);
    } else if (field.has_total || is_pair(previous, &field)) {
      add_counter(Quantity::step, field, 1);
    } else if (next != nullptr && !next->is_whole && !next->name.empty()) {
      offer(slot_for(Quantity::bare_count, field, 0));
    }
    return true;
  }

  void add_counter(Quantity quantity, const Field& field, int rank) {
    Slot slot = slot_for(quantity, field, rank);
    // Several steps share a rounded count such as `12K`, so it gets no value.
    if (field.factors.front() != 1 && rank != kRankOfBarCount) slot.factors = {NAN};
    if (rank == kRankOfBarCount || rank == 1) slot.name.clear();
    if (!offer(std::move(slot))) return;
    const auto total =
        quantity == Quantity::step ? Quantity::planned_steps : Quantity::planned_epochs;
    std::erase_if(layout_.slots,
                  [&](const Slot& old) { return old.quantity == total && old.rank > 0; });
    if (field.has_total) offer({.quantity = total, .rank = rank, .index = field.index + 1});
  }

  void read_measurement(const Field& field, scan::Meaning meaning, const Words& words) {
    // tqdm's unit is whatever the script calls one step.
    const bool is_bar_rate = layout_.is_bar && field.name.empty() && meaning.unit.empty() &&
                             (field.unit.ends_with("/s") || field.unit.starts_with("s/"));
    if (is_bar_rate) meaning = {Role::step_time, 7, field.unit.ends_with("/s") ? "it/s" : "s"};
    if (fields_.is_mean_of_previous(field) || is_part_of_name(field, meaning)) return;
    if (field.unit.ends_with("s/sample")) {
      if (std::optional<Slot> slot = slot_for_time_per_sample(field)) offer(std::move(*slot));
      return;
    }
    switch (meaning.role) {
      case Role::loss: return add_measurement(Quantity::loss, field, meaning);
      case Role::throughput: return add_measurement(Quantity::throughput, field, meaning);
      case Role::step_time: return add_measurement(Quantity::step_time, field, meaning);
      case Role::memory: return add_measurement(Quantity::peak_memory, field, meaning);
      case Role::grad_norm: return add_measurement(Quantity::grad_norm, field, meaning);
      case Role::time:
        if (!layout_.is_bar) add_measurement(Quantity::time, field, meaning);
        return;
      default:
        layout_.has_score |= names_score(field.name);
        if (!field.is_whole && field.unit.empty() && may_name_loss(field.name) &&
            !Words(field.lead).has("evaluating validating testing") && !names_data_time(words))
          layout_.other_values.push_back(slot_for(Quantity::loss, field, 0));
        if (!field.is_whole && field.unit.empty() && scan::lower_case(field.name) == "total")
          total_ = slot_for(Quantity::loss, field, kRankOfPart + 1);
        if (words.has("reward rewards") &&
            !words.has("chosen rejected margins accuracies std max min"))
          offer(slot_for(Quantity::reward, field, 0));
    }
  }

  void add_measurement(Quantity quantity, const Field& field, const scan::Meaning& meaning) {
    std::optional<Slot> slot = converting_slot_for(quantity, field, meaning, format_);
    if (!slot && quantity == Quantity::peak_memory)
      layout_.memory_without_unit = slot_for(quantity, field, meaning.rank);
    if (!slot) return;
    if (layout_.is_bar && field.name.empty() && slot->rank < kRankOfBarCount)
      slot->name = "progress bar";
    has_measurement_ |= quantity != Quantity::time && quantity != Quantity::peak_memory;
    has_training_name_ |= scan::names_training(Words(field.name));
    if (quantity == Quantity::loss && is_allowed(*slot)) losses_.push_back(*slot);
    offer(std::move(*slot));
  }

  /// Where a description names the field of a quantity, no other field gives that quantity.
  bool is_allowed(const Slot& slot) const {
    const Quantity quantity = slot.quantity == Quantity::time ? Quantity::step_time : slot.quantity;
    return format_.rules[quantity].names.empty() || slot.is_described();
  }

  /// Keeps the slot, unless the line has one of at least that rank. Returns whether it did.
  bool offer(Slot slot) {
    if (!is_allowed(slot)) return false;
    const auto old = std::ranges::find(layout_.slots, slot.quantity, &Slot::quantity);
    if (old != layout_.slots.end() && old->rank >= slot.rank) return false;
    (old == layout_.slots.end() ? layout_.slots.emplace_back() : *old) = std::move(slot);
    return true;
  }

  void settle_losses() {
    const Slot* best = layout_.find(Quantity::loss);
    if (best == nullptr || best->is_described()) return;
    if (best->rank > kRankOfPart) return choose_among_whole_losses(*best);
    if (total_ && losses_.size() > 1 && offer(*total_)) return;
    for (Slot& loss : losses_) {
      // Beside a named part such as `kl_loss`, an error such as `nll` may be the main one.
      const bool may_be_main = best->rank < kRankOfPart && !Words(loss.name).has("loss losses");
      if ((loss.rank == best->rank || may_be_main) && loss.name != best->name)
        layout_.rival_losses.push_back(std::move(loss));
    }
  }

  /// Beside `loss` alone, `total_loss` may be a sum over steps. Beside a further part it is theirs.
  /// In `loss 2.5 train_loss 2.9 val_loss 3.0`, the last two come from the latest evaluation.
  void choose_among_whole_losses(const Slot& best) {
    auto better = std::ranges::find_if(losses_, [](const Slot& loss) {
      return loss.rank > kRankOfPart && Words(loss.name).has("total");
    });
    const auto is_part = [](const Slot& loss) { return loss.rank <= kRankOfPart; };
    if (better == losses_.end() || std::none_of(losses_.begin(), better, is_part)) {
      if (layout_.is_bar || !layout_.has_evaluation_loss || best.name != "train_loss") return;
      better = std::ranges::find(losses_, "loss", &Slot::name);
    }
    if (better != losses_.end())
      *std::ranges::find(layout_.slots, Quantity::loss, &Slot::quantity) = *better;
  }

  /// The mean speed since the start is that of training, even beside a validation loss.
  bool has_running_mean() const {
    return std::ranges::any_of(layout_.slots, [&](const Slot& slot) {
      return format_.rules[slot.quantity].is_running_mean;
    });
  }

  void settle_labels() {
    const bool has_loss = layout_.has(Quantity::loss);
    layout_.is_evaluation_title = is_evaluation_title(skeleton_);
    layout_.is_training_title = is_training_title(skeleton_);
    layout_.is_evaluation = !has_loss && !has_running_mean() &&
                            (layout_.has_evaluation_loss || first_label_ == Label::evaluation ||
                             (fields_.all.empty() && label_in(fields_.tail) == Label::evaluation));
    layout_.is_training = first_label_ == Label::training || has_training_name_ ||
                          layout_.has(Quantity::epoch) ||
                          (layout_.is_bar && layout_.shows_optimiser);
    layout_.mentions_epoch = scan::contains(scan::lower_case(skeleton_), "epoch");
    layout_.says_training = first_label_ == Label::training;
    if (!has_loss) drop_other_work();
  }

  /// `Saved epoch 3 in 2.5 s` neither begins nor times an epoch, and a bar such as `Map` is no
  /// step.
  void drop_other_work() {
    if (layout_.is_bar) {
      const bool is_untitled = Words(title_).has_only(
          "step steps iter iteration iterations batch batches progress epochs");
      const bool counts_bytes = scan::contains(skeleton_, "B/s]");
      if (counts_bytes || (!is_untitled && (!layout_.is_training || mentions_other_work(title_))))
        layout_.slots.clear();
    } else if (!layout_.has(Quantity::step) && mentions_other_work(skeleton_)) {
      std::erase_if(layout_.slots, [](const Slot& slot) {
        return slot.quantity == Quantity::time || slot.quantity == Quantity::epoch ||
               (slot.quantity == Quantity::throughput && !slot.is_described());
      });
    }
  }

  std::string_view skeleton_;
  const Format& format_;
  Fields fields_;
  Layout layout_;
  std::string title_;  ///< The words before the bar.
  std::vector<Slot> losses_;
  std::vector<Slot> timers_;
  std::optional<Slot> total_;  ///< Beside several losses, a field called `total` is their sum.
  Label label_ = Label::none;  ///< The label of the field being read.
  Label first_label_ = Label::none;  ///< The label of the first measurement.
  Label fixed_label_ = Label::none;
  /// The line has begun one, as in `loss {nll 1.5, total 2.5}`.
  bool is_in_list_of_losses_ = false;
  bool has_measurement_ = false;
  bool has_training_name_ = false;
};

}  // namespace

const Slot* Layout::find(Quantity quantity) const {
  const auto found = std::ranges::find(slots, quantity, &Slot::quantity);
  return found != slots.end() ? &*found : nullptr;
}

Layout layout_of(std::string_view skeleton, const Format& format) {
  return LayoutBuilder(skeleton, format).build();
}

}  // namespace runbench::general
