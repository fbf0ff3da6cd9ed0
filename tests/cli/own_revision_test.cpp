// Each side of ab and bisect runs its own code, or the search refuses.
#include "cli/python_environments.hpp"

namespace runbench::test {
namespace {

/// The shape of the import hook that setuptools installs for an editable package.
constexpr const char* kEditableFinder = R"(
import importlib.util, os, sys
MAPPING = {"model": os.environ["WORK"] + "/repo/src/model"}
class Finder:
    def find_spec(self, name, path, target=None):
        if name in MAPPING:
            return importlib.util.spec_from_file_location(name, MAPPING[name] + "/__init__.py")
sys.meta_path.append(Finder())
)";

/// Three commits of a package in `src`. The last halves the speed.
class OwnRevision : public PythonEnvironments {
 protected:
  OwnRevision() {
    env["SITE"] = make_environment("venv");
    env["WORK"] = path("repo").parent_path();
    activate("venv");
    write(env["SITE"] + "/__editable___model_finder.py", kEditableFinder);
    write("repo/train.py", "import model.speed\nprint('tps:', model.speed.VALUE)\n");
    write("repo/src/model/__init__.py", "");
    write("repo/build.sh", R"(mkdir -p "$1"; echo "echo tps: ${2:-$(cat speed)}" >"$1/train.sh")");
    for (const std::string speed : {"100", "100", "50"}) {
      write("repo/speed", speed + '\n');
      write("repo/src/model/speed.py", "VALUE = " + speed);
      commit("echo tps: $(grep -x '[0-9]*' speed || echo 100)");
    }
  }

  /// `words` is shell text that runs in the checkout.
  Finished search(const std::string& command, const std::string& words) {
    return execute({"sh", "-c", R"(cd repo; exec "$0" "$@" )" + words, build_path("bin/runbench"),
                    command, "--plugin=command", "--metric=throughput=tps: (\\S+)", "--format=json",
                    "--margin=peak_host_memory=off"});
  }

  void expect_slowdown(const std::string& words) {
    const Finished finished = search("ab", "HEAD~ HEAD " + words);
    ASSERT_EQ(finished.code, 1) << finished.err << finished.out;
    EXPECT_EQ(throughput(finished.json())["change"], -0.5);
    EXPECT_THAT(column(finished.json()["differences"], "name"), ElementsAre("git.commit"));
  }

  /// Commits the two speeds again, now through the filter of that name.
  void commit_through(const std::string& filter) {
    write("repo/.gitattributes", "speed filter=" + filter + '\n');
    for (const char* speed : {"100\n", "50\n"}) {
      write("repo/speed", speed);
      git({"add", "-A"});
      git({"commit", "-qm", "Filter"});
    }
  }
};

struct Situation {
  const char* name;
  const char* before;  ///< Shell text.
  const char* words;   ///< Of the search, after its revisions.
  const char* refusal = nullptr;
};

class Situations : public OwnRevision, public ::testing::WithParamInterface<Situation> {};

TEST_P(Situations, FindTheSlowdownOrAreRefused) {
  const auto& [name, before, words, refusal] = GetParam();
  shell(before);
  if (refusal == nullptr) return expect_slowdown(words);
  for (const char* command : {"ab", "bisect"}) {
    const Finished finished = search(command, std::string("HEAD~2 HEAD ") + words);
    EXPECT_EQ(finished.code, 3) << command;
    EXPECT_THAT(finished.err, HasSubstr(refusal)) << command;
  }
  EXPECT_EQ(search("ab", std::string("HEAD HEAD ") + words).code, 0) << "an A/A test";
}

constexpr const char* kPathFile = "echo $WORK/repo/src >$SITE/model.pth";
TEST_F(OwnRevision, AnEditableInstallOfTheSetUpLeadsToTheCheckoutAfterwards) {
  expect_slowdown(R"(--setup 'sh -c "echo \$PWD/src >$SITE/model.pth"' -- python train.py)");
  EXPECT_EQ(read(env["SITE"] + "/model.pth"), path("repo/src").string() + '\n');
}

/// What `pip install .` leaves.
constexpr const char* kInstallCopy = R"(
  cp -r repo/src/model $SITE; mkdir $SITE/model-1.dist-info; cd $SITE/model-1.dist-info
  echo model/speed.py,, >RECORD
  echo "{\"url\": \"file://$WORK/repo\", \"dir_info\": {}}" >direct_url.json)";

const Situation kSituations[] = {
    {"APathFile", kPathFile, "-- python train.py"},
    {"AFinder", "echo import __editable___model_finder >$SITE/model.pth", "-- python train.py"},
    {"AShellScript", kPathFile, "-- sh -c 'python -m train'"},
    {"AJobOutsideTheCheckout", "echo $WORK/repo/src >$SITE/model.pth; cp repo/train.py bin",
     "--repository . --cwd ../bin -- python train.py"},
    {"AnUntrackedHarness", "cp repo/train.py repo/src/harness.py", "-- python $PWD/src/harness.py"},
    {"AnEditableInstallByTheSetUp", "true",
     "--setup \"sh -c 'echo \\$PWD/src >$SITE/model.pth'\" -- python train.py"},
    {"AnEnvironmentInTheCheckout", "echo $WORK/repo/src >$SITE/model.pth; mv venv repo/.venv",
     "--python .venv/bin/python -- python train.py"},
    {"AGeneratedModule", "echo $WORK/repo/src >$SITE/model.pth; touch repo/src/model/_version.py",
     "-- python -c 'import model._version, train'"},
    {"TheUsersOwnStartUpHook", "echo 'import sys; sys.path.append(\"src\")' >bin/sitecustomize.py",
     "--env PYTHONPATH=$WORK/bin -- python train.py"},
    {"AnIsolatedPython", kPathFile, "-- python -I train.py", "drops PYTHONPATH"},
    {"AReplacedSearchPath", kPathFile, "-- sh -c 'PYTHONPATH=. python train.py'",
     "drops PYTHONPATH"},
    {"AnInstalledCopy", kInstallCopy, "-- python train.py", "copy of 'model'"},
    {"ASearchPathIntoTheCheckout",
     R"(echo "export PYTHONPATH=$WORK/repo/src; python train.py" >run.sh)", "-- sh $WORK/run.sh",
     "drops PYTHONPATH"},
    {"ASearchPathFromVariables",
     R"(echo 'ROOT=${ROOT:-$WORK/repo}' >env.sh
        echo '. $WORK/env.sh; PYTHONPATH="${ROOT}/src" python train.py' >run.sh)",
     "-- sh $WORK/run.sh", "drops PYTHONPATH"},
    {"AScriptThatSearchesTheCheckout",
     R"(echo "import sys; sys.path.insert(0, '$WORK/repo/src'); import train" >start.py
        echo "PYTHONPATH=. python $WORK/start.py" >run.sh)",
     "-- sh $WORK/run.sh", "drops PYTHONPATH"},
    {"AnExtendedSearchPathIntoTheCheckout",
     "echo 'PYTHONPATH=$WORK/repo/src:$PYTHONPATH python train.py' >run.sh", "-- sh $WORK/run.sh"},
    {"ASearchPathIntoTheClone",
     R"(echo 'ROOT=$WORK/repo; (cd $ROOT; ls); PYTHONPATH=$PWD/src python train.py $ROOT/x' >run.sh
        cp -r repo/src/model $SITE)",
     "-- sh $WORK/run.sh"},
    {"AChangedFileInTheCheckout", "echo 'cd $WORK/repo; sed s/^/tps:\\ / speed' >run.sh",
     "-- sh $WORK/run.sh", "from your checkout"},
    {"ACopyFromAWheel", "cp -r repo/src/model $SITE", "-- python train.py", "copy of 'model'"},
    {"ACopyInAnActivatedEnvironment",
     R"(python -m venv --without-pip other; cp -r repo/src/model other/lib/*/site-packages
        echo 'ENV=$WORK/other; . $ENV/bin/activate; python train.py' >run.sh)",
     "-- sh $WORK/run.sh", "copy of 'model'"},
    {"AnotherPackageOfThatName",
     "mkdir $SITE/model; touch $SITE/model/__init__.py $SITE/model/other.py",
     "-- python -c 'import sys; sys.path.insert(0, \"src\"); import train'"},
    {"ACopyThatTheSetUpInstalls", "true", "--setup \"cp -r src/model $SITE\" -- python train.py",
     "Python package model"},
    {"ABuildOfItsOwn", "true", "--setup 'sh build.sh build' -- sh build/train.sh"},
    {"TheCheckoutsBuild", "cd repo; sh build.sh build",
     "--setup 'sh build.sh build' -- sh $PWD/build/train.sh", "from your checkout"},
    {"ASharedBuild", "true", "--setup \"sh build.sh $WORK/built\" -- sh $WORK/built/train.sh",
     "replaced what"},
};
INSTANTIATE_TEST_SUITE_P(OwnRevision, Situations, ::testing::ValuesIn(kSituations), kRowName);

TEST_F(OwnRevision, BisectFindsTheCommitThroughAnEditableInstall) {
  shell(kPathFile);
  EXPECT_THAT(column(search("bisect", "HEAD~2 HEAD -- python train.py").json()["suspects"], "id"),
              ElementsAre(git({"rev-parse", "HEAD"})));
}

/// Release 0.1 stored a plain `${NAME}` for a secret's value too.
TEST_F(OwnRevision, ABisectionInTheOldFormatResumesWithItsSecretOnlyWhereItWas) {
  env["SOME_TOKEN"] = "FAKE;value";
  search("bisect", R"(HEAD~2 HEAD --out ../out --budget 0.001ms -- sh -c \
    'echo "$1" ${SOME_TOKEN} >>$WORK/seen; sh train.sh' sh "--with=$SOME_TOKEN")");
  shell("sed -i s/RUNBENCH_VALUE_OF_// out/suite.json");
  EXPECT_THAT(column(runbench({"resume", "out", "--format=json"}).json()["suspects"], "id"),
              ElementsAre(git({"rev-parse", "HEAD"})));
  EXPECT_THAT(lines("seen"), testing::Each("--with=FAKE;value FAKE;value"));
}

TEST_F(OwnRevision, WhatAnEditableInstallHasBuiltFromTheCheckoutIsNotUsed) {
  shell(std::string(kPathFile) + R"(; cd $SITE; mkdir model-1.dist-info; touch built.py _version.py
    printf 'built.py,,\n_version.py,,\n' >model-1.dist-info/RECORD
    echo "{\"dir_info\": {\"editable\": true}, \"url\": \"file://$WORK/repo\"}" \
      >model-1.dist-info/direct_url.json
    mkdir -p $WORK/repo/build/x; touch $WORK/repo/build/x/kernel.so
    echo $WORK/repo/build/x >>model.pth)");
  expect_slowdown("-- python -c 'import _version, train'");
  for (const std::string module : {"built", "kernel"}) {
    const Finished finished =
        search("ab", "HEAD~ HEAD -- python -c 'import train, " + module + "'");
    EXPECT_EQ(finished.code, 3);
    EXPECT_THAT(finished.out, HasSubstr(module + " was not built from this revision"));
  }
}

/// This build backend needs no network.
constexpr const char* kBackend = R"(import os, zipfile
def write(directory, files):
    files["model-1.dist-info/METADATA"] = "Metadata-Version: 2.1\nName: model\nVersion: 1\n"
    files["model-1.dist-info/WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n"
    files["model-1.dist-info/entry_points.txt"] = "[console_scripts]\nfit = model.fit:main\n"
    files["model-1.dist-info/RECORD"] = "".join(name + ",,\n" for name in files)
    with zipfile.ZipFile(directory + "/model-1-py3-none-any.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return "model-1-py3-none-any.whl"
def build_wheel(directory, *_, **__):
    names = ("model/__init__.py", "model/speed.py", "model/fit.py")
    return write(directory, {name: open("src/" + name).read() for name in names})
def build_editable(directory, *_, **__):
    return write(directory, {"model.pth": os.path.abspath("src")})
)";

/// The environment gets the system's pip.
class Installs : public OwnRevision {
 protected:
  void SetUp() override {
    shell("sed -i /include-system/s/false/true/ venv/pyvenv.cfg");
    if (execute({path("venv/bin/python"), "-m", "pip", "--version"}).code != 0)
      GTEST_SKIP() << "pip is not installed";
    env["PIP_NO_INDEX"] = "1";
    write("repo/backend.py", kBackend);
    write("repo/pyproject.toml",
          "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n");
    write("repo/src/model/fit.py",
          "from .speed import VALUE\nmain = lambda: print('tps:', VALUE)\n");
    for (const std::string speed : {"100", "50"}) {
      write("repo/src/model/speed.py", "VALUE = " + speed);
      commit("");
    }
  }

  void expect_own_installs(const std::string& words) {
    const Words listing{"sh", "-c", "find venv -type f ! -name '*.pyc' | sort | xargs cksum"};
    const std::string before = execute(listing).out;
    expect_slowdown(words);
    EXPECT_EQ(execute(listing).out, before);
  }
};

TEST_F(Installs, PipGivesEachSideItsOwnCopyAndConsoleScripts) {
  expect_own_installs("--setup 'python -m pip install .' -- fit");
}

TEST_F(Installs, AnEditableInstallOfTheSetUpHidesTheUsersCopy) {
  shell("venv/bin/python -m pip install ./repo");
  expect_own_installs("--setup 'python -m pip install -e .' -- python train.py");
}

TEST_F(Installs, ACopyThatOnlyTheSetUpsPythonHasIsHarmless) {
  shell("venv/bin/python -m pip install ./repo");
  expect_own_installs(
      R"(--setup "sh -c 'python -m venv --without-pip own; cp -r src/model own/lib/*/site-packages'")"
      " -- own/bin/python train.py");
}

TEST_F(Installs, AJobThatDropsTheHookIsRefused) {
  const Finished finished =
      search("ab", "HEAD~ HEAD --setup 'python -m pip install .' -- python -I train.py");
  EXPECT_EQ(finished.code, 3);
  EXPECT_THAT(finished.err, HasSubstr("drops PYTHONPATH"));
}

/// Like uv, this stand-in asks an isolated Python where to install.
TEST_F(Installs, AnotherInstallerGetsAViewOfTheEnvironmentOrIsRefused) {
  write("bin/uv", R"sh(#!/bin/sh
site=$(python -I -c 'import site; print(site.getsitepackages()[0])')
rm -r $site/model && cp -r src/model $site)sh");
  shell("chmod +x bin/uv; cp -r repo/src/model $SITE");
  expect_own_installs("--setup \"$WORK/bin/uv pip install .\" -- python train.py");
  const Finished finished =
      search("ab", "HEAD~ HEAD --setup \"$WORK/bin/uv pip install --system .\" -- python train.py");
  EXPECT_EQ(finished.code, 2);
  EXPECT_THAT(finished.err, HasSubstr("a Python that they share"));
}

TEST_F(OwnRevision, AnInstalledCopyIsHarmlessOnlyWhereTheRevisionComesFirst) {
  shell("cd repo; cp -r src/model .; git add model; git commit -qm Flat");
  write("repo/model/speed.py", "VALUE = 25");
  commit("");
  shell(kInstallCopy);
  write("venv/bin/train", "#!" + path("venv/bin/python").string() + '\n' + read("repo/train.py"));
  expect_slowdown("-- python -m train");
  EXPECT_THAT(search("ab", "HEAD~ HEAD -- train").err, HasSubstr("copy of 'model'"));
}

TEST_F(OwnRevision, TheUserMayGoOnWorkingInTheCheckout) {
  shell(kPathFile);
  search("ab", "HEAD~ HEAD --out ../out --budget 0.001ms -- python train.py");
  write("repo/src/model/speed.py", "VALUE = 1");
  EXPECT_EQ(throughput(json_of({"resume", "out"}, 1))["change"], -0.5);
}

TEST_F(OwnRevision, AModuleThatARevisionLacksIsNotBorrowed) {
  shell(std::string(kPathFile) + "; touch repo/src/later.py");
  commit("");
  const Finished finished = search("ab", "HEAD~ HEAD -- python -c 'import later, train'");
  EXPECT_EQ(finished.code, 3);
  EXPECT_THAT(finished.out, HasSubstr("no module 'later'"));
}

TEST_F(OwnRevision, ASearchPathThatTheSuiteExtendsFollowsTheRevision) {
  env["SCRIPT_PATH"] = path("repo");
  expect_slowdown(
      "--env 'SCRIPT_PATH=first:$SCRIPT_PATH' -- sh -c 'cd ${SCRIPT_PATH#first:}; sh train.sh'");
}

TEST_F(OwnRevision, SettingsNeedABuildEach) {
  const std::string sides = "--matrix v=100 --a v=100 --b v=50 ";
  const std::string shared = sides + "--setup 'sh build.sh build {v}' -- sh build/train.sh";
  EXPECT_THAT(search("ab", shared).err, HasSubstr("would run one build"));
  EXPECT_THAT(search("ab", shared + " {v}").err, HasSubstr("the set-up of B replaced what A runs"));
  for (const std::string place : {"{result_dir}", "build-{v}"}) {
    const std::string apart =
        "--setup 'sh build.sh " + place + " {v}' -- sh " + place + "/train.sh";
    EXPECT_EQ(search("ab", sides + apart).code, 1) << place;
  }
  EXPECT_EQ(search("ab",
                   "--matrix v=1 --a v=1 --b v=2 --setup 'sh -c \"sh build.sh build 9#$$\"' "
                   "-- sh -c 'sh build/train.sh | cut -d# -f1' {v}")
                .code,
            0)
      << "one set-up may give another file each time";
}

TEST_F(OwnRevision, TwoCheckoutsMustNotShareAnEditableInstall) {
  shell(std::string(kPathFile) + "; git clone -q repo old; git -C old checkout -q HEAD~");
  const std::string sides = "--a cwd=../old --b cwd=. ";
  EXPECT_THAT(search("ab", sides + "-- python train.py").err,
              HasSubstr("A would use the code of B"));
  EXPECT_EQ(search("ab", sides + "--env PYTHONPATH=src -- python train.py").code, 1);
}

TEST_F(OwnRevision, FilesPassThroughTheRepositorysFilters) {
  git({"config", "filter.hide.clean", "tr 0-9 a-j"});
  git({"config", "filter.hide.smudge", "tr a-j 0-9"});
  commit_through("hide");
  expect_slowdown("-- sh train.sh");
  shell("cd repo; mkdir -p .git/info; git mv .gitattributes moved; mv moved .git/info/attributes");
  git({"commit", "-qam", "Keep the attributes private"});
  EXPECT_EQ(throughput(search("ab", "HEAD HEAD -- sh train.sh").json())["base"], 50);
  git({"config", "filter.hide.smudge", "false"});
  EXPECT_THAT(search("ab", "HEAD~2 HEAD -- sh train.sh").err, HasSubstr("git checkout failed"));
}

TEST_F(OwnRevision, GitLfsFilesComeFromTheCheckoutOrItsRemote) {
  if (execute({"git", "lfs", "version"}).code != 0) GTEST_SKIP() << "git-lfs is not installed";
  git({"lfs", "install", "--local"});
  commit_through("lfs");
  expect_slowdown("-- sh train.sh");

  shell("mv repo server; GIT_LFS_SKIP_SMUDGE=1 git clone -q file://$WORK/server repo");
  git({"lfs", "install", "--local", "--skip-smudge"});
  expect_slowdown("-- sh train.sh");
  shell("rm -r server/.git/lfs");
  EXPECT_THAT(search("ab", "HEAD~ HEAD -- sh train.sh").err, HasSubstr("git checkout failed"));
}

TEST_F(OwnRevision, APartialCloneFetchesWhatItLacksIntoTheSearchsOwnClone) {
  git({"config", "uploadpack.allowFilter", "true"});
  shell("mv repo server; git clone -q --filter=blob:none file://$WORK/server repo");
  git({"config", "http.extraHeader", "Authorization: made-up-token"});
  const Words listing{"sh", "-c", "find repo/.git -type f | sort | xargs cksum"};
  const std::string before = execute(listing).out;
  expect_slowdown("--out ../out -- sh train.sh");
  EXPECT_EQ(execute(listing).out, before);
  EXPECT_EQ(execute({"grep", "-rl", "made-up-token", "out"}).out, "");
  shell("rm -rf server");
  EXPECT_EQ(search("ab", "HEAD~ HEAD -- sh train.sh").code, 2);
}

TEST_F(OwnRevision, ASubmoduleFetchesAPinnedCommitThatItLacks) {
  shell(
      R"(mv repo server; git init -q repo; cd repo; git clone -q --depth=1 file://$WORK/server part
           printf '[submodule "part"]\npath = part\nurl = ../server\n' >.gitmodules
           git add .gitmodules
           for pinned in HEAD~ HEAD; do
             git update-index --add --cacheinfo 160000,$(git -C ../server rev-parse $pinned),part
             git commit -qm Pin
           done)");
  expect_slowdown("-- sh -c 'cd part; sh train.sh'");
}

}  // namespace
}  // namespace runbench::test
