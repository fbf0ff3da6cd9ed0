#include "records.hpp"

#include <algorithm>

#include "formats/quantity.hpp"
#include "formats/text.hpp"

namespace runbench::graphcore {
namespace {

/// The piece without a last number that another instance may have cut short.
std::string_view intact_text(const Piece& piece) {
  if (!piece.is_interrupted) return piece.text;
  return piece.text.substr(0, piece.text.find_last_not_of("0123456789.+-e") + 1);
}

/// The N of `INFO batch N:`, which has a capital before SDK 3.0.
std::optional<std::int64_t> batch_in(std::string_view text) {
  const std::string_view message = scan::trimmed(scan::after(text, " INFO ").value_or(""));
  if (!message.starts_with("batch ") && !message.starts_with("Batch ")) return std::nullopt;
  std::string_view rest = message.substr(message.find(' '));
  const std::optional<Number> batch = scan::take_number(rest);
  return rest.starts_with(':') ? scan::as_step(batch) : std::nullopt;
}

bool has_sample_rate(std::string_view text) {
  const std::string_view rest = scan::trimmed(scan::after(text, "throughput:").value_or(""));
  const std::string_view value = formats::first_word(rest);
  return scan::contains(value, "samples/sec") ||
         scan::trimmed(rest.substr(value.size())).starts_with("samples/sec");
}

/// The time that a progress bar has taken, from its `[1:02:03<00:00]` or `[02:03<00:00]`.
std::optional<Number> elapsed_seconds(std::string_view bar) {
  std::string_view rest = scan::after(bar, "[").value_or("");
  double seconds = 0;
  while (const std::optional<Number> part = scan::take_number(rest)) {
    seconds = seconds * 60 + part->value;
    if (rest.starts_with('<')) return Number{seconds};
    if (!rest.starts_with(':')) break;
    rest.remove_prefix(1);
  }
  return std::nullopt;
}

}  // namespace

[[gnu::flatten]] const Record* RecordReader::read(const Piece& piece) {
  const std::string_view text = intact_text(piece);
  if (!scan::contains(text, "throughput:")) return nullptr;
  record_.step = batch_in(text);
  if (!record_.step && !has_sample_rate(text)) return nullptr;
  record_.is_progress_bar = scan::contains(text, "%|");
  record_.fields.clear();
  record_.unreadable.clear();
  formats::for_each_key(text, [&](std::string_view key, std::string_view rest) {
    const std::optional<Number> number = formats::number_in(rest);
    if (!number) {
      if (rest.empty()) return;  // Another instance cut the record short.
      if (key == kThroughput)
        record_.unreadable.emplace_back(kThroughput, formats::first_word(rest));
      if (key == "loss" || key == "Loss")
        record_.unreadable.emplace_back("loss", formats::first_word(rest));
    } else if (key == "Step") {
      record_.step = scan::as_step(number);
    } else if (!key.ends_with("___cls_loss")) {  // Keras's second name for mlm_loss and nsp_loss.
      set(key, *number);
    }
  });
  return &record_;
}

void RecordReader::set(std::string_view key, Number number) {
  const bool has_capital = std::ranges::any_of(key, [](char c) { return c >= 'A' && c <= 'Z'; });
  const std::uint32_t metric =
      (has_capital ? metrics_.add(formats::lower_case(key)) : metrics_.add(key)).index;
  if (metric >= places_.size()) places_.resize(metric + 1);
  std::size_t& place = places_[metric];
  std::vector<Field>& fields = record_.fields;
  if (place < fields.size() && fields[place].metric == metric) {
    fields[place].number = number;
  } else {
    place = fields.size();
    fields.emplace_back() = {metric, number};
  }
}

std::optional<Number> lone_loss_in(const Piece& piece) {
  return scan::field(intact_text(piece), "[INFO] loss:");
}

std::optional<Number> compile_seconds_in(const Piece& piece) {
  const std::string_view text = intact_text(piece);
  if (const auto bar = scan::after(text, "Graph compilation: 100%")) return elapsed_seconds(*bar);
  if (const auto seconds = scan::field(text, "Compiled/Loaded model in")) return seconds;
  return scan::field(text, "Compilation Time");
}

}  // namespace runbench::graphcore
