#pragma once

#include "cluster/cluster.hpp"

namespace runbench::test {

/// Tells of itself in `started`, and lasts until there is a file `go`.
constexpr const char* kGatedJob =
    "echo $1 $SLURM_JOB_ID >> started; until [ -e go ]; do sleep 0.1; done; echo tps: $1";

class Slurm : public Cluster {
 protected:
  void SetUp() override { start_cluster("slurm"); }

  Words gated(const std::string& values, const Words& flags = {}) const {
    return job(kGatedJob, Words{"--executor", "slurm", "--matrix", "n=" + values} + flags, {"{n}"});
  }
  bool have_started(std::size_t count) const {
    return eventually([&] { return lines("started").size() == count; });
  }
  std::string job_of(const std::string& value) const {
    return read_json("out/runs/n=" + value + "/1/job.json")["id"].text();
  }

  Words queue(const Words& flags = {}) {
    return formats::split_list(on_login(Words{"squeue", "--noheader", "--format=%i"} + flags).out,
                               "\n");
  }
  std::size_t jobs_ever() { return queue({"--states=all"}).size(); }

  /// Has `calls.log` note each use of one of Slurm's commands, with the jobs then in the queue.
  void spy_on(const std::string& name) const {
    write("bin/" + name, "#!/bin/sh\necho " + name + " $(/usr/bin/squeue -h | wc -l) >> " +
                             path("calls.log").string() + "\nexec /usr/bin/" + name + " \"$@\"\n");
  }

  /// As a site does whose users may have two jobs each.
  void limit_submissions() const {
    write("bin/sbatch",
          "#!/bin/sh\n[ $(squeue -h | wc -l) -lt 2 ] && exec /usr/bin/sbatch \"$@\"\n"
          "echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1\n");
  }

  void drain(const std::string& nodes) {
    ASSERT_EQ(on_login({"scontrol", "update", "node=" + nodes, "state=drain", "reason=test"}).code,
              0);
  }

  /// Restarts the controller with no jobs, as happens some minutes after a job has ended.
  void forget_all_jobs() {
    const int controller = std::stoi(read("cluster/slurmctld-test.pid"));
    on_login({"scontrol", "shutdown", "slurmctld"});
    ASSERT_TRUE(eventually([&] { return !is_alive(controller); }));
    on_login({"slurmctld", "-c"});
    ASSERT_TRUE(eventually([&] {
      return on_login({"sinfo", "-h", "-pmain", "-tidle", "-o%D"}).out == "2\n";
    }));
    ASSERT_EQ(jobs_ever(), 0);
  }
};

}  // namespace runbench::test
