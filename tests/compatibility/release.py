"""One release's fixtures, and its calls as a build of runbench answers them."""

from __future__ import annotations

import csv
import json
import re
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import yaml

# Where the stored files were made, and so the path that they and the answers hold.
ORIGIN = "/tmp/runbench-release"

SYSTEM_PATH = f"{Path(sys.executable).parent}:/usr/bin:/bin"


class Release:
    def __init__(self, name: str, build: str) -> None:
        self.folder = Path(__file__).resolve().parent / name
        self.archive = self.folder / "stored.tar.gz"
        self.answers = self.folder / "answers.json"
        self.calls: dict[str, Any] = yaml.safe_load((self.folder / "calls.yaml").read_text())
        self.build = Path(build).resolve()
        self._fixtures = self.build / "tests/compatibility" / name

    def shell(self, script: str, directory: Path) -> subprocess.CompletedProcess[str]:
        """Runs it with this build's programs and fixtures, and none of the user's variables."""
        environment = {
            "HOME": str(directory),
            "PATH": f"{directory}/bin:{self.build}/bin:{self._fixtures}:{SYSTEM_PATH}",
            "RUNBENCH_PLUGIN_PATH": str(self._fixtures),
            "RUNBENCH_DEVICE_LOCK": str(directory / ".devices.lock"),
        }
        command = ["bash", "-e", "-c", script]
        return subprocess.run(
            command, cwd=directory, env=environment, input="", capture_output=True, text=True
        )

    def answer(self, call: dict[str, Any]) -> tuple[dict[str, Any], str]:
        """The exit code and output of a call, on a fresh copy of the stored files; and stderr."""
        with tempfile.TemporaryDirectory() as temporary:
            directory = Path(temporary).resolve()
            self._unpack(directory)
            done = self.shell(call["run"], directory)
        output = READERS[call.get("prints", "json")](done.stdout.replace(str(directory), ORIGIN))
        return {"exit": done.returncode, "output": output}, done.stderr

    def _unpack(self, directory: Path) -> None:
        """As if the files had been made there, since a search of revisions cannot be moved."""
        with tarfile.open(self.archive) as archive:
            archive.extractall(directory)
        for file in [*directory.rglob("*.json"), *directory.rglob(".git/objects/info/alternates")]:
            file.write_text(file.read_text().replace(ORIGIN, str(directory)))


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _flags_by_heading(text: str) -> dict[str, dict[str, str]]:
    """From help texts that each follow a line `# HEADING`: every flag, and if it takes a value."""
    flags: dict[str, dict[str, str]] = {}
    for heading, body in re.findall(r"^# (.*)\n((?:[^#].*\n|\n)*)", text, re.M):
        rows = re.findall(r"^  (?:(-\w), )?(--[\w-]+)( \S)?", body, re.M)
        flags[heading] = {
            name: "value" if value else "switch" for *names, value in rows for name in names if name
        }
    return flags


READERS: dict[str, Any] = {
    "json": _json_or_text,
    "csv": lambda text: list(csv.DictReader(text.splitlines())),
    "help": _flags_by_heading,
    "lines": str.splitlines,
}
