#pragma once

#include <map>

#include "launch/executor.hpp"
#include "launch/local/sampler.hpp"

namespace runbench::launch {

/// Runs jobs from this machine. Without `pack` it runs one at a time, because jobs that run side by
/// side disturb each other's timings. Its jobs end when runbench does.
class LocalExecutor final : public Executor {
 public:
  explicit LocalExecutor(const Context& context)
      : context_(context), sampler_(context.pool, context.observer) {}

  std::size_t capacity() const override;
  void after_set_up() override;
  std::optional<formats::Descriptor> reserve(const std::vector<Slot>& slots) override;
  Wait start(const Attempt& attempt) override;
  RunResult collect(Slot slot) override;

 private:
  std::string port_for(std::size_t first_device);

  const Context& context_;
  Sampler sampler_;
  std::map<std::size_t, int> ports_;  ///< The latest port of each group of devices.
};

}  // namespace runbench::launch
