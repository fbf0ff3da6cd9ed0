#include "cluster/slurm_cluster.hpp"

namespace runbench::test {
namespace {

using ::testing::Each;
using ::testing::SizeIs;
using ::testing::StartsWith;
using ::testing::UnorderedElementsAre;

TEST_F(Slurm, ASweepOfTwentyKeepsToTheLimit) {
  spy_on("sbatch");
  spy_on("squeue");
  write("bin/sacct", "#!/bin/sh\ntouch sacct-was-used\n");
  write("go", "");
  const Value results =
      results_of(gated("1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20",
                       {"--slurm", "jobs=6", "--slurm", "partition=main", "--slurm", "time=5m"}));
  ASSERT_THAT(results["cases"].list(), SizeIs(20));
  for (const Value& result : results["cases"].list())
    EXPECT_EQ(result["metrics"]["throughput"]["value"], result["params"]["n"]);
  EXPECT_THAT(lines("started"), SizeIs(20));
  EXPECT_THAT(results["provenance"]["host"]["name"].text(), StartsWith("node"));
  for (const std::string& call : lines("calls.log"))
    EXPECT_LE(std::stoi(call.substr(7)), call.starts_with("sbatch") ? 5 : 6);
  EXPECT_FALSE(has("sacct-was-used"));
}

TEST_F(Slurm, DevicesTelemetryAndProvenanceAreTheNodes) {
  write("bin/nvidia-smi", "#!/bin/sh\n[ $(hostname) != login ] && exec /usr/bin/python3 " +
                              source_path("tests/fixtures/nvidia-smi").string() + " \"$@\"\n");
  write("gpus.json", R"({"count": 2, "during": {"memory.used": "20480 MiB"}})");
  const Value results = results_of(job(
      "echo $CUDA_VISIBLE_DEVICES > seen; until [ -s sampler ]; do sleep 0.1; done; echo tps: 1",
      {"--executor", "slurm", "--gpus", "2"}));
  EXPECT_EQ(read("seen"), "0,1\n");
  EXPECT_EQ(run_of(results)["metrics"]["peak_memory"]["value"], 20);
  EXPECT_THAT(results["provenance"]["accelerators"]["devices"].list(), SizeIs(2));
}

TEST_F(Slurm, TheNodesToolTellsTheVendorThoughSlurmSetsEachVariable) {
  write("node/amd-smi", read(source_path("tests/fixtures/gpu-smi")));
  write("bin/amd-smi", "#!/bin/sh\n[ $(hostname) != login ] && exec " +
                           path("node/amd-smi").string() + " \"$@\"\n");
  const Value results =
      results_of(job("echo $ROCR_VISIBLE_DEVICES ${CUDA_VISIBLE_DEVICES-unset} > started; "
                     "until [ -s sampled ]; do sleep 0.1; done; echo tps: 1",
                     {"--executor", "slurm", "--gpus", "2"}));
  EXPECT_EQ(read("started"), "0,1 unset\n");
  EXPECT_EQ(run_of(results)["metrics"]["peak_memory"]["value"], 40);
}

TEST_F(Slurm, ARequestThatCannotBeMetIsRefusedBeforeAnythingStarts) {
  for (const char* setting : {"partition=none", "gpus=3", "nodes=3", "options=--no-such-flag"}) {
    const Finished finished = launch(gated("1", {"--slurm", setting})).wait();
    EXPECT_EQ(finished.code, 2) << setting;
    EXPECT_THAT(finished.err, HasSubstr("Slurm would not accept the jobs")) << setting;
  }
  EXPECT_FALSE(has("out"));
}

TEST_F(Slurm, ASweepWaitsForDrainedNodesButAnImpossibleOneIsStillRefused) {
  drain("node2");
  for (const char* setting : {"gpus=3", "nodes=3", "options=--mem=1T"})
    EXPECT_EQ(launch(gated("1", {"--slurm", setting})).wait().code, 2) << setting;
  EXPECT_FALSE(has("out"));

  drain("node1");
  Words doctor = gated("1");
  doctor.front() = "doctor";
  EXPECT_THAT(launch(doctor).wait().out, HasSubstr("jobs cannot start now, and will wait"));
  EXPECT_THAT(queue(), IsEmpty()) << "the checks leave no job behind";

  const Finished detached = launch(gated("1", {"--detach"})).wait();
  EXPECT_EQ(detached.code, 3);
  EXPECT_THAT(detached.err,
              ::testing::ContainsRegex("will wait: (ReqNodeNotAvail|.*DOWN, DRAINED)"));
  write("go", "");
  on_login({"scontrol", "update", "node=node[1-2]", "state=resume"});
  EXPECT_EQ(run_of(results_of({"resume", "out"}))["status"], "ok");
}

TEST_F(Slurm, ASweepWaitsWhileTheClusterIsAtItsMaxJobCount) {
  write("cluster/slurm.conf", read("cluster/slurm.conf") + "MaxJobCount=3\nMinJobAge=2\n");
  forget_all_jobs();
  const Words held{"sbatch", "--hold", "--wrap=true"};
  while (on_login(held + Words{"--test-only"}).code == 0) ASSERT_EQ(on_login(held).code, 0);

  write("go", "");
  Running sweep = launch(gated("1"));
  ASSERT_TRUE(eventually([&] { return lines("out/sbatch.log").size() >= 2; }));
  forget_all_jobs();
  EXPECT_EQ(sweep.wait().code, 0);
  EXPECT_THAT(lines("started"), SizeIs(1));
}

TEST_F(Slurm, AFullQueueIsKnownByTheWordsOfSlurm2605Too) {
  write("bin/sbatch", R"sh(#!/bin/sh
    if [ $1 = --test-only ]; then echo 'allocation failure: MaxJobCount limit reached' >&2; exit 1; fi
    [ -e refused ] && exec /usr/bin/sbatch "$@"
    touch refused
    echo 'sbatch: error: Batch job submission failed: MaxJobCount limit reached' >&2; exit 1)sh");
  write("go", "");
  EXPECT_EQ(run_of(results_of(gated("1")))["status"], "ok");
  EXPECT_EQ(jobs_ever(), 1);
}

TEST_F(Slurm, TimeInTheQueueIsNoPartOfTheTimeout) {
  write("go", "");
  const Value run =
      run_of(results_of(gated("1", {"--timeout", "5", "--slurm", "options=--begin=now+6"})));
  EXPECT_EQ(run["status"], "ok");
}

TEST_F(Slurm, ASuspendedJobIsNotStalledAndKeepsItsLog) {
  Running sweep = launch(job(R"sh(
    echo tps: 1; echo first >/dev/stderr; echo $SLURM_JOB_ID > started
    until [ -e go ]; do echo tps: 1; sleep 0.1; done)sh",
                             {"--executor", "slurm", "--stall", "3s"}));
  ASSERT_TRUE(have_started(1));
  const std::string id = lines("started").front();
  ASSERT_EQ(
      on_login({"sh", "-c", "scontrol suspend $0 && sleep 8 && scontrol resume $0 && sleep 2", id})
          .code,
      0);
  write("go", "");
  const Value run = run_of(sweep.wait().json());
  EXPECT_EQ(run["status"], "ok");
  EXPECT_THAT(texts(run["warnings"]), Contains(HasSubstr("was suspended for")));
  EXPECT_THAT(read("out/runs/default/1/train.log"), StartsWith("tps: 1\nfirst\n"));
}

TEST_F(Slurm, PyTorchTrainsOnTwoNodes) {
  const Value results = results_of({"run",
                                    "--plugin",
                                    "command",
                                    "--slurm",
                                    "nodes=2",
                                    "--slurm",
                                    "gpus=0",
                                    "--metric",
                                    "loss=loss: (\\S+)",
                                    "--metric",
                                    "hosts=hosts: (\\d+)",
                                    "--out",
                                    "out",
                                    "--env",
                                    "OMP_NUM_THREADS=1",
                                    "--",
                                    stack_python("torch"),
                                    "-m",
                                    "torch.distributed.run",
                                    source_path("tests/cluster/all_reduce.py")});
  EXPECT_EQ(run_of(results)["steps"], 10);
  EXPECT_EQ(run_of(results)["metrics"]["hosts"]["value"], 2);
}

TEST_F(Slurm, APluginsOwnLogFilesAreReadFromTheJob) {
  write("data/traffic_bin/train.bin", "");
  const Value results = results_of(
      {"run", "--plugin=tft", "--executor=slurm", "--python", stack_python("torch"), "--root",
       source_path("tests/stacks/tft"), "--data-root=data", "--dataset=traffic", "--gpus=2",
       "--batch-size=16", "--amp=off", "--affinity=disabled", "--sample-data=640,64"});
  EXPECT_EQ(run_of(results)["metrics"]["timed_steps"]["value"], 18);
}

TEST_F(Slurm, ATransientFaultIsSubmittedAgain) {
  const Value results =
      results_of(job("[ -e seen ] && exec echo tps: 4; touch seen; echo NCCL error in: x; exit 1",
                     {"--executor=slurm", "--retries=1"}));
  EXPECT_THAT(texts(run_of(results)["warnings"]), Contains(StartsWith("tried again")));
  EXPECT_EQ(jobs_ever(), 2);
}

TEST_F(Slurm, AJobFailsWithTheCauseOfWhicheverNodeFailed) {
  const Value results = results_of(
      job("echo $(hostname) $@ >> started; until [ $(wc -l < started) = 2 ]; do sleep 0.1; done\n"
          "[ $1 = 0 ] && exec sleep 600; echo CUDA out of memory; exit 1",
          {"--slurm", "nodes=2"}, {"{node_rank}", "{nodes}", "{master_addr}"}),
      3);
  EXPECT_THAT(lines("started"), UnorderedElementsAre("node1 0 2 node1", "node2 1 2 node1"));
  EXPECT_EQ(run_of(results)["failure"]["kind"], "oom");
  EXPECT_THAT(run_of(results)["failure"]["file"].text(), HasSubstr("node-1/train.log"));
}

TEST_F(Slurm, EachWayThatSlurmEndsAJobHasItsCause) {
  Running sweep = launch(gated("1,2,3,4", {"--slurm", "options=--cpus-per-task=2"}));
  ASSERT_TRUE(have_started(4));
  const Words first = queue({"--nodelist=node1"});
  on_login({"scancel", first.at(0)});
  on_login({"scontrol", "update", "job=" + first.at(1), "EndTime=now+1"});
  on_login({"srun", "--partition=urgent", "--nodelist=node2", "--cpus-per-task=2", "true"});
  on_login({"scontrol", "update", "node=node2", "state=down", "reason=test"});

  const Finished finished = sweep.wait();
  EXPECT_EQ(finished.code, 3);
  const Value results = finished.json();
  Words causes;
  for (std::size_t i = 0; i < 4; ++i) {
    const Value failure = run_of(results, i)["failure"];
    causes.push_back(failure["kind"].text() +
                     formats::replaced(failure["message"].text(),
                                       "Slurm job " + job_of(std::to_string(i + 1)), ":"));
  }
  EXPECT_THAT(causes,
              UnorderedElementsAre("cancelled: was cancelled", "timeout: reached its time limit",
                                   "cancelled: was pre-empted", "device: lost a node"));
}

TEST_F(Slurm, ATrainerThatObeysSigtermWithExitCodeZeroHasNotPassed) {
  const Value results =
      results_of(job("trap 'exit 0' TERM; echo tps: 1; scancel $SLURM_JOB_ID; sleep 600 & wait",
                     {"--executor", "slurm", "--repeat", "3"}),
                 3);
  for (const Value& run : results["cases"].list().at(0)["runs"].list())
    EXPECT_THAT(run["failure"]["message"].text(), HasSubstr("was cancelled"));
}

TEST_F(Slurm, TheMemoryLimitIsKnownByNewerSlurmsWordsToo) {
  const Value results = results_of(
      job("echo 'error: Detected 1 oom_kill event in StepId=1.batch.' >> $1/../slurm.log\n"
          "echo tps: 1; exit $2",
          {"--executor", "slurm", "--matrix", "code=137,0"}, {"{run_dir}", "{code}"}),
      3);
  EXPECT_EQ(run_of(results, 0)["failure"]["kind"], "oom");
  EXPECT_EQ(run_of(results, 1)["status"], "ok");
  EXPECT_THAT(run_of(results, 1)["warnings"].list().at(0).text(), HasSubstr("host memory"));
}

TEST_F(Slurm, TheResultDirectoryMayLookLikeAPattern) {
  write("go", "");
  for (const char* directory : {"it's 100%j", "a\\b%x"})
    EXPECT_EQ(run_of(results_of(gated("1", {"--out", directory})))["status"], "ok") << directory;
}

TEST_F(Slurm, AtTheSitesLimitRunsWaitInLineAndDetachDoesNot) {
  limit_submissions();
  results_of(gated("1,2,3,4,5", {"--detach"}), 3);
  EXPECT_EQ(jobs_ever(), 2);
  EXPECT_FALSE(has("out/runs/n=3/1"));

  Running resumed = launch({"resume", "out"});
  ASSERT_TRUE(eventually([&] { return lines("out/sbatch.log").size() >= 2; }));
  write("go", "");
  EXPECT_EQ(resumed.wait().code, 0);
  EXPECT_EQ(jobs_ever(), 5);
  EXPECT_LT(job_of("3"), job_of("4"));
  EXPECT_LT(job_of("4"), job_of("5"));
}

TEST_F(Slurm, AtTheSitesLimitAFailureStillStopsTheSweep) {
  limit_submissions();
  const Value results = results_of(
      job("sleep 1; exit 1",
          {"--executor", "slurm", "--matrix", "n=1,2,3,4,5,6,7,8,9", "--fail-fast"}, {"{n}"}),
      3);
  EXPECT_EQ(column(results["cases"], "status").back(), "pending");
}

TEST_F(Slurm, AJobWhoseReceiptIsLostWhileTheControllerIsAwayIsNotSubmittedAgain) {
  write("bin/sbatch",
        "#!/bin/sh\n[ $1 = --parsable ] || exit 0\n/usr/bin/sbatch \"$@\" >/dev/null\n"
        "echo 'sbatch: error: Socket timed out on send/recv operation' >&2; exit 1\n");
  write("bin/squeue",
        "#!/bin/sh\necho squeue >> calls.log\n[ $(wc -l < calls.log) = 1 ] || exec /usr/bin/squeue "
        "\"$@\"\n"
        "echo 'slurm_load_jobs error: Unable to contact slurm controller' >&2; exit 1\n");
  write("go", "");
  results_of(gated("1"));
  EXPECT_EQ(jobs_ever(), 1);
}

TEST_F(Slurm, ASearchDoesNotTakeADirectoryThatStillHasAJob) {
  write("job.sh", kGatedJob);
  write("suite.yaml",
        "{plugin: command, executor: slurm, out: out, matrix: {n: [1]},\n"
        " options: {command: [sh, job.sh, '{n}'], metrics: {throughput: 'tps: (.+)'}}}");
  const Words ab{"ab", "suite.yaml", "--a", "n=1", "--b", "n=2"};
  Running search = launch(ab);
  ASSERT_TRUE(have_started(1));
  search.signal(SIGKILL);
  search.wait();
  for (const Words& again : {ab, Words{"tune", "suite.yaml", "--max", "n=1..2"}})
    EXPECT_THAT(launch(again).wait().err, HasSubstr("Slurm still has 1 job"));
}

TEST_F(Slurm, AJobOfARevisionWritesOnlyToItsOwnCopyOfLinkedData) {
  write("repo/train.sh", "echo new >>lib/data; grep old lib/data && echo tps: 100");
  write("repo/lib/data", "old\n");
  write("prepare.sh", R"(cd repo; git init -q -b main; git add train.sh
git -c user.name=test -c user.email=test@example.invalid commit -qm Start; git init -q lib)");
  ASSERT_EQ(on_login({"sh", "-e", "prepare.sh"}).code, 0);
  const Finished finished = launch({"ab", "main", "--cwd=repo", "--executor=slurm",
                                    "--max-repeat=2", "--margin=peak_host_memory=off",
                                    "--metric=throughput=tps: (.+)", "--", "sh", "train.sh"})
                                .wait();
  EXPECT_EQ(finished.code, 0) << finished.err;
  EXPECT_EQ(read("repo/lib/data"), "old\n");
}

TEST_F(Slurm, CtrlCCancelsExactlyThisRunsJobs) {
  const std::string other = on_login({"sbatch", "--parsable", "--wrap=sleep 600"}).out;
  Running sweep = launch(gated("1,2,3", {"--gpus", "2", "--no-telemetry"}));
  ASSERT_TRUE(have_started(2));
  ASSERT_TRUE(eventually([&] { return queue().size() == 4; }));
  sweep.signal(SIGINT);
  EXPECT_EQ(sweep.wait().code, 130);
  EXPECT_THAT(queue(), ElementsAre(other.substr(0, other.size() - 1)));

  write("go", "");
  EXPECT_THAT(column(results_of({"resume", "out"})["cases"], "status"), Each("ok"));
}

TEST_F(Slurm, AfterKillNineResumeSubmitsNoCaseTwice) {
  Running sweep = launch(gated("1,2,3,4,5", {"--slurm", "jobs=3"}));
  ASSERT_TRUE(have_started(3));
  sweep.signal(SIGKILL);
  sweep.wait();
  EXPECT_THAT(queue(), SizeIs(3));
  EXPECT_THAT(launch(gated("1")).wait().err, HasSubstr("Slurm still has 3 jobs"));

  spy_on("squeue");
  Running resumed = launch({"resume", "out"});
  ASSERT_TRUE(eventually([&] { return lines("calls.log").size() >= 2; }));
  write("go", "");
  EXPECT_EQ(resumed.wait().code, 0);
  EXPECT_THAT(lines("started"), SizeIs(5));
  EXPECT_EQ(jobs_ever(), 5);
}

TEST_F(Slurm, AJobWhoseSbatchOutlivesRunbenchIsStillFound) {
  write("bin/sbatch",
        "#!/bin/sh\nif [ $1 = --parsable ]; then\n  touch submitting\n"
        "  until [ -e resumed ]; do sleep 0.1; done; sleep 1\nfi\nexec /usr/bin/sbatch \"$@\"\n");
  write("go", "");
  Running sweep = launch(gated("1"));
  ASSERT_TRUE(eventually([&] { return has("submitting"); }));
  sweep.signal(SIGKILL);
  sweep.wait();
  write("resumed", "");
  results_of({"resume", "out"});
  EXPECT_EQ(jobs_ever(), 1);
}

TEST_F(Slurm, DetachedJobsAreCollectedAfterSlurmHasForgottenThem) {
  EXPECT_THAT(column(results_of(gated("1,2", {"--detach"}), 3)["cases"], "status"),
              Each("pending"));
  ASSERT_TRUE(have_started(2));
  on_login({"scancel", job_of("2")});
  ASSERT_TRUE(eventually([&] { return queue().size() == 1; }));
  write("go", "");
  ASSERT_TRUE(eventually([&] { return queue().empty(); }));
  forget_all_jobs();

  results_of({"resume", "out"});
  EXPECT_THAT(lines("started"),
              UnorderedElementsAre(StartsWith("1 "), StartsWith("2 "), StartsWith("2 ")));
  EXPECT_THAT(read_json("out/runs/n=2/1/result.json")["failure"]["message"].text(),
              HasSubstr("was cancelled"));
}

TEST_F(Slurm, ALostTerminalLeavesTheJobs) {
  Running sweep = launch(gated("1,2"));
  ASSERT_TRUE(have_started(2));
  sweep.signal(SIGHUP);
  EXPECT_EQ(sweep.wait().code, 129);
  EXPECT_THAT(queue({"--states=running"}), SizeIs(2));
}

TEST_F(Slurm, InsideAnAllocationTheCasesAreSteps) {
  const Finished finished =
      on_login(Words{"salloc", "--nodes=2", build_path("bin/runbench")} +
               job("echo $SLURM_STEP_ID $1 $(hostname) >> started; echo tps: 1",
                   {"--matrix", "n=1,2", "--slurm", "nodes={n}"}, {"{node_rank}"}));
  EXPECT_EQ(finished.code, 0) << finished.err;
  EXPECT_THAT(lines("started"),
              UnorderedElementsAre(StartsWith("0 0 node"), "1 0 node1", "1 1 node2"));
  EXPECT_EQ(jobs_ever(), 1);
}

TEST_F(Slurm, WhatAnAllocationEndedTooSoonForIsLeftToResume) {
  on_login(Words{"salloc", build_path("bin/runbench")} +
           job("[ -e go ] || { touch go; scancel $SLURM_JOB_ID; sleep 600; }; echo tps: 1",
               {"--executor", "slurm", "--matrix", "n=1,2"}, {"{n}"}));
  EXPECT_THAT(column(results_of({"resume", "out"})["cases"], "status"), ElementsAre("ok", "ok"));

  // This job dies of SIGTERM before Slurm's signal can reach its supervisor.
  on_login(Words{"salloc", build_path("bin/runbench")} +
           job("[ -e again ] || { touch again; scancel $SLURM_JOB_ID; kill $$; }; echo tps: 1",
               {"--executor", "slurm"}));
  EXPECT_THAT(column(results_of({"resume", "out"})["cases"], "status"), ElementsAre("ok"));

  for (const char* id : {"1", "999"}) {
    env["SLURM_JOB_ID"] = id;
    EXPECT_THAT(launch(gated("1")).wait().err, HasSubstr("which is not running"));
  }
}

}  // namespace
}  // namespace runbench::test
