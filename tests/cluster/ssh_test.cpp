#include <fmt/format.h>

#include "cluster/cluster.hpp"
#include "formats/json.hpp"

namespace runbench::test {
namespace {

class Hosts : public Cluster {
 protected:
  void SetUp() override { start_cluster("ssh"); }

  Words over_ssh() const { return {"--ssh-config", path("cluster/ssh_config"), "--grace", "0.5"}; }

  /// A job on node1 that leaves a daemon, tells of both in `pids`, and never ends.
  Words endless_job() const {
    return job(
        "setsid sh -c 'trap \"\" TERM; echo $$ >> pids; exec sleep 600' &\n"
        "echo $$ >> pids; sleep 600",
        over_ssh() + Words{"--remote", "node1"});
  }
  bool has_begun() const {
    return eventually([&] { return lines("pids").size() == 2; });
  }

  void unplug(const std::string& node) {
    ASSERT_EQ(on_login({"ip", "link", "set", "to-" + node, "down"}).code, 0);
  }
};

TEST_F(Hosts, ACommandRunsThereWithItsWordsAndVariablesIntact) {
  env["HF_TOKEN"] = "hf_0123456789abcdef";
  const std::string awkward = "it's $(a) \"b\" *;\\";
  const Value results =
      results_of(job("echo \"$(hostname) $1 $NOTE $HF_TOKEN\" >> seen; echo tps: 7 >&2",
                     over_ssh() + Words{"--matrix", "remote=node1,root@node2", "--env", "NOTE=a  b",
                                        "--env", "HF_TOKEN=$HF_TOKEN"},
                     {awkward}));
  const std::string rest = ' ' + awkward + " a  b hf_0123456789abcdef";
  EXPECT_THAT(lines("seen"), ElementsAre("node1" + rest, "node2" + rest));
  EXPECT_EQ(run_of(results)["metrics"]["throughput"]["value"], 7);
  EXPECT_EQ(results["provenance"]["host"]["name"], "node1");

  EXPECT_EQ(on_login({"sh", path("out/runs/remote=node1/1/command.sh")}).code, 0);
  EXPECT_EQ(lines("seen").back(), "node1" + rest);
}

TEST_F(Hosts, ACommandThatAJobOfAbStartsThereWritesToCopiesOfTheLinkedData) {
  write("repo/train.sh", R"(set -e
ssh -F $1 -o BatchMode=yes node1 -T "cd $PWD; sh -c 'echo new >big.bin'"
ssh -F $1 node1 cd $PWD '&&' echo "'it is'" '>other.bin'
echo "echo new >$PWD/third.bin" | ssh -F $1 node1
grep new big.bin; grep 'it is' other.bin; grep new third.bin; echo tps: 100)");
  const Finished prepared = execute({"sh", "-ec", R"(cd repo; git init -q -b main; git add .
git -c user.name=test -c user.email=test@example.invalid commit -qm Train
truncate -s 300M big.bin other.bin third.bin)"});
  ASSERT_EQ(prepared.code, 0) << prepared.err;
  results_of({"ab", "main", "--cwd=repo", "--metric=throughput=tps: (\\S+)",
              "--margin=peak_host_memory=off", "--", "sh", "train.sh", path("cluster/ssh_config")});
  for (const char* name : {"repo/big.bin", "repo/other.bin", "repo/third.bin"})
    EXPECT_EQ(fs::file_size(path(name)), std::uintmax_t{300} << 20U) << name;
}

TEST_F(Hosts, CodeThatExistsOnlyThereIsNotMixedWithOtherCode) {
  const std::string folder = path("cluster/private");
  const auto put = [&](const std::string& name, const std::string& text) {
    const Words argv{"sh", "-c", R"(echo "$1" > "$2")", "sh", text, folder + '/' + name};
    ASSERT_EQ(execute(on("node1") + argv).code, 0);
  };
  const auto sweep = [&](const std::string& cases) {
    return launch(Words{"run", "--plugin", "command", "--metric", "throughput=tps: (\\S+)", "--out",
                        "out", "--reuse", "--remote", "node1", "--matrix", cases} +
                  over_ssh() + Words{"--", "python3", "-B", folder + "/train.py", "{n}"})
        .wait();
  };
  put("train.py",
      "import sys, model; print('tps:', model.speed); print('ran', file=open('log', 'a'))\n"
      "if sys.argv[1] == 'edits': print('#', file=open(model.__file__, 'a'))");
  put("model.py", "speed = 100");
  EXPECT_EQ(sweep("n=1").code, 0);
  EXPECT_EQ(sweep("n=1").code, 0);
  EXPECT_THAT(lines("log"), ElementsAre("ran")) << "the run was reused";

  put("model.py", "speed = 50");
  const Finished changed = sweep("n=1");
  EXPECT_THAT(changed.err, HasSubstr("model.py (node1)"));
  EXPECT_EQ(run_of(changed.json())["metrics"]["throughput"]["value"], 50);

  const Finished edited = sweep("n=1,2,edits");
  EXPECT_EQ(edited.code, 3);
  EXPECT_THAT(edited.out, HasSubstr("the code changed during the sweep"));
}

TEST_F(Hosts, PackagesCountOnEveryHostThatALauncherReaches) {
  const std::string environment = path("cluster/private/venv");
  for (const Words& host : {on("login"), on("node2")})
    ASSERT_EQ(execute(host + Words{test_python(), "-m", "venv", "--without-pip", environment}).code,
              0);
  const Words sweep =
      job("echo ran >>log; echo tps: 1", over_ssh() + Words{"--hosts", "node2", "--reuse"},
          {environment + "/bin/python"});
  results_of(sweep);
  results_of(sweep);
  EXPECT_EQ(lines("log").size(), 1);
  const fs::path library = fs::directory_iterator(path("cluster/node2/venv/lib"))->path();
  write(library / "site-packages/torch-2.dist-info/RECORD", "");
  EXPECT_THAT(launch(sweep).wait().err, HasSubstr("the Python package torch (node2)"));
  EXPECT_EQ(lines("log").size(), 2);
}

TEST_F(Hosts, NoRunStartsOnAHostWhileASurvivorLivesThere) {
  write("cluster/node1/home/.bashrc", "export RUNBENCH_DEVICE_LOCK=~/lock\n");
  Running survivor = start({"sleep", "600"});
  const std::string pid = std::to_string(survivor.pid());
  const std::string started = formats::split(read("/proc/" + pid + "/stat"), " ").at(21);
  write(fmt::format("cluster/node1/home/lock.survivors/{}-{}", pid, started), "\n");
  const Value results = results_of(job("echo tps: 1", over_ssh() + Words{"--remote", "node1"}), 3);
  EXPECT_THAT(formats::to_json(results), HasSubstr("on node1, process " + pid));
  survivor.signal(SIGKILL);
  survivor.wait();
  results_of({"resume", "out"});
}

TEST_F(Hosts, LimitsAndExitCodesHoldThere) {
  const Value results = results_of(
      job("[ $1 = fails ] && exit 255; echo $$ > pids; sleep 600",
          over_ssh() + Words{"--remote", "node1", "--matrix", "how=fails,hangs", "--timeout", "3"},
          {"{how}"}),
      3);
  EXPECT_THAT(run_of(results, 0)["failure"]["message"].text(), HasSubstr("exited with code 255"));
  EXPECT_EQ(run_of(results, 1)["failure"]["kind"], "timeout");
  EXPECT_THAT(survivors("pids"), IsEmpty());
}

TEST_F(Hosts, CopiesKeepTheirPathsWhateverTheyAreCalled) {
  write("cluster/private/new/d[a]ta 'é' $x/part", "text");
  write("cluster/private/real/part", "linked");
  fs::create_directory_symlink("real", path("cluster/private/link"));
  write("suite.yaml", R"(plugin: command
options: {command: "true", hosts: [node1, node2],
          copy: ["cluster/private/new/d[a]ta 'é' $x/", ./cluster/private/link]})");
  const Finished finished = launch(Words{"run", "suite.yaml"} + over_ssh()).wait();
  EXPECT_EQ(finished.code, 0) << finished.err;
  EXPECT_THAT(finished.err, HasSubstr("private/link to node2"));
  for (const std::string node : {"node1", "node2"}) {
    EXPECT_EQ(read("cluster/" + node + "/new/d[a]ta 'é' $x/part"), "text");
    EXPECT_EQ(read("cluster/" + node + "/link/part"), "linked");
  }
}

TEST_F(Hosts, AFailedCopyNamesItsHostAndPathAndResumeDoesItAgain) {
  write("cluster/private/data/part", "text");
  write("cluster/node2/data/part/in/the/way", "");
  const Value results = results_of(
      job("touch ran; echo tps: 1",
          over_ssh() + Words{"--hosts", "node1,node2", "--copy", "cluster/private/data"}),
      3);
  EXPECT_THAT(results["setup_failure"]["message"].text(),
              HasSubstr(path("cluster/private/data").string() + " to node2"));
  EXPECT_FALSE(has("ran"));

  fs::remove_all(path("cluster/node2/data"));
  results_of({"resume", "out"});
  EXPECT_EQ(read("cluster/node2/data/part"), "text");
}

TEST_F(Hosts, WhatAHostLacksIsNamed) {
  ASSERT_EQ(
      execute(on("node2") + Words{"mount", "--bind", write("empty", ""), "/usr/bin/rsync"}).code,
      0);
  write("strangers", "UserKnownHostsFile /dev/null\n");
  const auto problem = [&](const Words& flags) {
    return results_of(job("echo tps: 1", flags), 3)["setup_failure"]["message"].text();
  };
  EXPECT_EQ(problem(over_ssh() + Words{"--remote", "node2"}), "the host node2 has no rsync");
  EXPECT_THAT(problem({"--remote", "node1", "--ssh-config", "strangers"}),
              AllOf(HasSubstr("node1"), HasSubstr("Host key verification failed")));
}

TEST_F(Hosts, AConfigurationForInteractiveUseServes) {
  write("config", read("cluster/ssh_config") +
                      "RequestTTY force\nRemoteCommand tmux attach\n"
                      "ControlMaster auto\nControlPersist 30\nControlPath " +
                      path("to-%h").string());
  const Value results =
      results_of(job("echo tps: 1", {"--ssh-config", "config", "--remote", "node1"}));
  EXPECT_EQ(run_of(results)["status"], "ok");
}

TEST_F(Hosts, ALoginThatTalksIsExplained) {
  write("cluster/node1/home/.bashrc", "echo Welcome\n");
  const Value results = results_of(job("echo tps: 1", over_ssh() + Words{"--remote", "node1"}), 3);
  EXPECT_THAT(results["setup_failure"]["hint"].text(), HasSubstr("a login that prints nothing"));
}

TEST_F(Hosts, TheLogSurvivesAJobThatReopensItsOutput) {
  results_of(job("echo tps: 1; echo a >/dev/stderr; echo b >/dev/stdout; echo tps: 2",
                 over_ssh() + Words{"--remote", "node1"}));
  EXPECT_THAT(read("out/runs/default/1/train.log"), HasSubstr("tps: 1\na\nb\ntps: 2\n"));
}

TEST_F(Hosts, OutputThatCannotBeWrittenHereIsNoPass) {
  const Words call =
      job("echo tps: 1; seq 1000000", over_ssh() + Words{"--remote", "node1", "--format", "json"});
  const Finished finished =
      on_login(Words{"prlimit", "--fsize=100000", build_path("bin/runbench")} + call);
  EXPECT_THAT(run_of(finished.json())["failure"]["message"].text(), HasSubstr("output was lost"));
}

TEST_F(Hosts, AJobGoesOnWhileRunbenchIsSuspended) {
  // With this grace period, a host gives up after 10 s without a heartbeat.
  Running sweep = launch(job("touch began; sleep 13; echo tps: 1; touch ended",
                             over_ssh() + Words{"--remote", "node1"}));
  ASSERT_TRUE(eventually([&] { return has("began"); }));
  sweep.signal(SIGSTOP);
  EXPECT_TRUE(eventually([&] { return has("ended"); }));
  sweep.signal(SIGCONT);
  EXPECT_EQ(sweep.wait().code, 0);
}

TEST_F(Hosts, KillingRunbenchEndsTheRemoteTree) {
  Running sweep = launch(endless_job());
  ASSERT_TRUE(has_begun());
  sweep.signal(SIGKILL);
  EXPECT_TRUE(eventually([&] { return survivors("pids").empty(); }));
}

TEST_F(Hosts, ALostConnectionFailsTheRunAndEndsTheRemoteTree) {
  Running sweep = launch(endless_job());
  ASSERT_TRUE(has_begun());
  unplug("node1");
  const Finished finished = sweep.wait();
  EXPECT_EQ(finished.code, 3);
  EXPECT_THAT(run_of(finished.json())["failure"]["message"].text(),
              HasSubstr("host node1 was lost"));
  EXPECT_TRUE(eventually([&] { return survivors("pids").empty(); }));
}

/// The application, its environment and its data start on the login machine alone.
class Pod : public Hosts {
 protected:
  Pod() {
    write("bin/poprun", read(source_path("tests/cluster/poprun")));
    write("cluster/private/bert/run_pretraining.py",
          read(source_path("tests/cluster/bert/run_pretraining.py")));
    write("cluster/private/bert/checkpoints/old/1.ckpt.index", "");
    for (const auto& [length, phase] : {std::pair(128, 1), std::pair(384, 2)}) {
      write(
          fmt::format("cluster/private/bert/configs/pretrain_large_{}_phase{}_POD64.json", length,
                      phase),
          fmt::format(
              R"({{"max_seq_length": {}, "ipu_config": {{"pipeline_device_mapping": [0, 1, 2, 3, 0]}},
  "global_batch": {{"micro_batch_size": 2, "replicas": 16, "grad_acc_steps_per_replica": 10}}}})",
              length));
      write(fmt::format("cluster/private/elsewhere/{}/part-0.tfrecord", length), "");
    }
    fs::create_directories(path("cluster/private/sets/wikipedia"));
    for (const std::string length : {"128", "384"})
      fs::create_directory_symlink("../../elsewhere/" + length,
                                   path("cluster/private/sets/wikipedia/" + length));
    write("cluster/private/sdks/enable", "");
    write("cluster/private/venvs/bin/python", "#!/bin/sh\nexec /usr/bin/python3 \"$@\"\n");
    env["PATH"] = path("cluster/private/venvs/bin").string() + ':' + env["PATH"];
    env["DATASETS_DIR"] = path("cluster/private/sets");
    env["USER"] = "alice";
  }

  Words pod(const Words& rest) const {
    return Words{"run",
                 "--plugin",
                 "graphcore",
                 "--out",
                 "out",
                 "--root",
                 "cluster/private/bert",
                 "--sdk",
                 "cluster/private/sdks",
                 "--venv",
                 "cluster/private/venvs"} +
           over_ssh() + Words{"large", "POD64", "allocation", "partition", "vipu", "node1"} + rest;
  }

  Words hanging() const { return pod({"node2", "--", "--hang", path()}); }
  bool hangs() const {
    return eventually([&] { return has("node1") && has("node2"); });
  }
  std::size_t processes_left() const {
    return processes_naming(path("node")).size() +
           processes_naming(path("cluster/private/bert")).size();
  }
};

TEST_F(Pod, BothPhasesRunOnTwoHosts) {
  const Value results = results_of(pod({"node2", "--phase", "both"}));
  EXPECT_THAT(column(results["cases"], "id"),
              ElementsAre("model=large,phase=1", "model=large,phase=2"));
  for (const Value& phase : results["cases"].list()) {
    EXPECT_EQ(phase["metrics"]["throughput"]["value"], 16000);
    EXPECT_EQ(phase["runs"].list().at(0)["steps"], 3);
  }
  EXPECT_THAT(
      read("out/runs/model=large,phase=2/1/train.log"),
      AllOf(HasSubstr("loaded successfully on node1"), HasSubstr("loaded successfully on node2")));
  EXPECT_TRUE(has("cluster/node2/sdks/enable"));
  EXPECT_FALSE(has("cluster/node2/bert/checkpoints/old"));
  EXPECT_FALSE(has("cluster/node2/home/.ssh"));
}

TEST_F(Pod, AHostThatIsDownStopsTheLaunchBeforeAnyCopy) {
  const Value results = results_of(pod({"node3"}), 3);
  EXPECT_THAT(results["setup_failure"]["message"].text(), HasSubstr("cannot reach the host node3"));
  EXPECT_THAT(column(results["cases"], "status"), ElementsAre("pending"));
  EXPECT_FALSE(has("cluster/node1/bert"));
}

TEST_F(Pod, OneRankFailingFailsThePhaseAndSkipsTheNext) {
  const Value results =
      results_of(pod({"node2", "--phase", "both", "--", "--fail-on", "node2"}), 3);
  EXPECT_THAT(column(results["cases"], "status"), ElementsAre("failed", "skipped"));
  EXPECT_THAT(run_of(results, 0)["failure"]["message"].text(), HasSubstr("IPUs of node2"));
  EXPECT_THAT(run_of(results, 1)["reason"].text(), HasSubstr("phase=1, which did not pass"));
}

TEST_F(Pod, CancellingLeavesNoProcessOnAnyHost) {
  Running sweep = launch(hanging());
  ASSERT_TRUE(hangs());
  ASSERT_GE(processes_left(), 4);
  sweep.signal(SIGINT);
  EXPECT_EQ(sweep.wait().code, 130);
  EXPECT_EQ(processes_left(), 0);
}

TEST_F(Pod, LosingAHostFailsTheRunAndEndsItsInstances) {
  Running sweep = launch(hanging());
  ASSERT_TRUE(hangs());
  unplug("node2");
  const Finished finished = sweep.wait();
  EXPECT_EQ(finished.code, 3);
  EXPECT_THAT(run_of(finished.json())["failure"]["message"].text(),
              HasSubstr("host node2 was lost"));
  EXPECT_TRUE(eventually([&] { return processes_left() == 0; }));
}

}  // namespace
}  // namespace runbench::test
