#include "formats/yaml.hpp"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <sstream>
#include <vector>

#include "formats/files.hpp"
#include "formats/json.hpp"
#include "formats/text.hpp"
#include "formats/tree.hpp"

namespace runbench::formats {
namespace {

/// yaml-cpp scans a whole `[...]` or `{...}` before it reports it, at about 200 bytes a character.
constexpr std::size_t kMaxBytes = std::size_t{2} << 20U;
constexpr std::size_t kMaxDepth = 100;
constexpr std::size_t kMaxExpandedBytes = std::size_t{256} << 20U;
constexpr std::size_t kBytesPerNode = 200;

/// A repeated key keeps its first position, and takes its last value.
Value::Map without_repeated_keys(Value::Map&& members) {
  Value::Map unique;
  std::map<std::string, std::size_t> positions;
  for (auto& [key, member] : members) {
    if (positions.emplace(key, unique.size()).second) unique.emplace_back(key, Value());
    unique[positions[key]].second = std::move(member);
  }
  return unique;
}

/// Builds the tree from the parser's events. yaml-cpp's own nodes share aliases, ignore `<<` and
/// accept repeated keys.
class TreeBuilder final : public YAML::EventHandler {
 public:
  TreeBuilder(std::string source, ScalarRule rule) : source_(std::move(source)), rule_(rule) {}

  Value take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    add({Value().at(where(mark)), count_bytes(kBytesPerNode, where(mark)), 0}, anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& text) override {
    const bool is_text = tag == "!" || tag == "tag:yaml.org,2002:str" || expects_key();
    Value value = is_text ? Value(text) : rule_(text);
    add({std::move(value).at(where(mark)), count_bytes(kBytesPerNode + text.size(), where(mark)),
         0},
        anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      throw Error(where(mark), "an alias refers to the node that holds it");
    count_bytes(found->second.bytes, where(mark));
    check_depth(found->second.depth, mark);
    add(found->second, YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(Value::List(), mark, anchor);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(Value::Map(), mark, anchor);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapEnd() override { close(); }

 private:
  struct Node {
    Value value;
    std::size_t bytes = 0;  ///< The size of a copy. Each alias of the node counts this much.
    std::size_t depth = 0;
  };
  struct Container {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    std::optional<Value> key;
    std::set<std::string> keys;
    Value::Map merged;  ///< The members that `<<` brings in.
  };

  Location where(const YAML::Mark& mark) const { return {source_, mark.line + 1}; }
  bool expects_key() const {
    return !open_.empty() && open_.back().node.value.is_map() && !open_.back().key;
  }

  std::size_t count_bytes(std::size_t bytes, const Location& place) {
    total_bytes_ += bytes;
    if (total_bytes_ > kMaxExpandedBytes) {
      throw Error(place,
                  fmt::format("with its aliases expanded, the document needs more than {} MiB",
                              kMaxExpandedBytes >> 20U));
    }
    return bytes;
  }

  void check_depth(std::size_t more, const YAML::Mark& mark) const {
    if (open_.size() + more > kMaxDepth) {
      throw Error(where(mark),
                  fmt::format("the document is nested deeper than {} levels", kMaxDepth));
    }
  }

  void open(Value container, const YAML::Mark& mark, YAML::anchor_t anchor) {
    check_depth(1, mark);
    open_.push_back(
        {{std::move(container).at(where(mark)), count_bytes(kBytesPerNode, where(mark)), 1},
         anchor});
  }

  void close() {
    Container done = std::move(open_.back());
    open_.pop_back();
    if (!done.merged.empty()) {
      Value::Map& own = done.node.value.edit_map();
      std::ranges::move(own, std::back_inserter(done.merged));
      own = without_repeated_keys(std::move(done.merged));
    }
    add(std::move(done.node), done.anchor);
  }

  void add(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) {
      count_bytes(node.bytes, node.value.where());  // An anchor keeps a copy of its node.
      anchors_[anchor] = node;
    }
    if (open_.empty()) {
      root_ = std::move(node.value);
      return;
    }
    Container& parent = open_.back();
    parent.node.bytes += node.bytes;
    parent.node.depth = std::max(parent.node.depth, node.depth + 1);
    if (parent.node.value.is_list()) {
      parent.node.value.edit_list().push_back(std::move(node.value));
    } else if (parent.key) {
      add_member(parent, *std::exchange(parent.key, std::nullopt), std::move(node.value));
    } else {
      parent.key = std::move(node.value);
    }
  }

  static void add_member(Container& map, const Value& key, Value value) {
    if (!key.is_scalar()) {
      throw Error(key.where(), "a key must be text, found " + key.quoted(),
                  "put text that has braces or brackets in quotes");
    }
    if (key.text() == "<<") {
      merge(value, map.merged);
    } else if (map.keys.insert(key.text()).second) {
      map.node.value.edit_map().emplace_back(key.text(), std::move(value).at(key.where()));
    } else {
      throw Error(key.where(), "the key " + key.quoted() + " appears twice", "remove one of them");
    }
  }

  /// If several merged maps have a key, the earlier map wins.
  static void merge(const Value& source, Value::Map& into) {
    Value::List maps = as_list(source);
    std::ranges::reverse(maps);
    for (const Value& map : maps) std::ranges::copy(map.map(), std::back_inserter(into));
  }

  std::string source_;
  ScalarRule rule_;
  std::vector<Container> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  std::size_t total_bytes_ = 0;
  Value root_;
};

std::string hint_for(const std::string& text, const YAML::Exception& error) {
  if (error.msg.starts_with(YAML::ErrorMsg::INVALID_ESCAPE))
    return "put a pattern that has backslashes in single quotes";
  if (text.starts_with("```")) return "remove the ``` lines, which are Markdown's";
  if (text.find("\u00a0") != std::string::npos)
    return "the file has no-break spaces; use plain ones";
  if (text.starts_with('\t') || text.find("\n\t") != std::string::npos)
    return "indent with spaces, not tabs";
  return "check the indentation, and put text that has ': ', '#', braces or brackets in quotes";
}

}  // namespace

Value typed_scalar(const std::string& text) {
  if (text == "true" || text == "false") return text == "true";
  return is_json_number(text) ? Value::numeral(text) : Value(text);
}

Value typed_scalars(const std::vector<std::string>& words, const Location& where) {
  Value::List values;
  for (const std::string& word : words) values.push_back(typed_scalar(word).at(where));
  return Value(std::move(values)).at(where);
}

Value parse_yaml(const std::string& text, const std::string& source, ScalarRule rule) {
  try {
    std::istringstream stream(replaced(replaced(text, "\r\n", "\n"), "\r", "\n"));
    YAML::Parser parser(stream);
    TreeBuilder first(source, rule);
    TreeBuilder second(source, rule);
    if (parser.HandleNextDocument(first) && parser.HandleNextDocument(second)) {
      if (const Value extra = second.take(); !extra.is_null()) {
        throw Error(extra.where(), "the file holds more than one YAML document",
                    "remove the '---'");
      }
    }
    return first.take();
  } catch (const YAML::Exception& error) {
    throw Error(Location{source, error.mark.line + 1}, "the file is not valid YAML: " + error.msg,
                hint_for(text, error));
  }
}

Value read_yaml(const std::filesystem::path& path, ScalarRule rule) {
  return parse_yaml(read_text(path, kMaxBytes), path.string(), rule);
}

}  // namespace runbench::formats
