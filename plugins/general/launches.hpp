// Finds where a job begins again in a log that several launches were appended to.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "skeleton.hpp"

namespace runbench::general {

/// Each launch of a script begins with the same messages, so this remembers the log's first ones.
class Launches {
 public:
  void add_message(std::string_view skeleton) {
    const auto known = std::ranges::find(opening_, skeleton, &Message::skeleton);
    if (known != opening_.end()) {
      known->has_come_again = has_records_;
    } else if (!has_records_ && opening_.size() < kMostMessages &&
               std::ranges::any_of(skeleton, is_letter)) {
      opening_.push_back({std::string(skeleton)});
    }
  }

  /// Takes a record with a loss, and returns whether it is the first of a further launch.
  bool add_record(std::string_view key) {
    if (!std::exchange(has_records_, true)) {
      first_key_ = key;
    } else if (key == first_key_) {
      // Messages that come before the second such record too are printed for each record.
      std::erase_if(opening_, [](const Message& one) { return one.has_come_again; });
      first_key_.clear();
    }
    if (!first_key_.empty()) return false;
    const bool is_first = has_begun_again();
    for (Message& message : opening_) message.has_come_again = false;
    return is_first;
  }

  /// Returns whether all the first messages have come again since the latest record with a loss.
  bool has_begun_again() const {
    return first_key_.empty() && !opening_.empty() &&
           std::ranges::all_of(opening_, &Message::has_come_again);
  }

 private:
  static constexpr std::size_t kMostMessages = 3;

  struct Message {
    std::string skeleton;
    bool has_come_again = false;
  };

  std::vector<Message> opening_;
  bool has_records_ = false;
  std::string first_key_;  ///< That of the first record, until a second one has it.
};

}  // namespace runbench::general
