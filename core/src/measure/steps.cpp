#include "measure/steps.hpp"

#include <algorithm>

namespace runbench::measure {

bool StepSet::insert_other(std::int64_t step) {
  if (step > highest_) {
    append(step);
  } else if (is_in_a_run(step) || !out_of_order_.insert(step).second) {
    return false;
  }
  ++size_;
  return true;
}

void StepSet::append(std::int64_t step) {
  highest_ = step;
  if (!runs_.empty()) {
    Run& run = runs_.back();
    if (run.first == run.last) run.stride = step - run.last;
    if (step - run.last == run.stride) {
      run.last = step;
      return;
    }
  }
  runs_.push_back({step, step, 1});
}

/// The step must be below the highest.
bool StepSet::is_in_a_run(std::int64_t step) const {
  const Run& run = *std::ranges::lower_bound(runs_, step, {}, &Run::last);
  return step >= run.first && (step - run.first) % run.stride == 0;
}

}  // namespace runbench::measure
