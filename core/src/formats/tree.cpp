#include "formats/tree.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "formats/text.hpp"
#include "runbench/plugin/detail/wire.hpp"

namespace runbench::formats {
namespace fs = std::filesystem;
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

std::vector<std::string> keys_of(const Value& map) {
  std::vector<std::string> keys;
  for (const auto& [key, member] : map.map()) keys.push_back(key);
  return keys;
}

Value::List as_list(const Value& value) {
  return value.is_list() || value.is_null() ? value.list() : Value::List{value};
}

void check_keys(const Value& map, const std::vector<std::string>& known, const std::string& owner,
                const std::string& noun) {
  for (const auto& [key, member] : map.map()) {
    if (std::ranges::find(known, key) == known.end()) {
      throw Error(member.where(), fmt::format("{} has no {} '{}'", owner, noun, key),
                  suggest(key, known));
    }
  }
}

Location locate(const Value& tree, const std::string& text) {
  Location found;
  Value copy = tree;
  detail::for_each_node(copy, [&](const Value& node) {
    if (found.source.empty() && node.is_scalar() && node.text() == text) found = node.where();
  });
  return found;
}

bool same_scalar(const Value& a, const Value& b) {
  if (!a.is_scalar() || !b.is_scalar()) return a.is_null() && b.is_null();
  if (a.text() == b.text()) return true;
  if (a.is_boolean() || b.is_boolean()) return a.if_boolean() == b.if_boolean();
  return a.if_number() && a.if_number() == b.if_number();
}

std::pair<std::string, Value> split_assignment(const Value& text) {
  const std::size_t equals = text.text().find('=');
  if (equals == 0 || equals == std::string::npos)
    throw Error(text.where(), "expected NAME=VALUE, found " + text.quoted());
  return {text.text().substr(0, equals), Value(text.text().substr(equals + 1)).at(text.where())};
}

int count_of(const Value& value, int least, int most) {
  const std::int64_t count = value.integer();
  if (count < least) {
    throw Error(value.where(), fmt::format("expected {} or more, found {}", least, value.quoted()));
  }
  if (count > most)
    throw Error(value.where(), fmt::format("expected at most {}, found {}", most, value.quoted()));
  return static_cast<int>(count);
}

fs::path base_of(const Value& value) {
  const Location where = value.where();
  return where.line > 0 ? fs::absolute(where.source).parent_path() : fs::current_path();
}

fs::path path_of(const Value& value) {
  std::string text = value.text();
  if (text.empty()) throw Error(value.where(), "expected a path, found nothing");
  const char* home = std::getenv("HOME");
  if (home != nullptr && (text == "~" || text.starts_with("~/"))) text.replace(0, 1, home);
  fs::path path = base_of(value) / text;
  // After a symbolic link, ".." does not undo the step before it, so links are resolved up to the
  // last "..". The rest stays as written, since a virtual environment's python is a link.
  if (const std::size_t last = (path / "").native().rfind("/../"); last != std::string::npos) {
    const std::string whole = (path / "").native();
    path = fs::weakly_canonical(whole.substr(0, last + 3)).native() + whole.substr(last + 3);
  }
  path = path.lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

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
