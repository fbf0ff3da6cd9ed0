// Takes Megatron's log lines apart. Ranks share a stream, so a line may hold any number of records
// and reports, amid other text.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runbench/plugin/scanner.hpp"

namespace runbench::mindspeed {

struct Field {
  std::string_view key;
  std::string_view text;  ///< The value as it was printed.
  Number number;
};

/// `iteration 3/ 10 | key: value | ...`, with its numeric fields. It points into the line.
struct Record {
  std::int64_t iteration = 0;
  std::optional<std::int64_t> planned;
  std::vector<Field> fields;
  std::vector<Field> unreadable;  ///< The fields whose text is not a number.

  [[gnu::always_inline]] const Field* find(std::string_view key) const {
    for (const Field& field : fields) {
      if (field.key == key) return &field;
    }
    return nullptr;
  }
};

/// `[Rank 4] (after 1 iterations) memory (MB) | allocated: 1.5 | max allocated: 2.5 | ...`.
struct MemoryReport {
  std::int64_t rank = 0;
  std::int64_t iteration = 0;
  Number allocated;
  Number max_allocated;
};

/// A log's records nearly always have the same fields, so it first tries those of the last one.
class RecordReader {
 public:
  /// Takes the next record off the front of `text`, with whatever precedes it. The record is valid
  /// until the next call; null if there is none.
  const Record* take(std::string_view& text);

 private:
  /// A cell up to its value, as in ` lm loss:`.
  struct Label {
    std::string text;
    std::size_t key_start;
    std::size_t key_size;
  };

  bool take_heading(std::string_view& text);
  bool take_expected(std::string_view& text, const Label& label);
  const Field* add_cell(std::string_view cell);
  void take_other_fields(std::string_view& text, bool ends_open);

  Record record_;
  std::vector<Label> expected_;
};

/// Takes the next one off the front of `text`, with whatever precedes it.
std::optional<MemoryReport> take_memory_report(std::string_view& text);

}  // namespace runbench::mindspeed
