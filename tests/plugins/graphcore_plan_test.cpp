#include <fmt/format.h>

#include "formats/json.hpp"
#include "formats/text.hpp"
#include "support/workspace.hpp"

namespace runbench::test {
namespace {

using ::testing::EndsWith;
using ::testing::IsSupersetOf;

class GraphcorePlan : public Workspace {
 protected:
  GraphcorePlan() {
    env["USER"] = "alice";
    env["DATASETS_DIR"] = "/datasets";
    write("run_pretraining.py", "");
    write_config("base_128_phase1");
    write_config("large_128_phase1");
    write_config("large_384_phase2");
  }

  /// With the defaults, a global batch of 320.
  void write_config(const std::string& name, int replicas = 16,
                    const char* ipus = "0, 1, 2, 3, 0") const {
    write("configs/pretrain_" + name + "_POD64.json",
          fmt::format(R"({{"ipu_config": {{"pipeline_device_mapping": [{}]}}, "global_batch":
  {{"micro_batch_size": 2, "replicas": {}, "grad_acc_steps_per_replica": 10}}}})",
                      ipus, replicas));
  }

  static Words pod(const Words& rest, const std::string& model = "large") {
    return Words{"plan", "--plugin", "graphcore", model, "POD64", "alloc", "part", "127.0.0.9"} +
           rest;
  }
  static Words trainer_of(const Value& plan, std::size_t index = 0) {
    return texts(plan["cases"].list().at(index)["commands"].list().back()["argv"]);
  }
  /// Of each of the set-up's commands, the program and its last two words.
  static Words setup_of(const Value& plan) {
    Words commands;
    for (const Value& command : plan["setup"].list()) {
      const Words argv = texts(command["argv"]);
      commands.push_back(argv[0] == "rsync" ? argv.end()[-2] + ' ' + argv.back()
                                            : formats::join(argv, " "));
    }
    return commands;
  }
};

TEST_F(GraphcorePlan, MatchesTheScriptApartFromItsFaults) {
  const fs::path root = corpus_path("graphcore");
  if (!fs::exists(root)) GTEST_SKIP() << "no corpus";
  const Value recorded = formats::read_json(root / "seed-commands.json");
  for (const Value& run : recorded["runs"].list()) {
    const Value plan =
        json_of(Words{"plan", "--plugin", "graphcore", "--copy-ssh-id", "--root", root} +
                texts(run["given_args"]));
    Words setup;
    for (const Value& command : run["commands"].list()) {
      Words argv = texts(command["argv"]);
      for (std::string& word : argv) word = formats::replaced(word, "{root}", root.string());
      if (argv[0] == "ssh-copy-id") setup.push_back(formats::join(argv, " "));
      if (argv[0] == "rsync")
        setup.push_back(argv.end()[-2] + ' ' + formats::split(argv.back(), ":")[0] + ":/");
      if (argv[0] != "poprun") continue;
      EXPECT_EQ(trainer_of(plan), argv + (Words{"--dataset-dir", "/datasets/wikipedia/128",
                                                "--enable-wandb", "false"}));
      const Value& trainer = plan["cases"].list().at(0)["commands"].list().at(0);
      EXPECT_EQ(trainer["env"]["TF_POPLAR_FLAGS"], command["env"]["TF_POPLAR_FLAGS"]);
      EXPECT_EQ(trainer["cwd"], root.string());
    }
    EXPECT_THAT(setup_of(plan), ::testing::UnorderedElementsAreArray(setup));
  }
}

TEST_F(GraphcorePlan, EveryArgumentAndPathHasAnOption) {
  env.erase("USER");
  env.erase("DATASETS_DIR");
  const Value plan = json_of({"plan",
                              "--plugin",
                              "graphcore",
                              "--model",
                              "base",
                              "--allocation",
                              "a",
                              "--partition",
                              "p",
                              "--vipu-host",
                              "v",
                              "--hosts",
                              "bob@pod1,pod2",
                              "--subnet",
                              "10.1.2.0/24",
                              "--sdk",
                              "/s",
                              "--venv",
                              "/v",
                              "--cache",
                              "/c",
                              "--data",
                              "/d",
                              "--wandb",
                              "--",
                              "--name",
                              "x"});
  EXPECT_THAT(formats::join(trainer_of(plan), " "),
              AllOf(HasSubstr("--host bob@pod1,pod2"), HasSubstr("--num-instances 2"),
                    HasSubstr("btl_tcp_if_include 10.1.2.0/24"),
                    EndsWith("--dataset-dir /d/128 --enable-wandb true --name x")));
  EXPECT_THAT(setup_of(plan), AllOf(IsSupersetOf({"/s pod2:/", "/v pod2:/", "/d/128 bob@pod1:/"}),
                                    Not(Contains(HasSubstr("ssh-copy-id")))));
  EXPECT_TRUE(fits_schema("plan", formats::to_json(plan)));
}

TEST_F(GraphcorePlan, TheSubnetComesFromNamesToo) {
  EXPECT_THAT(trainer_of(json_of(pod({"localhost"}))), Contains(EndsWith("include 127.0.0.0/16")));
  EXPECT_THAT(trainer_of(json_of(pod({"localhost", "10.4.1.2"}))),
              Contains(EndsWith("include 10.4.0.0/16")));
}

TEST_F(GraphcorePlan, PhaseTwoTakesTheCheckpointOfPhaseOneToEveryHost) {
  const Value plan = json_of(pod({"127.1.0.1", "127.1.0.2", "--phase", "both"}));
  EXPECT_THAT(formats::join(trainer_of(plan, 1), " "),
              AllOf(HasSubstr("large_384_phase2"), HasSubstr("/datasets/wikipedia/384"),
                    EndsWith("--pretrained-ckpt-path <checkpoint>")));
  EXPECT_THAT(setup_of(plan), Contains("/datasets/wikipedia/384 127.1.0.2:/"));
  EXPECT_THAT(
      setup_of(Value::Map{{"setup", plan["cases"].list()[1]["commands"]}}),
      ElementsAre("127.1.0.1:<checkpoint> /", "<checkpoint> 127.1.0.2:/", HasSubstr("poprun")));
}

TEST_F(GraphcorePlan, RefusesWhatCouldNotWork) {
  struct Row {
    const char* why;
    Words arguments;
    const char* message;
  };
  const Words four{"127.1.0.1", "127.1.0.2", "127.1.0.3", "127.1.0.4"};
  const Row rows[] = {
      {"no such config", pod({"127.1.0.1", "--phase", "both"}, "base"),
       "no phase 2 config for base"},
      {"no checkpoint", pod({"127.1.0.1", "--phase", "2"}), "needs a checkpoint"},
      {"no first phase", pod({"127.1.0.1", "--phase", "both", "--only", "phase=2"}),
       "continues from"},
      {"a checkpoint that could not be found",
       pod({"127.1.0.1", "--phase", "both", "--", "--save-ckpt-path", "here"}), "is relative"},
      {"uneven", pod({"127.1.0.1", "127.1.0.2", "127.1.0.3"}), "3 hosts cannot share 16 replicas"},
      {"twice", pod({"127.1.0.1", "127.1.0.1"}), "named twice"},
      {"an option", pod({"--hosts=-oProxyCommand"}), "is not a host's name"},
      {"two networks", pod({"127.1.0.1", "127.2.0.1"}), "--subnet"},
      {"no network", pod({"127.1.0.1", "--subnet", "10.1.0.0/16 --mca x"}), "is not a network"},
      {"one step, which compiles", pod({"127.1.0.1", "--samples", "959"}), "--samples 960 or more"},
      {"steps round down to the hosts", pod(four + Words{"--samples", "1599"}),
       "--samples 1600 or more"},
      {"the trainer's own flag", pod({"127.1.0.1", "--", "--global-batch.replicas=8"}),
       "are 32 IPUs"},
      {"a batch past all counting",
       pod({"127.1.0.1", "--", "--global-batch.micro-batch-size=2000000000"}), "at most 65536"},
  };
  for (const auto& [why, arguments, message] : rows)
    EXPECT_THAT(refusal(arguments), HasSubstr(message)) << why;
  EXPECT_THAT(trainer_of(json_of(pod(four + Words{"--samples", "1600"}))), Contains("1600"));

  write_config("large_128_phase1", 16, "0, 1, 2, 7, 0");
  EXPECT_THAT(refusal(pod({"127.1.0.1"})), HasSubstr("16 replicas of 8 IPUs"));
  env.erase("DATASETS_DIR");
  EXPECT_THAT(refusal(pod({"127.1.0.1"}, "base")), HasSubstr("DATASETS_DIR is not set"));
}

TEST_F(GraphcorePlan, GcMonitorTellsOfIpusInUseAndMayCrash) {
  write("bin/ssh", "#!/bin/sh\n");
  write("bin/rsync", "#!/bin/sh\n");
  Words arguments = pod({"127.1.0.1", "--setup", "false"});
  arguments[0] = "run";
  write("bin/gc-monitor",
        "#!/bin/sh\necho '{\"cards\": [{\"ipus\": [{\"PID\": 7}, {}]}, {\"ipus\": [{}]}]}'\n");
  EXPECT_THAT(runbench(arguments).err,
              HasSubstr("gc-monitor shows a process on 1 of the 3 devices"));
  write("bin/gc-monitor", "#!/bin/sh\nkill -SEGV $$\n");
  EXPECT_THAT(runbench(arguments).err,
              AllOf(HasSubstr("setting up"), Not(HasSubstr("gc-monitor"))));
}

}  // namespace
}  // namespace runbench::test
