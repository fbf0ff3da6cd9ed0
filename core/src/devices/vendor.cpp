#include "devices/vendor.hpp"

#include <cmath>

#include "runbench/plugin/scanner.hpp"

namespace runbench::devices {

std::vector<const Vendor*> vendors() { return {&nvidia(), &ascend()}; }

std::optional<double> reading_in(std::string_view cell) {
  const std::optional<Number> number = scan::take_number(cell);
  return number && std::isfinite(number->value) ? std::optional(number->value) : std::nullopt;
}

}  // namespace runbench::devices
