#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace runbench::detail {

/// Numbers names from 0 as they appear. A log's records list their fields in the same order, so it
/// first tries the name that followed last time.
class NameIndex {
 public:
  struct Entry {
    std::uint32_t index;
    bool is_new;
  };

  Entry add(std::string_view name) {
    if (!names_.empty()) {
      const std::uint32_t expected = names_[latest_].follower;
      if (names_[expected].text == name) return {latest_ = expected, false};
    }
    return look_up(name);
  }

  bool contains(std::string_view name) const { return indices_.contains(name); }
  const std::string& operator[](std::uint32_t index) const { return names_[index].text; }

 private:
  struct Name {
    std::string text;
    std::uint32_t follower = 0;
  };

  [[gnu::noinline]] Entry look_up(std::string_view name) {
    auto found = indices_.find(name);
    const bool is_new = found == indices_.end();
    if (is_new) {
      found = indices_.emplace(name, static_cast<std::uint32_t>(names_.size())).first;
      names_.push_back({found->first});
    }
    names_[latest_].follower = found->second;
    return {latest_ = found->second, is_new};
  }

  std::vector<Name> names_;
  std::map<std::string, std::uint32_t, std::less<>> indices_;
  std::uint32_t latest_ = 0;
};

}  // namespace runbench::detail
