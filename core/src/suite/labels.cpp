#include "suite/labels.hpp"

#include <fmt/format.h>

#include "system/secrets.hpp"

namespace runbench::suite {

Value PublicLabels::of(const Value& params, const Value& settings) {
  if (!params.is_map()) return params;
  Value labels = system::Secrets().with(settings).redacted_tree(params);
  for (auto& [name, label] : labels.edit_map()) {
    const Value& original = params[name];
    if (!original.is_scalar() || label.text() == original.text()) continue;
    auto& numbers = numbers_[{name, label.text()}];
    const std::size_t number =
        numbers.try_emplace(original.text(), numbers.size() + 1).first->second;
    if (number > 1) label = fmt::format("{} #{}", label.text(), number);
  }
  return labels;
}

}  // namespace runbench::suite
