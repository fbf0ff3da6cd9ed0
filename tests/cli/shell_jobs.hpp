#pragma once

#include "formats/text.hpp"
#include "support/workspace.hpp"

namespace runbench::test {

/// Runs small shell scripts through the command plugin, with `tps: N` as their one metric.
class ShellJobs : public Workspace {
 protected:
  /// The script gets `arguments` as $1 and on. Results go to `out`, unless a flag says otherwise.
  Words job(const std::string& script, const Words& flags = {}, const Words& arguments = {}) const {
    write("job.sh", script);
    return Words{"run",   "--plugin", "command", "--metric", "throughput=tps: (\\S+)",
                 "--out", "out"} +
           flags + Words{"--", "sh", "job.sh"} + arguments;
  }

  static Value run_of(const Value& results, std::size_t index = 0) {
    return results["cases"].list().at(index)["runs"].list().at(0);
  }

  Words lines(const std::string& file) const {
    return fs::exists(path(file)) ? formats::split_list(read(file), "\n") : Words();
  }

  /// Those of the pids in the file whose processes still run.
  Words survivors(const std::string& file) const {
    Words pids = lines(file);
    std::erase_if(pids, [](const std::string& pid) { return !is_alive(std::stoi(pid)); });
    return pids;
  }
};

}  // namespace runbench::test
