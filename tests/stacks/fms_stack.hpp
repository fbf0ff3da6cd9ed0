#pragma once

#include "plugins/fms_checkout.hpp"
#include "stacks/stack.hpp"

namespace runbench::test {

/// A checkout whose cases train on the CPU, and whose processes are joined by gloo on loopback.
class FmsOnCpu : public FmsCheckout {
 protected:
  FmsOnCpu() {
    // Of accelerate's kinds, only this one starts local processes without MPI.
    write("scripts/benchmarks/accelerate.yaml",
          "compute_environment: LOCAL_MACHINE\ndistributed_type: MULTI_GPU\nnum_machines: 1\n"
          "main_process_ip: 127.0.0.1\n");
    env["GLOO_SOCKET_IFNAME"] = "lo";
    env["HF_HUB_OFFLINE"] = "1";
    env["OMP_NUM_THREADS"] = "1";
  }

  static Words sweep(const std::string& environment, const std::string& gpus) {
    return {"run",
            "--plugin=fms",
            "--format=json",
            "--devices=0,1",
            "--python",
            stack_python(environment),
            gpus,
            "4",
            "out",
            "scenarios.yaml",
            "none"};
  }
};

}  // namespace runbench::test
