// String helpers that the builders and the renderers of documents share.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "formats/text.hpp"

namespace runbench::reports {

inline std::string join_nonempty(std::vector<std::string> pieces, std::string_view separator) {
  std::erase(pieces, "");
  return formats::join(pieces, separator);
}

/// Returns the longest prefix that ends in a slash and that all the texts share.
inline std::string common_directory(const std::vector<std::string>& texts) {
  if (texts.empty()) return "";
  std::string shared = texts.front();
  for (const std::string& text : texts)
    shared.erase(std::ranges::mismatch(shared, text).in1, shared.end());
  return shared.substr(0, shared.rfind('/') + 1);
}

}  // namespace runbench::reports
