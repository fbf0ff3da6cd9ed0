// Decides from all the numbers of a log whether `2,512` has a decimal comma or a comma between
// thousands. The result does not depend on their order.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "layout.hpp"
#include "skeleton.hpp"

namespace runbench::general {

class DecimalMarks {
 public:
  /// Takes a line that has a counter or a measurement.
  void add(const Layout& layout, const Skeleton& line) {
    if (of_loss_.has_point) return;
    for (const Slot& value : layout.numbers) {
      const std::string spelling = value.spelling(line);
      const bool is_loss = value.quantity == Quantity::loss;
      if (is_loss && is_ambiguous(spelling, '.') && line.may_have_decimals_next(value.index)) {
        loss_doubt_ = value.name + ' ' + spelling;
        continue;
      }
      (is_loss ? of_loss_ : of_others_).add(spelling, is_loss);
      if (value.is_measurement && point_doubt_.empty() && is_ambiguous(spelling, '.'))
        point_doubt_ = value.name + ' ' + spelling;
      if (!is_ambiguous(spelling)) continue;
      has_ambiguous_value_ = true;
      if (value.is_rarely_thousands && doubt_.empty()) doubt_ = value.name + ' ' + spelling;
    }
  }

  /// The loss's own values decide. Otherwise the other values do, if they agree.
  DecimalMark mark() const {
    if (of_loss_.has_point) return DecimalMark::point;
    if (of_loss_.has_comma) return DecimalMark::comma;
    if (of_loss_.has_whole && !of_others_.has_comma) return DecimalMark::point;
    if (of_others_.has_point == of_others_.has_comma) return DecimalMark::unknown;
    return of_others_.has_point ? DecimalMark::point : DecimalMark::comma;
  }
  /// Returns whether no further line can change the mark.
  bool is_settled() const { return of_loss_.has_point; }
  bool has_ambiguous_value() const { return has_ambiguous_value_; }
  bool had_doubtful_comma() const { return !doubt_.empty(); }
  /// Returns a value that the log leaves open, after its name. That is a `2,512` for which
  /// thousands are implausible, a `1.850` among decimal commas, or a loss such as `1.850,5`.
  std::string_view doubt() const {
    if (is_settled()) return "";
    if (!loss_doubt_.empty() && !of_others_.has_decimal_point) return loss_doubt_;
    if (mark() == DecimalMark::unknown) return doubt_;
    return of_loss_.has_comma && !of_others_.has_decimal_point ? std::string_view(point_doubt_)
                                                               : "";
  }

 private:
  struct Signs {
    bool has_point = false;
    bool has_decimal_point = false;  ///< It cannot stand between thousands.
    bool has_comma = false;
    bool has_whole = false;

    /// Java prints a small number as `1.0E-4` whatever the locale, so that shows nothing.
    void add(std::string_view spelling, bool is_loss) {
      const auto commas = std::ranges::count(spelling, ',');
      has_point |= commas > 1 || (scan::contains(spelling, ".") &&
                                  (is_loss || spelling.find_first_of("eE") == std::string::npos));
      has_decimal_point |= scan::contains(spelling, ".") && !is_ambiguous(spelling, '.');
      has_comma |= commas == 1 && !scan::contains(spelling, ".") && !is_ambiguous(spelling);
      // A loss that falls from `1,020` to `980` has no decimals.
      has_whole |= is_loss && spelling.size() == 3 && std::ranges::all_of(spelling, scan::is_digit);
    }
  };

  static bool is_ambiguous(std::string_view spelling, char mark = ',') {
    if (spelling.starts_with('-') || spelling.starts_with('+')) spelling.remove_prefix(1);
    const std::size_t at = spelling.find(mark);
    return at >= 1 && at <= 3 && spelling.size() == at + 4 && spelling.front() != '0' &&
           std::ranges::all_of(spelling.substr(at + 1), scan::is_digit);
  }

  Signs of_loss_;
  Signs of_others_;
  bool has_ambiguous_value_ = false;
  std::string doubt_;
  std::string point_doubt_;
  std::string loss_doubt_;
};

}  // namespace runbench::general
