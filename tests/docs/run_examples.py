"""Runs the marked examples of one page of the manual, in order, in a fresh directory.

Usage: run_examples.py PAGE BIN_DIRECTORY

A mark is a comment such as `<!-- example: run -->` before a code block:

  run           Bash runs the block in a new shell, and every command must succeed.
  run 1, run 0 4
                Commands may also exit with these codes, and one must exit with the first.
  output        The previous block must have printed each line, apart from numbers and spacing.
  suite [FILE]  The block must fit the suite schema and be plannable. It is saved as FILE.
  keys          The block holds some keys of a suite, which are tried on top of suite.yaml.
  file FILE     The block is saved as FILE.
  excerpt FILE  The block must be a part of FILE, in the directory or else in the source tree.

The directory starts with train.py, suite.yaml and docs/examples. setup/PAGE.sh makes whatever else
a page assumes that its reader has. It may put programs in ~/bin and variables in ~/.profile.
"""

import re
import shlex
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import yaml

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
MARK = re.compile(r"^ *<!-- example\b", re.MULTILINE)
EXAMPLE = re.compile(
    r"^ *<!-- example: (?P<mark>[^\n]*?) -->\n+ *```\w*\n(?P<text>.*?)^ *```$",
    re.MULTILINE | re.DOTALL,
)


class Mismatch(Exception):
    pass


def shape(line):
    """The line without what differs between runs: its numbers, and so its spacing."""
    return " ".join(re.sub(r"[-+]?\d[\d,]*(\.\d+)?", "0", line).split())


class Reader:
    """Follows a page as its reader would. Each method named mark_X carries out the mark X."""

    def __init__(self, home, programs):
        self.directory = home / "here"
        self.directory.mkdir()
        self.output = ""
        self.env = {
            "HOME": str(home),
            "PATH": f"{home}/bin:{programs}:{HERE}/bin:{Path(sys.executable).parent}:/usr/bin:/bin",
            "RUNBENCH_DEVICE_LOCK": str(home / "devices.lock"),
            "BASH_ENV": str(home / ".profile"),
            "SOURCE": str(ROOT),
            "PYTHONDONTWRITEBYTECODE": "1",
        }

    def shell(self, script, codes=("0",)):
        """Every command must exit with one of the codes, and some command with the first."""
        with tempfile.NamedTemporaryFile("r") as seen:
            allowed = "|".join(codes)
            trap = (
                f"code=$?; echo $code >>{seen.name}; case $code in {allowed}) ;; *) exit 99; esac"
            )
            done = subprocess.run(
                ["bash", "-o", "pipefail", "-c", f"trap '{trap}' ERR; {script}\nexit 0"],
                cwd=self.directory,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                check=False,
            )
            failures = seen.read().split()
        self.output = done.stdout
        if done.returncode != 0 or (codes[0] != "0" and codes[0] not in failures):
            found = failures[-1] if failures else done.returncode
            raise Mismatch(f"expected exit code {codes[0]}, found {found}\n{self.output}")

    def mark_run(self, text, *codes):
        self.shell(text, codes or ("0",))

    def mark_file(self, text, name):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if text.startswith("#!"):
            path.chmod(0o755)

    def mark_suite(self, text, name="example.yaml"):
        self.mark_file(text, name)
        self.shell(
            f'python3 "$SOURCE/tests/support/check_schema.py"'
            f' "$SOURCE/schemas/suite.schema.json" <{name}\n'
            f"runbench plan {name}"
        )

    def mark_keys(self, text):
        base = yaml.safe_load((self.directory / "suite.yaml").read_text())
        given = yaml.safe_load(text)
        rest = {key: value for key, value in base.items() if key not in given}
        self.mark_suite((yaml.safe_dump(rest, sort_keys=False) if rest else "") + text)

    def mark_excerpt(self, text, name):
        path = self.directory / name if (self.directory / name).exists() else ROOT / name
        wanted, whole = (
            "\n".join(line.strip() for line in source.splitlines())
            for source in (text, path.read_text())
        )
        if wanted not in whole:
            raise Mismatch(f"{name} does not hold this text")

    def mark_output(self, text):
        printed = {shape(line) for line in self.output.splitlines()}
        for line in text.splitlines():
            if shape(line) not in printed | {"", "..."}:
                raise Mismatch(f"nothing like this was printed:\n{line}\nin:\n{self.output}")


def follow(page, reader):
    text = page.read_text()
    examples = list(EXAMPLE.finditer(text))
    if len(examples) != len(MARK.findall(text)):
        sys.exit(f"{page}: a mark is malformed, or has no code block after it")
    if not examples:
        sys.exit(f"{page}: no example is marked")

    for setup in (HERE / "setup/every_page.sh", HERE / f"setup/{page.stem}.sh"):
        if setup.exists():
            try:
                reader.shell(f"bash -eu {shlex.quote(str(setup))}")
            except Mismatch as mismatch:
                sys.exit(f"{setup}: {mismatch}")

    for example in examples:
        where = f"{page}:{len(text[: example.end('mark')].splitlines())}"
        kind, *arguments = example["mark"].split()
        print(f"{where}: {example['mark']}", flush=True)
        try:
            getattr(reader, f"mark_{kind}")(textwrap.dedent(example["text"]), *arguments)
        except Mismatch as mismatch:
            sys.exit(f"{where}: {mismatch}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="runbench-docs-") as scratch:
        follow(Path(sys.argv[1]), Reader(Path(scratch).resolve(), Path(sys.argv[2]).resolve()))
