// A job of `ab` may have a process that it did not start use the links to the user's data.
#include <csignal>

#include "cli/working_trees.hpp"

namespace runbench::test {
namespace {

/// `server.py` runs the shell text that it receives, as a running Ray cluster runs tasks.
class OutsideProcess : public LinkedData {
 protected:
  OutsideProcess() {
    write("server.py", R"(import os, socket, threading
def serve_pipe():
    while True:
        os.system(open("requests").read())
os.mkfifo("requests")
threading.Thread(target=serve_pipe, daemon=True).start()
server = socket.create_server(("127.0.0.1", 0))
print(server.getsockname()[1], file=open("port", "w"), flush=True)
while True:
    with server.accept()[0] as client:
        os.system(client.recv(4096))
)");
    write("ask.py", R"(import os, socket, sys
client = socket.create_connection(("127.0.0.1", int(open(sys.path[0] + "/port").read())))
client.send(f"cd {os.getcwd()}; {sys.argv[1]}".encode())
client.recv(1)
)");
    env["TOP"] = path("");
  }

  Finished with_server(const std::string& job) {
    commit(job + "\necho tps: 100");
    Running server = start({"python3", "server.py"});
    EXPECT_TRUE(eventually([&] { return lines("port").size() == 1; }));
    Finished finished = ab("main -- sh train.sh");
    server.signal(SIGKILL);
    server.wait();
    return finished;
  }

  void expect_no_verdict(const std::string& job, const std::string& file) {
    for (const Finished& finished : {with_server(job), runbench({"resume", "out"})}) {
      EXPECT_EQ(finished.code, 3);
      EXPECT_THAT(finished.err, AllOf(HasSubstr("there is no verdict"), HasSubstr(file)));
    }
  }
};

TEST_F(OutsideProcess, ThatWritesThroughALinkPreventsAVerdict) {
  expect_no_verdict("python3 $TOP/ask.py 'echo >>data/lib/sub/deep/c'", "deep/c");
}

TEST_F(OutsideProcess, MayBeReachedThroughAPipe) {
  expect_no_verdict(R"(echo "echo >>$PWD/data/big.bin; touch $PWD/done" >$TOP/requests
until test -e done; do sleep 0.01; done)",
                    "big.bin");
}

TEST_F(OutsideProcess, IsNoticedAmongMoreFilesThanTheCheckAfterARunCovers) {
  shell("cd repo/data; mkdir -p a/.git; cd a; seq 20001 | xargs touch");
  expect_no_verdict("python3 $TOP/ask.py 'echo >>data/lib/sub/deep/c'", "deep/c");
}

TEST_F(OutsideProcess, MayReadWhileAnotherTrainingWritesItsLog) {
  write("repo/data/lib/other.log", "");
  const Finished finished = with_server(
      "python3 $TOP/ask.py \"cat data/lib/a; echo >>$RUNBENCH_CHECKOUT_DIR/data/lib/other.log\"");
  EXPECT_EQ(finished.code, 0) << finished.err;
}

TEST_F(OutsideProcess, IsNotTheJobsOwnWorker) {
  commit(
      R"(python3 -c 'from multiprocessing import connection as c; l = c.Listener(); c.Client(l.address)'
echo >>$RUNBENCH_CHECKOUT_DIR/data/lib/a; echo tps: 100 >/dev/stdout)");
  expect_change(0);
}

TEST_F(OutsideProcess, IsNotAnotherRankOfTheJob) {
  commit(
      R"(python3 -c 'import socket as s; l = s.create_server(("127.0.0.1", 0)); s.create_connection(l.getsockname())'
cat data/lib/sub/b; cd $RUNBENCH_CHECKOUT_DIR; echo >>data/lib/a; echo >>data/big.bin; echo tps: 100)");
  expect_change(0);
}

TEST_F(OutsideProcess, MayTakeItsOrdersFromFiles) {
  commit(R"(echo "echo >>$PWD/$1" >$2/draft; mv $2/draft $2/order
while test -e $2/order; do sleep 0.01; done; echo tps: 100)");
  Running daemon =
      start({"sh", "-c", R"(while sleep 0.01; do for order in order out/trees/*/order; do
    test -e $order && sh $order && rm $order; done; done)"});
  for (const std::string words : {"data/big.bin $TOP", "data/lib/a $TOP", "data/big.bin ."}) {
    const Finished finished = ab("main -- sh train.sh " + words);
    EXPECT_EQ(finished.code, 3) << words;
    EXPECT_THAT(finished.err, AllOf(HasSubstr("there is no verdict"),
                                    HasSubstr(words.substr(0, words.find(' ')))));
  }
  daemon.signal(SIGKILL);
  daemon.wait();
}

TEST_F(OutsideProcess, TakesNoOrdersFromCachesOrTemporaryFiles) {
  shell("mkdir .cache; mkdir -m 1777 tmp");
  commit(R"sh(echo >$TOP/.cache/x; mktemp -p $TOP/tmp; echo >$(mktemp -dp $TOP/tmp)/x; echo >own
cat data/lib/sub/b; echo >>$RUNBENCH_CHECKOUT_DIR/data/lib/a; echo tps: 100)sh");
  expect_change(0);
}

/// These stand-ins print their arguments, with `ENV` in place of runbench's prefix.
class SlurmCommands : public LinkedData {
 protected:
  SlurmCommands() {
    for (const char* name : {"bin/srun", "bin/sbatch"}) {
      write(name, "#!/bin/sh\necho \"$*\" | sed 's|/usr/bin/env .* /usr/bin/env|ENV|'\n");
      fs::permissions(path(name), fs::perms::owner_all);
    }
    write("repo/all.sh", "#!/bin/sh\n#SBATCH --export=ALL,A=1\n");
    write("repo/none.sh", "#!/bin/sh\n#SBATCH -N 1 --export NONE\n");
  }
};

TEST_F(SlurmCommands, GetThePrefixBeforeTheirCommandAndNowhereElse) {
  std::string script = "touch own; chmod +x own\n";
  for (const std::string call :
       {"srun -lN2 -J test --mem 1G ENV sh --export onnx", "srun --exclusive -u ENV absent x",
        "srun --job-name test -n 2 -K1 ENV absent", "srun --site-switch ENV sh train.sh",
        "srun --open-mode truncate ENV sh", "srun --multi-prog tasks.conf", "srun --version",
        "sbatch --wait all.sh --export onnx", "sbatch --export=ALL none.sh"}) {
    script += "test \"$(" + formats::replaced(call, " ENV", "") + ")\" = '" +
              call.substr(call.find(' ') + 1) + "'\n";
  }
  expect_private(script + "srun own | grep -F ./own");
}

TEST_F(SlurmCommands, DoNotStartIfTheirTasksWouldLackTheLibrary) {
  commit(R"("$@"; echo tps: 100)");
  for (const char* call :
       {"sbatch --export=NONE all.sh", "sbatch --export A=1 all.sh", "sbatch none.sh",
        "env SBATCH_EXPORT=NONE sbatch all.sh", "srun --export=NONE --multi-prog tasks.conf"}) {
    const Finished finished = ab(std::string("main -- sh train.sh ") + call);
    EXPECT_EQ(finished.code, 3) << call;
    EXPECT_THAT(finished.err, HasSubstr("RUNBENCH_TRUSTED_PROGRAMS=s")) << call;
  }
}

}  // namespace
}  // namespace runbench::test
