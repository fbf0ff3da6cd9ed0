#include "formats/json.hpp"

// RapidJSON 1.1.0's document.h does not compile on new compilers, so this uses its streaming API.
#include <rapidjson/error/en.h>
#include <rapidjson/filereadstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/prettywriter.h>
#include <rapidjson/reader.h>
#include <rapidjson/stringbuffer.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <limits>
#include <utility>
#include <vector>

#include "formats/files.hpp"
#include "formats/unicode.hpp"
#include "runbench/plugin/scanner.hpp"

namespace runbench::formats {
namespace {

constexpr std::size_t kMaxDepth = 100;
constexpr std::ptrdiff_t kMaxValues = 20'000'000;

// Numbers stay text, since RapidJSON's own conversion is inexact or wrong at the edges.
constexpr unsigned kFlags = rapidjson::kParseNumbersAsStringsFlag | rapidjson::kParseNanAndInfFlag;

// NOLINTBEGIN(readability-identifier-naming): RapidJSON names the callbacks.
class TreeBuilder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, TreeBuilder> {
 public:
  explicit TreeBuilder(ItemTaker take = {}) : take_(std::move(take)) {}

  bool Null() { return add({}); }
  bool Bool(bool flag) { return add(flag); }
  bool String(const char* text, unsigned size, bool /*copy*/) {
    return add(std::string(text, size));
  }
  bool RawNumber(const char* text, unsigned size, bool /*copy*/) {
    const std::string_view spelling(text, size);
    if (is_json_number(spelling)) return add(Value::numeral(std::string(spelling)));
    if (spelling.ends_with("NaN")) return add("nan");
    if (!scan::contains(spelling, "Inf")) return add(spelling);
    return add(spelling.starts_with('-') ? "-inf" : "inf");
  }
  bool Key(const char* text, unsigned size, bool /*copy*/) {
    open_.back().edit_map().emplace_back(std::string(text, size), Value());
    return true;
  }
  bool StartObject() { return open(Value::Map()); }
  bool StartArray() { return open(Value::List()); }
  bool EndObject(unsigned /*count*/) { return close(); }
  bool EndArray(unsigned /*count*/) { return close(); }

  Value take() { return std::move(root_); }

 private:
  bool open(Value container) {
    open_.push_back(std::move(container));
    return open_.size() <= kMaxDepth;
  }
  bool close() {
    Value done = std::move(open_.back());
    open_.pop_back();
    return add(std::move(done));
  }
  bool add(Value value) {
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (open_.back().is_list()) {
      if (!is_taken(value)) open_.back().edit_list().push_back(std::move(value));
    } else {
      open_.back().edit_map().back().second = std::move(value);
    }
    return true;
  }

  bool is_taken(const Value& item) const {
    if (!take_) return false;
    std::vector<std::string_view> keys;
    for (const Value& parent : open_) {
      if (parent.is_map()) keys.emplace_back(parent.map().back().first);
    }
    return take_(keys, item);
  }

  ItemTaker take_;
  std::vector<Value> open_;
  Value root_;
};
// NOLINTEND(readability-identifier-naming)

/// A `Value` takes fifty times the memory of its shortest text, so their number is estimated before
/// any is built. Each value inside a document follows a comma or an opening bracket.
bool has_too_many_values(std::string_view text) {
  const auto precedes_value = [](char c) { return c == ',' || c == '[' || c == '{'; };
  return std::ssize(text) > kMaxValues && std::ranges::count_if(text, precedes_value) > kMaxValues;
}

/// Returns a hint for a common editing mistake, from the text on both sides of the error.
std::string hint_at(std::string_view before, std::string_view rest) {
  if (rest.starts_with("```")) return "remove the ``` lines, which are Markdown's";
  if (rest.starts_with('/') || rest.starts_with('#')) return "JSON has no comments; remove it";
  before = before.substr(0, before.find_last_not_of(" \t\r\n") + 1);
  if (before.ends_with(',') && (rest.starts_with('}') || rest.starts_with(']')))
    return "remove the comma after the last item";
  return {};
}

}  // namespace

bool is_too_large_to_read(std::string_view json) {
  return json.size() > kMaxDocumentBytes || has_too_many_values(json);
}

Value parse_json(std::string_view text, const std::string& source) {
  if (has_too_many_values(text)) {
    throw Error(Location{source}, "the file has more than the limit of " +
                                      std::to_string(kMaxValues / 1'000'000) + " million values");
  }
  rapidjson::MemoryStream stream(text.data(), text.size());
  TreeBuilder builder;
  const rapidjson::ParseResult result = rapidjson::Reader().Parse<kFlags>(stream, builder);
  if (result.IsError()) {
    const auto line =
        static_cast<int>(std::ranges::count(text.substr(0, result.Offset()), '\n')) + 1;
    const std::string cause =
        result.Code() == rapidjson::kParseErrorTermination
            ? "It is nested deeper than " + std::to_string(kMaxDepth) + " levels."
            : rapidjson::GetParseError_En(result.Code());
    throw Error(Location{source, line}, "the file is not valid JSON. " + cause,
                hint_at(text.substr(0, result.Offset()), text.substr(result.Offset())));
  }
  return builder.take().at({source});
}

Value read_json(const std::filesystem::path& path) {
  return parse_json(read_text(path), path.string());
}

Value read_long_json(const std::filesystem::path& path, const ItemTaker& take) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "re"),
                                                             std::fclose);
  if (!file) throw file_error("read", path);
  std::array<char, 16384> buffer{};
  rapidjson::FileReadStream stream(file.get(), buffer.data(), buffer.size());
  TreeBuilder builder(take);
  // Reading the whole text gives the better message for an error.
  if (rapidjson::Reader().Parse<kFlags>(stream, builder).IsError()) return read_json(path);
  return builder.take().at({path.string()});
}

std::optional<Value> parse_json_prefix(std::string_view text) {
  if (has_too_many_values(text)) return std::nullopt;
  rapidjson::MemoryStream stream(text.data(), text.size());
  TreeBuilder builder;
  constexpr unsigned kPrefixFlags = kFlags | rapidjson::kParseStopWhenDoneFlag;
  if (rapidjson::Reader().Parse<kPrefixFlags>(stream, builder).IsError()) return std::nullopt;
  return builder.take();
}

std::string to_json(const Value& value) {
  std::string text;
  JsonWriter([&](std::string_view piece) { text += piece; }).value(value);
  return text;
}

struct JsonWriter::State {
  rapidjson::StringBuffer buffer;
  rapidjson::PrettyWriter<rapidjson::StringBuffer> out{buffer};
};

JsonWriter::JsonWriter(std::function<void(std::string_view)> sink)
    : sink_(std::move(sink)), state_(std::make_unique<State>()) {
  state_->out.SetIndent(' ', 2);
}

JsonWriter::~JsonWriter() = default;

void JsonWriter::value(const Value& value) {
  if (value.is_list()) {
    return list([&] {
      for (const Value& item : value.list()) this->value(item);
    });
  }
  if (value.is_map()) {
    return map([&] {
      for (const auto& [name, member] : value.map()) {
        key(name);
        this->value(member);
      }
    });
  }
  if (value.is_null()) {
    state_->out.Null();
  } else if (value.is_string() || (value.is_number() && !is_json_number(value.text()))) {
    key(value.text());  // A key is written like any other string.
  } else {
    state_->out.RawValue(value.text().data(), value.text().size(), rapidjson::kNumberType);
  }
  flush();
}

void JsonWriter::key(std::string_view name) {
  const std::string valid = valid_utf8(name);
  state_->out.String(valid.data(), static_cast<unsigned>(valid.size()));
}

void JsonWriter::list(const std::function<void()>& write_items) {
  state_->out.StartArray();
  write_items();
  state_->out.EndArray();
  flush();
}

void JsonWriter::map(const std::function<void()>& write_members) {
  state_->out.StartObject();
  write_members();
  state_->out.EndObject();
  flush();
}

/// Passes the text on once there is enough of it, or the document is complete.
void JsonWriter::flush() {
  constexpr std::size_t kEnough = 65536;
  auto& [buffer, out] = *state_;
  if (out.IsComplete()) buffer.Put('\n');
  if (!out.IsComplete() && buffer.GetSize() < kEnough) return;
  sink_({buffer.GetString(), buffer.GetSize()});
  buffer.Clear();
}

bool is_json_number(std::string_view text) {
  const auto take = [&](std::string_view any_of) {
    const bool found = !text.empty() && any_of.find(text.front()) != std::string_view::npos;
    if (found) text.remove_prefix(1);
    return found;
  };
  const auto take_digits = [&] {
    std::size_t count = 0;
    while (count < text.size() && scan::is_digit(text[count])) ++count;
    return std::exchange(text, text.substr(count)).substr(0, count);
  };
  constexpr std::size_t kMaxDigits = std::numeric_limits<double>::max_exponent10;
  take("-");
  if (!take("0")) {
    if (const auto whole = take_digits(); whole.empty() || whole.size() > kMaxDigits) return false;
  }
  if (take(".") && take_digits().empty()) return false;
  if (take("eE")) {
    const bool is_negative = text.starts_with('-');
    take("+-");
    const std::optional<double> exponent = Value(take_digits()).if_number();
    if (!exponent || (!is_negative && *exponent > kMaxDigits)) return false;
  }
  return text.empty();
}

}  // namespace runbench::formats
