"""record.py RELEASE BUILD: makes the stored files of a new release, and notes its answers.

To add a release, create its folder beside the others, with these files for what it adds:

  store.sh                 It makes result directories, a baseline and a history, which this script
                           packs into stored.tar.gz.
  program.cpp, plugin.cpp  They use the whole library and SDK.
  table/                   It holds a plugin in C, with the release's own copy of abi.h.
  calls.yaml               It lists shell commands that use all of those. Each call gets a fresh
                           copy of the stored files.

Then build the fixtures with `./dev test -R Compatibility`, and run this script once. It writes
answers.json, where "*" stands for any value. A call has these keys:

  run, exit  The command, and its exit code if that is not 0.
  prints     The kind of output: json (the default), csv, lines or help.
  varies     The keys whose values are not promised, such as the times of a new run.
  grows      The lists that may gain items.
  same_as    An earlier call whose answer this call must give.
"""

from __future__ import annotations

import json
import shutil
import socket
import sys
import tarfile
from pathlib import Path

from answers import promised
from release import ORIGIN, Release

# Written for people, so any release may reword them.
PROSE = {"help", "hint", "message", "note", "reason", "warnings"}
PROSE |= {"next.argv", "next.command", "next.purpose"}


def ownerless(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def check_is_anonymous(directory: Path, release: Release) -> None:
    host = socket.gethostname()
    traces = [str(release.folder.parents[2]), str(release.build), f'"{host}"', f"@{host}"]
    for file in filter(Path.is_file, directory.rglob("*")):
        for trace in traces:
            if trace.encode() in file.read_bytes():
                sys.exit(f"{file} holds {trace}, which store.sh must take out")


def store(release: Release) -> None:
    origin = Path(ORIGIN)
    origin.mkdir()
    try:
        made = release.shell((release.folder / "store.sh").read_text(), origin)
        if made.returncode != 0:
            sys.exit(made.stderr)
        check_is_anonymous(origin, release)
        with tarfile.open(release.archive, "x:gz") as archive:
            for path in sorted(origin.iterdir()):
                archive.add(path, path.name, filter=ownerless)
    finally:
        shutil.rmtree(origin)


def main() -> None:
    release = Release(*sys.argv[1:])
    if release.archive.exists() or release.answers.exists():
        sys.exit(f"{release.folder} is already recorded")
    store(release)
    lines = []
    for name, call in release.calls.items():
        answer, errors = release.answer(call)
        if answer["exit"] != call.get("exit", 0):
            sys.exit(f"{name} exited with {answer['exit']}:\n{errors}")
        if "same_as" not in call:
            promise = promised(answer, PROSE.union(call.get("varies", ())))
            lines.append(f'"{name}":{json.dumps(promise, separators=(",", ":"))}')
    release.answers.write_text("{\n" + ",\n".join(lines) + "\n}\n")


main()
