#pragma once

#include "support/workspace.hpp"
#include "why/made_up_trace.hpp"

namespace runbench::test {

class Why : public Workspace {
 protected:
  Value why(const MadeUpTrace& trace) {
    return json_of({"why", write("trace.json", trace.json())});
  }
  Value why(const MadeUpTrace& base, const MadeUpTrace& candidate) {
    return json_of({"why", write("base.json", base.json()), write("new.json", candidate.json())});
  }

  /// Matches the times of data, compute, communication, memory and host.
  static auto splits_into(const std::vector<double>& times) {
    const auto times_of = [](const Value& profile) {
      std::vector<double> found;
      for (const auto& [name, time] : profile["categories"].map()) found.push_back(time.number());
      return found;
    };
    return ::testing::ResultOf(times_of, ::testing::Pointwise(::testing::DoubleNear(0.01), times));
  }
};

}  // namespace runbench::test
