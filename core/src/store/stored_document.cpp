#include "store/stored_document.hpp"

#include <fmt/format.h>

#include "formats/json.hpp"

namespace runbench::store {

std::string versioned_json(Value map) {
  Value::Map& members = map.edit_map();
  members.emplace(members.begin(), "format", kFormat);
  return formats::to_json(map);
}

Value read_versioned(const std::filesystem::path& file) {
  return with_version_checked(formats::read_json(file));
}

Value with_version_checked(Value document) {
  if (!document.is_map() || !document["format"].is_number()) {
    throw Error(document.where(), "this is not a file of runbench's: it has no 'format' number");
  }
  if (document["format"].number() > kFormat) {
    throw NewerFormat(document.where(),
                      fmt::format("the file has format {}, and this runbench reads up to {}",
                                  document["format"].text(), kFormat),
                      "upgrade runbench");
  }
  return document;
}

}  // namespace runbench::store
