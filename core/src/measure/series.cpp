#include "measure/series.hpp"

#include <map>

namespace runbench::measure {

Series::Series(std::initializer_list<Sample> samples) {
  for (const Sample& sample : samples) push_back(sample);
}

/// To save memory, only the steps to which the log may still go back are buffered.
Series Series::last_of_each_step() const {
  Series ordered;
  std::map<std::int64_t, Sample> open;
  for (const Sample& sample : *this) {
    if (sample.step < 0) continue;
    open.insert_or_assign(open.end(), sample.step, sample);
    for (; open.begin()->first < sample.step - largest_drop_; open.erase(open.begin()))
      ordered.push_back(open.begin()->second);
  }
  for (const auto& [step, sample] : open) ordered.push_back(sample);
  return ordered;
}

}  // namespace runbench::measure
