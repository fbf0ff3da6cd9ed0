#include "parser.hpp"

#include "pieces.hpp"

namespace runbench::general {

void GeneralParser::parse(std::string_view line, Samples& out) {
  constexpr std::size_t kMostKeptBytes = std::size_t{4} << 20U;
  const EntryReader& reader = reading_->reader();
  const DecimalMarks& marks = reader.decimal_marks();
  if (marks.is_settled()) return read(line, out);

  has_all_lines_ &= lines_.size() + line.size() < kMostKeptBytes;
  if (has_all_lines_) lines_.append(line) += '\n';
  const bool had_comma = reader.decimal_mark() == DecimalMark::comma;
  read(line, out);
  if (had_comma == (reader.decimal_mark() == DecimalMark::comma) || !marks.has_ambiguous_value())
    return;
  if (has_all_lines_) {
    read_again(out);
  } else {
    has_misread_commas_ = true;
  }
}

void GeneralParser::read(std::string_view line, Samples& out) {
  while (!line.empty()) reading_->read(take_piece(line), out);
}

void GeneralParser::read_again(Samples& out) {
  EntryReader reader = unused_reader_;
  reader.take_decimal_marks(reading_->reader());
  reading_.emplace(reader, settings_);
  out.discard();
  for (std::string_view rest = lines_; !rest.empty(); rest.remove_prefix(1))
    read(scan::take_while(rest, [](char c) { return c != '\n'; }), out);
}

void GeneralParser::finish(Samples& out) {
  if (!has_misread_commas_) return reading_->finish(out);
  out.discard();
  out.fail(FailureKind::no_metrics,
           "the log shows its decimal mark too late for its first numbers to be read again",
           kDecimalHint);
}

bool GeneralParser::detect(std::string_view line) const {
  bool is_training = false;
  while (!line.empty()) is_training |= detector_.shows_training(take_piece(line));
  return is_training;
}

}  // namespace runbench::general
