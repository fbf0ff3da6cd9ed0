"""Installs runbench as its users do: without root, and without the libraries that built it."""

import glob
import os
import platform
import shlex
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CONDA = ROOT / "build/conda"
DEMO = "share/doc/runbench/docs/examples/demo.yaml"
NOBODY = 65534
# The system's copies of these libraries are hidden from the packages.
BUNDLED = ["boost", "fmt", "re2", "yaml-cpp"]
# With these, pip compiles as `./dev` does, so ccache has the objects from the main build.
CACHED = (
    "CXX=/usr/bin/c++ SKBUILD_BUILD_DIR=build CMAKE_ARGS=-DCMAKE_COMPILE_WARNING_AS_ERROR=ON "
    "CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_DIR=$HOME/ccache CCACHE_READONLY=1 "
    "CCACHE_TEMPDIR=$HOME CCACHE_BASEDIR=$HOME TMPDIR=$HOME"
)


def package(pattern):
    (file,) = (ROOT / "build/packages").glob(pattern)
    return file


class AsAUser(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.home = Path(tempfile.mkdtemp(prefix="runbench-user-"))
        cls.addClassCleanup(shutil.rmtree, cls.home)
        os.chown(cls.home, NOBODY, NOBODY)

    @classmethod
    def shell(cls, script, hidden=(), exit_code=0, mounts=()):
        """Runs the script as nobody, with the checkout and the `hidden` libraries out of reach."""
        files = [file for name in hidden for file in glob.glob(f"/usr/lib/*/lib{name}*.so*")]
        hide = [f"mount --bind /dev/null {file}" for file in set(map(os.path.realpath, files))]
        hide.append(f"mount -t tmpfs none {shlex.quote(str(ROOT))}")
        become = f'exec setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups bash -ec "$0"'
        # pip and conda keep the settings that lead them to their package indexes.
        env = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
        env.update(HOME=str(cls.home), PATH=f"{cls.home}/bin:/usr/bin:/bin")
        finished = subprocess.run(
            ["unshare", "--mount", "sh", "-ec", "\n".join([*mounts, *hide, become]), script],
            cwd=cls.home,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if finished.returncode != exit_code:
            raise AssertionError(f"exit code {finished.returncode}: {script}\n{finished.stdout}")
        return finished.stdout

    @classmethod
    def copy_checkout(cls):
        """Makes `origin`, a repository of the checkout's files as they are now."""
        listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
            if os.path.lexists(ROOT / name) and name:
                (cls.home / "origin" / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, cls.home / "origin" / name, follow_symlinks=False)
        subprocess.check_call(["chown", "-R", f"{NOBODY}:{NOBODY}", cls.home])
        cls.shell(
            "cd origin; git init -q; git add --force .; "
            "git -c user.name=test -c user.email=test@localhost commit -qm test"
        )


class Wheel(AsAUser):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        wheel = Path(shutil.copy(package("*.whl"), cls.home)).name
        cls.shell(f"python3 -m venv venv; venv/bin/pip install -q './{wheel}[pandas]'")

    def in_venv(self, script, **keywords):
        return self.shell(f". venv/bin/activate; {script}", BUNDLED, **keywords)

    def test_auditwheel_confirms_the_tag(self):
        tag = f"manylinux_2_28_{platform.machine()}"
        self.assertTrue(package("*.whl").name.endswith(f"-py3-none-{tag}.whl"))
        shown = subprocess.check_output([CONDA / "bin/auditwheel", "show", package("*.whl")])
        self.assertRegex(" ".join(shown.decode().split()), r'tag: "manylinux_2_(17|2[0-8])_')

    def test_is_under_20_mb(self):
        self.assertLess(package("*.whl").stat().st_size, 20e6)

    def test_needs_nothing_but_glibc(self):
        # Another test installs my-net.so, which the system's compiler built.
        files = "$(find venv/lib/*runbench* -name '*.so*' ! -name my-net.so)"
        listing = self.shell(f"ldd venv/bin/runbench* {files}")
        found = [line.split() for line in listing.splitlines() if "=>" in line]
        outside = {words[0] for words in found if not words[2].startswith(f"{self.home}/")}
        glibc = {"libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "librt.so.1"}
        self.assertLessEqual(outside, glibc)

    def test_has_the_licences(self):
        folder = self.home / "venv/share/doc/runbench/licenses"
        listed = {line.split()[0] for line in (folder / "README.txt").read_text().splitlines()[2:]}
        self.assertLessEqual({"fmt", "libarchive", "libstdcxx", "yaml-cpp"}, listed)
        # SQLite is in the public domain, and has no licence text.
        self.assertLessEqual(
            listed - {"libsqlite"}, {file.parent.name for file in folder.glob("*/*")}
        )

    def test_runs_the_demo_and_a_comparison(self):
        self.assertIn("12 cases; 12 ok", self.in_venv(f"runbench venv/{DEMO} --out demo"))
        rows = self.in_venv("runbench compare demo demo --format csv").splitlines()
        self.assertEqual(sum(",throughput," in row for row in rows), 12)

    def test_reads_compressed_and_utf16_logs(self):
        for encode in ("gzip", "xz", "zstd", "bzip2", "iconv -t UTF-16"):
            parse = r"runbench parse log --plugin command --metric 'speed=tps: (\S+)'"
            script = f"echo tps: 4321 | {encode} >log; {parse} --done-pattern tps"
            self.assertIn("4,321", self.in_venv(script), encode)

    def test_runs_the_python_example_without_the_program_on_path(self):
        example = "venv/bin/python venv/share/doc/runbench/docs/examples/sweep.py"
        self.assertIn("throughput", self.shell(example, BUNDLED))

    def test_loads_a_plugin_built_with_the_systems_compiler(self):
        # The system's tools may need the system's libraries, so only runbench runs without them.
        self.shell(
            ". venv/bin/activate; runbench plugins new my-net; cmake -S my-net -B built; "
            "cmake --build built; ctest --test-dir built --output-on-failure; cmake --install built"
        )
        sweep = "runbench --plugin my-net --batch 8 --format my-net-best"
        self.assertIn("batch=8\n", self.in_venv(sweep))

    def test_a_program_built_with_the_systems_compiler_links_the_library(self):
        source = "venv/share/doc/runbench/docs/examples/program"
        script = (
            f". venv/bin/activate; cmake -S {source} -B program; "
            f"cmake --build program; program/standings venv/{DEMO}"
        )
        self.assertIn("12. ", self.shell(script))


class Tarball(AsAUser):
    def test_runs_under_glibc_2_28(self):
        (sysroot,) = CONDA.glob("*/sysroot")
        shutil.copytree(sysroot / "lib64", self.home / "glibc", symlinks=True)
        tarball = shutil.copy(package("*-linux-*.tar.gz"), self.home)
        self.shell(f"mkdir 'my tools'; tar -xf {tarball} --strip-components=1 -C 'my tools'")
        loader = '"$PWD"/glibc/ld-2.28.so --inhibit-cache --library-path "$PWD"/glibc'
        self.assertIn("version 2.28", self.shell(f"{loader} glibc/libc.so.6"))
        self.assertNotIn("=> /lib", self.shell(f"{loader} --list 'my tools/bin/runbench'"))
        trainer = f"{loader} 'my tools/bin/runbench-demo-trainer'"
        sweep = rf"--plugin command --metric 'throughput=(\S+) samples/s' -- {trainer}"
        self.assertIn("1 ok", self.shell(f"{loader} 'my tools/bin/runbench' {sweep}", BUNDLED))
        self.assertIn("12 ok", self.shell(f"'my tools/bin/runbench' 'my tools/{DEMO}'", BUNDLED))


class FromSource(AsAUser):
    def test_pip_builds_from_a_git_url(self):
        self.copy_checkout()
        cache = subprocess.check_output(["ccache", "--get-config", "cache_dir"], text=True).strip()
        share_cache = f"mkdir ccache; mount --bind -o ro {shlex.quote(cache)} ccache"
        install = f"{CACHED} venv/bin/pip install -q git+file://$PWD/origin"
        self.shell(f"python3 -m venv venv; {install}; rm -rf origin", mounts=[share_cache])
        self.assertIn("12 ok", self.shell(f"venv/bin/runbench venv/{DEMO} --repeat 1"))

    def test_the_sdist_names_the_missing_libraries(self):
        sdist = shutil.copy(package("runbench-*[0-9].[0-9].tar.gz"), self.home)
        install = (
            f"python3 -m venv lacking; PKG_CONFIG_LIBDIR=/none lacking/bin/pip install {sdist}"
        )
        message = " ".join(self.shell(install, exit_code=1).split())
        self.assertRegex(message, "lacks: .*re2, .*apt-get install .*libre2-dev.*environment.yml")


class WithoutRoot(AsAUser):
    def test_the_readmes_two_commands_use_the_newest_toolchain(self):
        self.copy_checkout()
        tool = shutil.which("micromamba") or shutil.which("mamba") or shutil.which("conda")
        self.shell(f"mkdir bin; ln -s {tool} bin")
        # This build shows that the route works, so it saves the time of optimising.
        unoptimised = "export CMAKE_ARGS=-DCMAKE_CXX_FLAGS_RELEASE=-O0"
        output = self.shell(f"cd origin; {unoptimised}; ./dev demo; ./dev test")
        self.assertIn("12 cases; 12 ok", output)
        self.assertIn("100% tests passed", output)
        self.assertIn("/build/conda/", self.shell("ldd origin/build/bin/runbench"))


if __name__ == "__main__":
    unittest.main()
