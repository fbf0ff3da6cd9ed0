#include "pieces.hpp"

#include <algorithm>
#include <iterator>
#include <string>

#include "runbench/plugin/parsing/field_names.hpp"
#include "skeleton.hpp"

namespace runbench::general {
namespace {

/// Returns where a message or another bar begins after the tqdm bar at `bar`, or else the end.
std::size_t end_of_bar(std::string_view line, std::size_t bar) {
  std::size_t end = line.find(" [", bar);
  for (int depth = 0; end < line.size() && (depth > 0 || line[end - 1] != ']'); ++end)
    depth += line[end] == '[' ? 1 : line[end] == ']' ? -1 : 0;
  if (end >= line.size()) return line.size();
  // Some scripts go on with the bar's own values, as in `] loss: 2.5`.
  const char next = line[end];
  const bool is_glued = is_letter(next) || scan::is_digit(next) || next == '[' || next == '{' ||
                        scan::contains(line.substr(end), "%|");
  return is_glued ? end : line.size();
}

std::string letters_up_to_loss(std::string_view text) {
  std::string letters;
  std::ranges::copy_if(text.substr(0, text.find("oss")), std::back_inserter(letters), is_letter);
  return letters;
}

/// Returns where the words up to the loss come again, as in `step 1 loss 3.5step 2 loss 2.5`, or
/// where the next epoch's heading follows the values, or else the end.
std::size_t end_of_record(std::string_view line) {
  std::string_view rest = line;
  const std::string_view opening =
      scan::trimmed(scan::take_while(rest, [](char c) { return !scan::is_digit(c); }));
  const std::size_t again = opening.size() < 2 ? std::string_view::npos : rest.find(opening);
  if (again == std::string_view::npos) return line.size();
  const std::string_view first = line.substr(0, line.size() - rest.size() + again);
  const std::string_view second = rest.substr(again);
  if (scan::contains(opening, "oss") || !scan::contains(first, "oss")) return line.size();
  const std::string_view label = first.substr(first.find_last_of("0123456789") + 1);
  const bool is_heading = opening.ends_with("poch") && scan::trimmed(label).empty() &&
                          std::ranges::none_of(second.substr(opening.size()), is_letter);
  if (is_heading) return first.size();
  const bool is_record =
      scan::contains(second, "oss") && letters_up_to_loss(first) == letters_up_to_loss(second);
  return is_record && !scan::names_evaluation(scan::Words(label)) ? first.size() : line.size();
}

}  // namespace

std::string_view take_piece(std::string_view& line) {
  std::size_t bar = line.find("%|");
  if (bar == std::string_view::npos) bar = line.find("? [");  // This bar has no total.
  const std::string_view piece =
      line.substr(0, bar == std::string_view::npos ? end_of_record(line) : end_of_bar(line, bar));
  line.remove_prefix(piece.size());
  return piece;
}

}  // namespace runbench::general
