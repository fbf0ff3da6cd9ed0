#include "formats/differences.hpp"

#include <map>

namespace runbench::formats {
namespace {

void flatten(const Value& node, const std::string& path, Value Difference::*side,
             std::map<std::string, Difference>& out) {
  const std::string prefix = path.empty() ? path : path + '.';
  if (node.is_map()) {
    for (const auto& [key, member] : node.map()) flatten(member, prefix + key, side, out);
  } else if (node.is_list()) {
    for (std::size_t i = 0; i < node.list().size(); ++i)
      flatten(node.list()[i], prefix + std::to_string(i), side, out);
  } else {
    out[path].*side = node;
  }
}

}  // namespace

std::vector<Difference> differences(const Value& before, const Value& after) {
  std::map<std::string, Difference> leaves;
  flatten(before, "", &Difference::base, leaves);
  flatten(after, "", &Difference::candidate, leaves);
  std::vector<Difference> found;
  for (auto& [path, leaf] : leaves) {
    if (leaf.base != leaf.candidate)
      found.push_back({path, std::move(leaf.base), std::move(leaf.candidate)});
  }
  return found;
}

}  // namespace runbench::formats
