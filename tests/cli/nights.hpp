#pragma once

#include "cli/repositories.hpp"

namespace runbench::test {

/// A repository whose trainer prints the speed that its code, its argument and the machine give it.
/// The machine's state is in files outside the repository, which runbench knows nothing about.
class Nights : public Repositories {
 protected:
  Nights() {
    env["MACHINE"] = path("machine");
    set_machine_speed(100);
    write_suite("100");
    commit(trainer("v1", 100));
  }

  void write_suite(const std::string& argument, const std::string& more = "") const {
    write("repo/suite.yaml", "plugin: command\ncwd: .\noptions:\n  command: [sh, train.sh, " +
                                 argument +
                                 "]\n  metrics: {throughput: {pattern: 'tps: (\\S+)'}}\n" + more);
  }

  /// Speeds are percentages. The script notes its version and its argument in `machine/ran`.
  static std::string trainer(const std::string& version, int speed, const std::string& first = "") {
    return "speed=" + std::to_string(speed) + '\n' + first + "\necho " + version +
           R"( $1 >>$MACHINE/ran
machine=$(cat $MACHINE/speed)
if rm $MACHINE/fluke 2>/dev/null; then machine=70; fi
echo tps: $((speed * machine * $1 / 100)))";
  }

  void set_machine_speed(int speed) const { write("machine/speed", std::to_string(speed)); }
  void slow_down_the_next_run() const { write("machine/fluke", ""); }

  /// Returns the comparison of a sweep, which must exit with `code`.
  Value sweep(const Words& flags, int code) {
    write("machine/ran", "");
    last = runbench(Words{suite, "--out", "out", "--format", "json"} + flags);
    EXPECT_EQ(last.code, code) << last.out << last.err;
    return last.json()["comparison"];
  }
  Value night(int code, const Words& flags = {}) {
    return sweep(Words{"--history", "nightly.db"} + flags, code);
  }
  void quiet_nights(int count) {
    for (int i = 0; i < count; ++i) night(0);
  }

  void record_baseline(const Words& flags = {}) {
    sweep(flags, 0);
    ASSERT_EQ(runbench({"baseline", "out", "-o", "base.json"}).code, 0);
  }
  Value against_baseline(int code, const Words& flags = {}) {
    return sweep(Words{"--baseline", "base.json"} + flags, code);
  }

  Words ran() const { return lines("machine/ran"); }
  std::size_t entries() {
    return runbench({"history", "show", "--db", "nightly.db", "--format=json"})
        .json()["entries"]
        .list()
        .size();
  }
  static Value speed_in(const Value& comparison) {
    return comparison["cases"].list().at(0)["metrics"]["throughput"];
  }

  std::string suite = "repo/suite.yaml";
  Finished last;
};

}  // namespace runbench::test
