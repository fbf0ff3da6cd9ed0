// Ways in which the cases of a sweep use data, for the tests of local and of Slurm sweeps.
#pragma once

namespace runbench::test {

/// The job's `user` runs shell text that the project does not contain, in the given cases.
constexpr const char* kPrelude = R"(import glob, os, sys, time
case = sys.argv[1]
print(case, file=open("../starts", "a"))
def user(cases):
    if case in cases:
        os.system("sleep 0.05; sh ../" + "user; sleep 0.05")
def read(*parts):
    return open("".join(parts)).read()
def save(*parts):
    print(time.time_ns(), file=open("".join(parts), "w"))
)";

struct DataUse {
  const char* name;
  const char* job;
  const char* user = "";
  const char* mixed = nullptr;  ///< The file that the sweep must name, if it must stop.
};

constexpr const char* kMakeData = R"(cd repo; mkdir shards ckpt many
  seq -f many/%g.npy 100 399 | xargs touch
  echo 1 | tee shards/p1.npy ckpt/base.pt cache.pt tally.csv results.json)";

constexpr const char* kNewShard = "echo 2 >shards/p2.npy";
constexpr const char* kEditedShard = "date +%N >shards/p1.npy";

inline const DataUse kDataUses[] = {
    {"ANewFile", "[read(f) for f in glob.glob('shards/*')]; user('b')", kNewShard, "p2.npy"},
    {"ANewFileInTheLastRun", "user('d'); [read(f) for f in glob.glob('shards/*')]", kNewShard,
     "p2.npy"},
    {"ANewFileThatALibraryLists",
     "d = 'sh' + 'ards/'; [read(d, f) for f in os.listdir(d)]; user('b')", kNewShard, "p2.npy"},
    {"AnEditInTheLastRun", "user('d'); read('sh', 'ards/p', '1.npy')", kEditedShard, "p1.npy"},
    {"AnEditInAFailedRun", "read('sh', 'ards/p', '1.npy'); user('b'); assert case != 'b'",
     kEditedShard, "p1.npy"},
    {"EditsInTwoRuns", "read('sh', 'ards/p', '1.npy'); user('bc')", kEditedShard, "p1.npy"},
    {"AnEditedCheckpoint", "read('ck', 'pt/ba', 'se.pt'); user('b')", "echo 2 >ckpt/base.pt",
     "base.pt"},
    {"AnEditAmongManyFiles", "[read(f'many/{n}.npy') for n in range(100, 400)]; user('b')",
     "echo 2 >many/399.npy", "399.npy"},
    {"ANewFileThatOnlyTheUserReads", "read('sh', 'ards/p', '1.npy'); user('b')",
     "echo 2 >shards/p2.npy; sleep 0.05; cat shards/*"},
    {"ATableThatEachRunUpdates",
     "read('tal', 'ly.csv'); save('tal', 'ly.csv'); time.sleep(0.02); read('tal', 'ly.csv')"},
    {"ATableThatOneRunUpdates", "case == 'b' and (read('tal', 'ly.csv'), save('tal', 'ly.csv'))"},
    {"ATableThatTheLastRunUpdates", "read('tal', 'ly.csv'); case == 'd' and save('tal', 'ly.csv')"},
    {"ACacheAndResultsThatOneRunUpdates",
     "for f in 'cac' + 'he.pt', 'res' + 'ults.json': read(f); case == 'b' and save(f)"},
    {"DataThatTwoCasesShare",
     "read('sh', 'ards/p', '1.npy'); case == 'b' and save('shards/long.npy'); case > 'a' and "
     "read('shards/lo', 'ng.npy')"},
    {"FilesThatEachRunAddsAndReads",
     "[read(f) for f in glob.glob('shards/*')]; save('shards/', case, '.npy')"},
    {"ADownloadInTheFirstRun",
     "case == 'a' and save('shards/p2.npy'); time.sleep(0.02); [read(f) for f in "
     "glob.glob('shards/*')]"},
};

}  // namespace runbench::test
