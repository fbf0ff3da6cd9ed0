// What libFuzzer calls. $RUNBENCH_FUZZ_TARGET chooses the target, and paths must be absolute.
#include <cstdlib>

#include "fuzz/mutation.hpp"
#include "fuzz/targets.hpp"

namespace {

runbench::fuzz::Trial target;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer names them.
#pragma GCC visibility push(default)
extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t capacity);

int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* name = std::getenv("RUNBENCH_FUZZ_TARGET");
  target = runbench::fuzz::prepare(name != nullptr ? name : "");
  return 0;
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  target({data, size});
  return 0;
}

std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t capacity,
                                    unsigned seed) {
  const auto text = runbench::fuzz::mutated({data, size}, seed);
  return text && text->size() <= capacity ? text->copy(data, capacity)
                                          : LLVMFuzzerMutate(data, size, capacity);
}
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
