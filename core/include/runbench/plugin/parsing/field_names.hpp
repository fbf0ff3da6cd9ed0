// What the name of a logged value says about it, for parsers that do not know the trainer.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runbench/plugin/parsing/units.hpp"

namespace runbench::scan {

struct Meaning {
  enum class Role : std::uint8_t {
    none,
    step,
    planned_steps,
    epoch,
    loss,
    grad_norm,
    throughput,
    step_time,  ///< Its unit may be `it/s`, which `convert` turns into a time.
    time,       ///< A duration that may be that of one step, of several, or of the run so far.
    memory,
  };

  Role role = Role::none;
  /// Of several names with one role, the highest rank is the best. Two losses of the same rank are
  /// ambiguous.
  int rank = 0;
  std::string unit;  ///< Such as `tokens/s/device`, `ms` or `GiB`. It is empty if none is named.
  bool is_evaluation = false;
};

/// The words of a name in lower case. `train/TokensPerSec` and `train tokens/sec` both give
/// `train tokens per sec`.
class Words {
 public:
  explicit Words(std::string_view name) {
    const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
    const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
    while (!name.empty()) {
      const std::string_view gap = take_while(name, [](char c) { return !is_word(c) || c == '_'; });
      const char* const start = name.data();
      if (take_while(name, is_digit).empty()) {
        take_while(name, is_upper);
        take_while(name, is_lower);
        // `GiB` is one word, although it changes case twice.
        if (name.starts_with('B') && name.data() - start == 2) name.remove_prefix(1);
      }
      if (name.data() != start) add(lower_case({start, name.data()}), contains(gap, "/"));
    }
  }

  /// Whether the word is in `list`, whose words are separated by spaces.
  static bool is_in(std::string_view word, std::string_view list) {
    for (auto at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
      const std::size_t end = at + word.size();
      if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
    }
    return false;
  }

  bool has(std::string_view list) const { return !first_in(list).empty(); }
  bool ends_with(std::string_view list) const {
    return !words_.empty() && is_in(words_.back(), list);
  }

  /// Whether every word is in one of the lists.
  template <class... Lists>
  bool has_only(Lists... lists) const {
    return std::ranges::all_of(
        words_, [&](const std::string& word) { return (is_in(word, lists) || ...); });
  }

  std::string_view first_in(std::string_view list) const {
    const auto found =
        std::ranges::find_if(words_, [&](const std::string& word) { return is_in(word, list); });
    return found != words_.end() ? std::string_view(*found) : "";
  }

  /// Whether `per` stands before a word of the list.
  bool has_per(std::string_view list) const {
    const auto is_pair = [&](const auto& a, const auto& b) { return a == "per" && is_in(b, list); };
    return std::ranges::adjacent_find(words_, is_pair) != words_.end();
  }

 private:
  void add(std::string word, bool follows_slash) {
    const bool divides = follows_slash &&
                         is_in(word, "s sec secs second it iter iteration step batch epoch gpu") &&
                         !ends_with("train training loss trainer perf timing");
    if (divides) words_.emplace_back("per");
    // Names such as `trainloss` and `DLoss` have no mark between their words.
    for (const std::string_view tail : {"loss", "time"}) {
      if (word.size() <= tail.size() || !word.ends_with(tail)) continue;
      words_.push_back(word.substr(0, word.size() - tail.size()));
      word = tail;
    }
    words_.push_back(std::move(word));
  }

  std::vector<std::string> words_;
};

inline bool names_evaluation(const Words& words) {
  return words.has(
      "val vali valid validate validated validating validation eval evaluate evaluated evaluating "
      "evaluation evaluator test testing dev sanity predict predicting inference heldout holdout");
}

inline bool names_training(const Words& words) { return words.has("train training trn tr"); }

}  // namespace runbench::scan

namespace runbench::detail::naming {

using scan::Meaning;
using scan::Words;
using Role = Meaning::Role;

/// These words say where a value was logged, and nothing about the value.
inline constexpr std::string_view kFiller =
    "train training trn tr trainer metrics metric stats perf performance charts global reduced "
    "info root main the a an and at in is of on for with after was value";
inline constexpr std::string_view kStep =
    "step steps iter iters iteration iterations it itr batch batches minibatch update updates";
inline constexpr std::string_view kLatest = "current curr cur last latest instant";
inline constexpr std::string_view kMean =
    "avg ave average averaged mean running run moving smooth smoothed ema median overall";
inline constexpr std::string_view kSecond = "s sec secs second seconds";
inline constexpr std::string_view kTimeUnit =
    "s sec secs second seconds ms msec millisecond milliseconds us min mins minutes h hours";

inline Meaning as_loss(const Words& words) {
  constexpr std::string_view kTotal = "total tot all sum combined";
  // Some scripts say `cost` for the loss, and others for a duration, which then has a unit.
  if (words.has("cost") && words.has_only("cost epoch total", kFiller, kStep, kLatest, kMean))
    return {Role::loss, 3};
  if (words.has_only("nll xent cross entropy crossentropy", kFiller, kMean) &&
      words.has("nll xent cross crossentropy"))
    return {Role::loss, 0};
  const bool is_training_error = scan::names_training(words) && words.has("mse rmse bce");
  if ((!words.has("loss losses") && !is_training_error) ||
      words.has("scale scaler scaling weight weights coef coeff coefficient factor lambda best "
                "lowest min max std var time timing packet fn func function type ratio improved "
                "delta diff target threshold count tokens final"))
    return {};
  // An error may be only a metric, and a regulariser is never the main part.
  if (!words.has("loss losses") ||
      words.has("aux auxiliary z regularization balance balancing router"))
    return {Role::loss, 0};
  // `value_loss` is the critic's part in reinforcement learning, but `loss_value` is the whole.
  if (words.has("value") && !words.ends_with("value")) return {Role::loss, 1};
  if (words.has_only("loss lm", kFiller) && words.has("lm")) return {Role::loss, 2};
  if (!words.has_only("loss losses per epoch mini", kFiller, kStep, kLatest, kMean, kTotal))
    return {Role::loss, 1};  // It is one part of the loss.
  const bool is_mean = words.has(kMean) || words.has("epoch");
  const bool is_own = !is_mean && (words.has(kStep) || words.has(kLatest));
  return {Role::loss, 10 + (is_own ? 2 : 0) + (scan::names_training(words) ? 1 : 0) -
                          (words.has(kTotal) ? 2 : 0) - (is_mean ? 4 : 0)};
}

inline std::string work_unit(const Words& words) {
  if (words.has("tokens token tok toks tps tgs")) return "tokens/s";
  if (words.has("images image img imgs im")) return "images/s";
  if (words.has("words word wps")) return "words/s";
  if (words.has("sequences seqs seq sentences sents")) return "sequences/s";
  if (words.has("frames fps")) return "frames/s";
  return words.has("samples sample examples example ex items instances ips sps") ? "samples/s" : "";
}

inline Meaning as_rate(const Words& words) {
  const bool is_rate = words.has_per(kSecond) || words.has("tps tgs wps ips sps fps ups");
  if ((!is_rate && !words.has("throughput speed")) ||
      words.has("flop flops tflop tflops gflops mfu b kb mb gb gib mib bytes max min peak std data "
                "loader generation gen"))
    return {};
  const int rank = words.has(kMean) ? 4 : 8;
  std::string unit = work_unit(words);
  if (unit.empty() && is_rate && (words.has(kStep) || words.has("ups")))
    return {Role::step_time, rank - 1, "it/s"};
  // `speed: 0.5 s/step` is a time, and `throughput/total_tokens` is a count.
  if (!is_rate && !words.has_only("throughput speed per device gpu", kFiller, kMean, kLatest))
    return {};
  // A speed with no unit may as well be a time, for which lower is better.
  if (unit.empty())
    return is_rate || words.has("throughput") ? Meaning{Role::throughput, 1} : Meaning();
  const bool is_per_device = words.has("device gpu npu chip card tgs");
  return {Role::throughput, rank - (is_per_device ? 1 : 0),
          unit + (is_per_device ? "/device" : "")};
}

inline Meaning as_time(const Words& words) {
  constexpr std::string_view kTime = "time timer timing dt cost duration took taken used speed";
  constexpr std::string_view kSoFar =
      "elapsed total tot wall clock run cumulative spent stamp timestamp";
  constexpr std::string_view kBeside =
      "per epoch t rate completed complete finished done this one consumed consuming usage use "
      "spend take takes costs";
  const std::string unit(words.first_in(kTimeUnit));
  if (!words.has(kTime) && unit.empty() && !words.has("elapsed wall timestamp")) return {};
  if (!words.has_only(kBeside, kTime, kSoFar, kTimeUnit, kFiller, kStep, kLatest, kMean)) return {};
  if (words.has(kStep) || words.has("dt")) return {Role::step_time, words.has(kMean) ? 4 : 8, unit};
  return {Role::time, words.has(kSoFar) || scan::names_training(words) ? 1 : 2, unit};
}

inline Meaning as_memory(const Words& words) {
  if (!words.has("mem memory vram") || (words.has("system") && !words.has("gpu")) ||
      words.has("free available avail total capacity limit cpu host ram rss virtual swap "
                "percent pct util utilization per size retries ooms estimated model delta"))
    return {};
  const std::string_view unit = words.first_in("bytes kb kib mb mib gb gib");
  const int rank = words.has("max peak maximum")                      ? 3
                   : words.has("used usage allocated alloc reserved") ? 2
                                                                      : 1;
  if (unit.empty() || unit == "bytes") return {Role::memory, rank, std::string(unit)};
  return {Role::memory, rank, unit[0] == 'g' ? "GiB" : unit[0] == 'm' ? "MiB" : "KiB"};
}

inline Meaning as_counter(const Words& words) {
  const bool is_numbered = words.ends_with("idx index id no num number count");
  const bool is_epoch =
      words.ends_with("epoch epochs ep epo") || (is_numbered && words.has("epoch"));
  if (!is_epoch && !words.ends_with(kStep) && !(is_numbered && words.has(kStep))) return {};
  if (words.has("warmup micro skipped nan save saving logging log per accumulation accum best "
                "remaining every start decay tokens samples lr loss"))
    return {};
  if (words.has("max total") && words.ends_with("steps iters iterations updates epochs") &&
      !words.has("global"))
    return {is_epoch ? Role::none : Role::planned_steps, 1};
  if (is_epoch) return {Role::epoch, 1};
  if (words.has("global total num")) return {Role::step, 5};
  if (words.has("iter iters iteration iterations itr")) return {Role::step, 4};
  return {Role::step, words.has("step steps") ? 3 : 2};
}

inline Meaning as_grad_norm(const Words& words) {
  const bool is_norm =
      words.has("gnorm gradnorm") || (words.has("grad gradient") && words.has("norm"));
  return is_norm && words.has_only("gnorm gradnorm grad gradient norm total optim l 2", kFiller)
             ? Meaning{Role::grad_norm, 1}
             : Meaning();
}

}  // namespace runbench::detail::naming

namespace runbench::scan {

/// Whether the name is only that of training's steps, as `global step` is and `sampling step` is
/// not.
inline bool names_plain_step(const Words& words) {
  namespace naming = detail::naming;
  return words.has(naming::kStep) && words.has_only(naming::kStep, naming::kFiller, "num total");
}

/// Tells what a name such as `train/loss`, `CurrSamplesPerSec` or `step time (ms)` stands for. A
/// step's own value ranks above a mean, and a whole loss above its parts. This is too slow to call
/// for every line of a log.
inline Meaning meaning_of(std::string_view name) {
  namespace naming = detail::naming;
  const Words words(name);
  Meaning meaning;
  for (const auto rule : {naming::as_loss, naming::as_rate, naming::as_time, naming::as_memory,
                          naming::as_grad_norm, naming::as_counter}) {
    if (meaning.role == Meaning::Role::none) meaning = rule(words);
  }
  meaning.is_evaluation = names_evaluation(words);
  return meaning;
}

}  // namespace runbench::scan
