// The files of Lightning's and Keras's `CSVLogger`. Lightning writes sparse rows, several for each
// `step`. Keras writes one row for each `epoch`.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "files.hpp"
#include "runbench/plugin/parsing.hpp"
#include "tracker.hpp"

namespace runbench::trackers {
namespace csv_log {
namespace {

using Cells = std::vector<std::string_view>;

/// Keras lets the user choose the separator.
char separator_in(std::string_view text) {
  const std::size_t first = text.find_first_of(",;\t\n");
  return first == std::string_view::npos || text[first] == '\n' ? ',' : text[first];
}

/// Takes the next line with its end, and returns its cells without their quotes. Returns none if
/// the line has no end, since its last number may then be cut off.
Cells take_row(std::string_view& text, char separator) {
  Cells cells;
  bool is_quoted = false;
  for (std::size_t start = 0, i = 0; i < text.size(); ++i) {
    is_quoted ^= text[i] == '"';
    if (is_quoted || (text[i] != separator && text[i] != '\n')) continue;
    std::string_view cell = text.substr(start, i - start);
    cell.remove_prefix(std::min(cell.find_first_not_of(" \""), cell.size()));
    cells.push_back(cell.substr(0, cell.find_last_not_of(" \"\r") + 1));
    start = i + 1;
    if (text[i] != '\n') continue;
    text.remove_prefix(start);
    return cells;
  }
  return {};
}

bool has(const Cells& header, std::string_view name) {
  return std::ranges::count(header, name) > 0;
}

bool is_blank(const Cells& row) {
  return std::ranges::all_of(row, [](std::string_view cell) { return cell.empty(); });
}

/// A spreadsheet that separates cells with semicolons writes decimal commas.
std::optional<Number> number_in(std::string_view cell, char separator) {
  std::string text(cell);
  if (separator == ';') std::ranges::replace(text, ',', '.');
  return scan::contains(text, ",") ? std::nullopt : scan::plain_number(text);
}

/// Recognises `1,200.5`, `1.200,5` and `1 200,5`. A column of these must not pass for one of text.
bool has_thousands_separators(std::string_view cell) {
  const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
  return cell.size() > 4 && scan::is_digit(cell.front()) && scan::is_digit(cell.back()) &&
         cell.find_first_of(":-/") == std::string_view::npos &&
         std::ranges::none_of(cell, is_letter);
}

/// Adds the rows of one file to a recording.
class RowReader {
 public:
  RowReader(Cells header, char separator, Recording& recording)
      : header_(std::move(header)), separator_(separator), recording_(recording) {}

  /// Returns false, and adds nothing, if the row is damaged. A column may hold text or lists, but
  /// not after it has held numbers.
  bool read(const Cells& row) {
    if (row == header_) recording_.begin_launch();
    if (row == header_ || is_blank(row)) return true;
    if (row.size() != header_.size()) return false;
    std::optional<std::int64_t> step;
    std::optional<double> epoch;
    Values values;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::optional<Number> number = number_in(row[i], separator_);
      if (header_[i] == "epoch" && number) epoch = number->value;
      if (header_[i] == counter_) {
        step = scan::as_step(number);
      } else if (number && header_[i] != "epoch") {
        values.emplace_back(i, number->value);
      } else if (!number && has_thousands_separators(row[i])) {
        cause_ =
            fmt::format(" ('{}' is no plain number; save it without thousands separators)", row[i]);
        return false;
      } else if (!row[i].empty() && row[i] != "NA" && recording_.scalars.contains(header_[i])) {
        return false;
      }
    }
    if (!step) return false;
    if (epoch) note_position({*epoch, *step}, values);
    for (const auto& [column, value] : values) recording_.add(header_[column], *step, value);
    return true;
  }

  /// Says why the last row was damaged, if that is known.
  const std::string& cause() const { return cause_; }

 private:
  using Values = std::vector<std::pair<std::size_t, double>>;  ///< Each has its column's index.
  using Position = std::pair<double, std::int64_t>;            ///< The epoch and the step.

  /// The step may go back when the epoch rises. Any other way back is a restart.
  void note_position(Position position, const Values& values) {
    const auto goes_back = [&](const auto& value) { return position < latest_[value.first]; };
    if (std::ranges::any_of(values, goes_back)) {
      recording_.begin_launch();
      std::ranges::fill(latest_, Position());
    }
    for (const auto& [column, value] : values) latest_[column] = position;
  }

  Cells header_;
  char separator_;
  Recording& recording_;
  std::string cause_;
  std::string_view counter_ = has(header_, "step") ? "step" : "epoch";
  std::vector<Position> latest_ = std::vector<Position>(header_.size());
};

void read(const Run& run, Recording& recording) {
  const fs::path& file = run.files.front();
  const std::string text = text_of(file);
  const char separator = separator_in(text);
  std::string_view rest = text;
  RowReader reader(take_row(rest, separator), separator, recording);
  for (int number = 2; !rest.empty() && !recording.damage && !recording.missing_end; ++number) {
    const Cells row = take_row(rest, separator);
    const auto place = [&] {
      return fmt::format("row {} of {}", number, file.filename().string());
    };
    if (row.empty()) {
      recording.missing_end = place() + " is cut off";
    } else if (!reader.read(row)) {
      recording.damage = place() + " is damaged" + reader.cause() + "; the rest was not read";
    }
  }
  const Value hyperparameters = yaml_scalars_in(file.parent_path() / "hparams.yaml");
  for (const auto& [name, value] : hyperparameters.map()) recording.set_text(name, value.text());
}

bool has_usual_name(const fs::path& file) { return file.extension() == ".csv"; }

/// Both loggers sort their columns, except that Keras puts `epoch` first and may append those of
/// the validation. Lightning did not sort them before 2.1, so its folder counts too.
bool recognises(const fs::path& file, std::string_view head) {
  if (head.starts_with("\xEF\xBB\xBF")) head.remove_prefix(3);
  Cells header = take_row(head, separator_in(head));
  if (has(header, "step")) {
    const bool is_in_place = file.filename() == "metrics.csv" &&
                             (file.parent_path().filename().string().starts_with("version_") ||
                              fs::exists(file.parent_path() / "hparams.yaml"));
    return is_in_place || (has(header, "epoch") && std::ranges::is_sorted(header));
  }
  std::erase_if(header, [](std::string_view name) { return name.starts_with("val_"); });
  return has(header, "loss") && header.front() == "epoch" &&
         std::is_sorted(header.begin() + 1, header.end());
}

std::vector<Run> runs_in(const std::vector<fs::path>& files) {
  std::vector<Run> runs;
  runs.reserve(files.size());
  for (const fs::path& file : files) runs.push_back({file, {file}});
  return runs;
}

}  // namespace
}  // namespace csv_log

const Tracker kCsvLog{"CSVLogger", csv_log::has_usual_name, csv_log::recognises, csv_log::runs_in,
                      csv_log::read};

}  // namespace runbench::trackers
