// The jobs of `ab` start real containers, which read the linked data and cannot write to it.
#include <fmt/format.h>

#include "cli/working_trees.hpp"

namespace runbench::test {
namespace {

/// The containers have `dash`, which loads the library, and the static `busybox`, which does not.
class Podman : public LinkedData {
 protected:
  void SetUp() override {
    write("engine/containers.conf", R"([containers]
default_ulimits = ["nofile=1024:1024", "nproc=1024:1024"]
netns = "none"
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
)");
    write("engine/storage.conf",
          fmt::format("[storage]\ndriver = 'vfs'\ngraphroot = '{0}/store'\nrunroot = '{0}/run'\n",
                      path("engine").string()));
    write("engine/CACHEDIR.TAG", "");  // The engine's state is no input of the jobs.
    env["CONTAINERS_CONF"] = path("engine/containers.conf");
    env["CONTAINERS_STORAGE_CONF"] = path("engine/storage.conf");
    env["IMAGE"] = path("engine/image");
    shell(R"sh(mkdir $IMAGE; libraries=$(ldd /bin/dash | grep -o '/[^ ]*')
libc=$(echo "$libraries" | grep /libc.so)
cp -L --parents /bin/dash /bin/busybox $libraries ${libc%/*}/libdl.so.2 $IMAGE)sh");
    const Finished trial = execute({"sh", "-c", "podman run --rm --rootfs $IMAGE busybox true"});
    if (trial.code != 0) GTEST_SKIP() << "podman cannot start a container here: " << trial.err;
  }
};

TEST_F(Podman, AContainerWritesToCopiesWhereverItMountsTheClone) {
  expect_private(R"sh(for place in /work $PWD; do
  podman run --rm -v $PWD:$place -w $place --rootfs $IMAGE dash -ec '
    read line <data/lib/a; test $line = precious; echo new >data/lib/sub/b; echo new >data/big.bin'
done; grep new data/big.bin)sh");
}

TEST_F(Podman, AStaticProgramOfAContainerCanOnlyRead) {
  expect_private(R"sh(above=$(dirname $RUNBENCH_CHECKOUT_DIR)
podman run --rm --volume=$above:$above -w $PWD --rootfs $IMAGE busybox sh -ec '
  read line <data/lib/a; test $line = precious
  for file in data/big.bin data/lib/a data/lib/new; do if (echo >$file); then exit 1; fi; done')sh");
}

TEST_F(Podman, AMountOfALinkDoesNotLeadToTheUsersFile) {
  expect_private(R"sh(podman run --rm -v ./data/lib:/lib2 \
  --mount type=bind,src=$PWD/data/lib/sub/b,dst=/b --rootfs $IMAGE busybox sh -ec '
  read line </lib2/a; test $line = precious; echo new >/lib2/new; echo new >/b'
grep new data/lib/new; grep new data/lib/sub/b)sh");
}

TEST_F(Podman, MayBeTrustedAndStartedByAScriptNamedDocker) {
  write("bin/docker", "#!/bin/sh\nexec podman \"$@\"\n");
  fs::permissions(path("bin/docker"), fs::perms::owner_all);
  env["RUNBENCH_TRUSTED_PROGRAMS"] = "docker,podman";
  expect_private("docker run --rm -v $PWD:/w --rootfs $IMAGE busybox grep precious /w/data/lib/a");
}

TEST_F(Podman, AMountMayFollowOtherShortFlagsAndHaveAnEqualsSign) {
  write("repo/data/lib/year=2020/x", "precious");
  expect_private(R"sh(podman run --rm -iv ./data/lib/year=2020/x:/x --rootfs $IMAGE \
  busybox sh -c 'echo new >/x'; grep new data/lib/year=2020/x)sh");
}

TEST_F(Podman, AContainerThatMountsNothingOfTheCloneGetsNoData) {
  expect_private(R"sh(podman run --rm -v $IMAGE:/other --rootfs $IMAGE \
  busybox test ! -e $RUNBENCH_CHECKOUT_DIR/data/big.bin)sh");
}

}  // namespace
}  // namespace runbench::test
