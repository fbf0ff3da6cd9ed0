// The code in a container is held to the same rule as the code on this machine.
#include "cli/python_environments.hpp"

namespace runbench::test {
namespace {

/// Stands in for docker. Its one container is the directory $INSIDE, with an environment of its
/// own. No command names that directory, so only the engine can tell what is in it.
constexpr const char* kEngine = R"(#!/bin/sh
[ -e "$INSIDE/down" ] && exit 125
verb=$1; shift
[ $verb = images ] && exec cat "$INSIDE/images"
while :; do
  case $1 in
    -i | --rm) shift ;;
    --entrypoint) entry=$2; shift 2 ;;
    -*) shift 2 ;;
    *) break ;;
  esac
done
shift
[ "$entry$1" = sh ] && [ -e "$INSIDE/no-shell" ] && exit 127
[ -s "$INSIDE/images" ] || echo 'docker.io/team/trainer:latest sha256:1' >"$INSIDE/images"
cd "$INSIDE/app" && PATH=$INSIDE/venv/bin:/usr/bin:/bin exec $entry "$@"
)";

constexpr const char* kContainedTrainer = R"(
import os, sys, time
import installed, editable, model.layers
print(sys.argv[1], file=open("../starts", "a"))
for name in "latest.yaml", "generated.py":
    print("#", time.time_ns(), file=open(name, "w"))
os.system(os.environ.get("DURING_" + sys.argv[1], ""))
print("tps: 100")
sys.exit(sys.argv[1] == "b" and not os.path.exists("../fixed"))
)";

const Words kExec{"exec", "-e", "A=1", "box"};
const Words kRunWithMount{"run", "--rm", "--gpus", "all", "-v", "code:/app", "trainer"};

class ContainerCode : public PythonEnvironments {
 protected:
  ContainerCode() {
    env["INSIDE"] = path("inside");
    env["PYTHONDONTWRITEBYTECODE"] = "1";
    env["SITE"] = make_environment("inside/venv");
    write("bin/docker", kEngine);
    write("inside/images", "docker.io/team/trainer:latest sha256:1\n");
    write(env["SITE"] + "/installed.py", "A = 1\n");
    write(env["SITE"] + "/torch-1.dist-info/RECORD", "");
    write(env["SITE"] + "/editable.pth", path("inside/library").string());
    write("inside/library/editable.py", "A = 1\n");
    write("inside/app/train.py", kContainedTrainer);
    write("inside/app/optional.py", "");
    write("inside/app/model/layers.py", "A = 1\n");
    write("inside/app/conf/model.yaml", "width: 1\n");
    for (const char* name : {"conf/rate.txt", "notes.txt"})
      write(fs::path("inside/app") / name, "1");
    write("host/suite.yaml", "{plugin: command, cwd: ., matrix: {case: [a, b]}}");
  }

  static Words sweep(const Words& container = kExec) {
    return Words{"run",      "host/suite.yaml",        "--out",   "out",
                 "--metric", "throughput=tps: (\\S+)", "--reuse", "--",
                 "docker"} +
           container + Words{"python", "train.py", "{case}"};
  }
  std::string starts() const { return formats::join(lines("inside/starts"), ""); }

  const Words resume_{"resume", "out", "--retry-failed"};
};

struct ContainerEdit {
  const char* name;
  const char* change;  ///< Shell text that runs in the container's directory after the first sweep.
  const char* named;   ///< What the refusal names; null if the code stays the same.
  Words container = kExec;
};

class ContainerEdits : public ContainerCode, public ::testing::WithParamInterface<ContainerEdit> {};

TEST_P(ContainerEdits, DecideWhetherEarlierRunsAreKept) {
  const ContainerEdit& edit = GetParam();
  json_of(sweep(edit.container), 3);
  shell(std::string("cd inside; touch fixed; cd app; ") + edit.change);
  if (edit.named != nullptr) {
    EXPECT_THAT(refusal(resume_), HasSubstr(edit.named));
  }
  json_of(sweep(edit.container));
  EXPECT_EQ(starts(), edit.named != nullptr ? "abab" : "abb");
}

constexpr const char* kUpgrade = "mv $SITE/torch-1.dist-info $SITE/torch-2.dist-info";

const ContainerEdit kContainerEdits[] = {
    {"TimesNotesAndOutputs", "touch train.py NOTES.md; echo 2 >notes.txt; rm generated.py",
     nullptr},
    {"NothingInAMount", "true", nullptr, kRunWithMount},
    {"AModule", "echo B=2 >>model/layers.py", "layers.py (the container box)"},
    {"ANewModule", "touch model/fast.py", "fast.py"},
    {"ADeletedModule", "rm optional.py", "optional.py"},
    {"AConfiguration", "echo 'depth: 2' >>conf/model.yaml", "model.yaml"},
    {"AFileThatNothingNames", "echo 2 >conf/rate.txt", "rate.txt"},
    {"AnUpgrade", kUpgrade, "package torch"},
    {"AnUpgradeInAMount", kUpgrade, "package torch", kRunWithMount},
    {"AnEditableInstall", "echo B=2 >>../library/editable.py", "editable.py"},
    {"AnImage", "sed -i s/256:1/256:2/ ../images", "sha256:2", {"run", "--rm", "trainer"}},
};
INSTANTIATE_TEST_SUITE_P(ContainerCode, ContainerEdits, ::testing::ValuesIn(kContainerEdits),
                         kRowName);

TEST_F(ContainerCode, AnImageThatTheFirstRunPulledIsRecorded) {
  write("inside/images", "");
  json_of(sweep({"run", "trainer"}), 3);
  write("inside/images", "docker.io/team/trainer:latest sha256:2\n");
  EXPECT_THAT(refusal(resume_), HasSubstr("sha256:2"));
}

TEST_F(ContainerCode, AnUpgradeDuringTheSweepStopsIt) {
  write("inside/fixed", "");
  env["DURING_b"] = kUpgrade;
  const Value results = json_of(sweep(), 3);
  EXPECT_THAT(column(results["cases"], "status"), ElementsAre("ok", "incomplete"));
  EXPECT_THAT(refusal(resume_), HasSubstr("package torch"));
}

TEST_F(ContainerCode, AModuleThatEveryRunWritesCostsOneRun) {
  write("inside/fixed", "");
  write("inside/app/generated.py", "");
  json_of(sweep());
  EXPECT_EQ(starts(), "aab");
}

TEST_F(ContainerCode, NoRunCountsOrIsLostWhileTheContainerDoesNotAnswer) {
  write("inside/fixed", "");
  env["DURING_b"] = "touch ../down";
  EXPECT_THAT(column(json_of(sweep(), 3)["cases"], "status"), ElementsAre("ok", "incomplete"));
  EXPECT_THAT(refusal(resume_), HasSubstr("the container box does not answer"));
  EXPECT_THAT(refusal(sweep()), HasSubstr("the container box does not answer"));
  env.erase("DURING_b");
  fs::remove(path("inside/down"));
  json_of(resume_);
  EXPECT_EQ(starts(), "abb");
}

TEST_F(ContainerCode, NoRunStartsBesideAJobThatMayStillRunInItsContainer) {
  env["DURING_a"] = "sleep 600";
  Words call = sweep();
  call.insert(call.begin() + 2, {"--timeout", "1"});
  const Value results = json_of(call, 3);
  EXPECT_THAT(column(results["cases"], "status"), ElementsAre("failed", "pending"));
  EXPECT_EQ(results["cases"].list().at(0)["runs"].list().at(0)["metrics"]["cpu_time"]["value"],
            Value());
}

TEST_F(ContainerCode, RunsOfCodeThatCannotBeReadPassButAreNotReused) {
  write("inside/fixed", "");
  write("inside/no-shell", "");
  json_of(sweep());
  json_of(sweep());
  EXPECT_EQ(starts(), "abab");
}

}  // namespace
}  // namespace runbench::test
