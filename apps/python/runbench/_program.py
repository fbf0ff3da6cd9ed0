"""Finds the program, turns keyword arguments into flags, and runs it."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Union

Word = Union[str, int, float, "os.PathLike[str]"]

USAGE_ERROR = 2


class Error(Exception):
    """The program gave no result. The text is the program's own message."""


def find_program() -> str:
    """Returns the program that was installed with this package, or else the one on PATH."""
    for distribution in metadata.distributions(name="runbench"):
        for file in distribution.files or []:
            if file.parts[-2:] == ("bin", "runbench") and os.path.isfile(file.locate()):
                return os.path.normpath(file.locate())
    program = shutil.which("runbench")
    if program is None:
        raise Error("the runbench program is neither installed with this package nor on PATH")
    return program


def path_of(path: Word) -> str:
    """Returns an absolute path, which the program cannot take for a flag."""
    return os.path.abspath(str(path))


def is_collection(value: object) -> bool:
    """Whether the value is a list, an array, a generator or the like."""
    return isinstance(value, Iterable) and not isinstance(value, str)


def items_of(value: Any) -> list[Any]:
    return list(value) if is_collection(value) else [value]


def text_of(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def list_of(value: object) -> str:
    texts = [text_of(item) for item in items_of(value)]
    if is_collection(value) and any("," in text for text in texts):
        raise Error(f"a flag cannot list values that contain a comma: {texts}; use a suite file")
    return ",".join(texts)


def flags_of(flags: Mapping[str, object]) -> list[str]:
    words = []
    for keyword, value in flags.items():
        flag = "--" + keyword.replace("_", "-")
        if isinstance(value, Mapping):
            words += [f"{flag}={name}={list_of(item)}" for name, item in value.items()]
        elif value is True:
            words.append(flag)
        elif value is not None and value is not False:
            words += [f"{flag}={list_of(item)}" for item in items_of(value)]
    return words


@dataclass(frozen=True)
class Report:
    """The JSON and one CSV table from the same call of the program, so they always agree."""

    document: dict[str, Any]
    table: str
    exit_code: int


def call(
    words: Sequence[str], table: str, command: Sequence[Word] = (), cwd: str | None = None
) -> Report:
    """Runs the program. Its progress and warnings go to `sys.stderr` as they come."""
    if isinstance(command, str):
        raise Error("'command' is a list of words, such as ['python', 'train.py']")
    with tempfile.TemporaryDirectory(prefix="runbench-") as folder:
        files = {name: Path(folder, name) for name in ("json", table)}
        argv = [find_program(), *words, *flags_of({"report": files})]
        if command:
            argv += ["--", *map(str, command)]
        exit_code, messages = run_and_echo(argv, cwd)
        if exit_code == USAGE_ERROR or not all(map(Path.exists, files.values())):
            raise Error(last_error(messages) or f"runbench gave no results (exit code {exit_code})")
        document, csv = (file.read_bytes().decode(errors="replace") for file in files.values())
    return Report(json.loads(document), csv, exit_code)


def run_and_echo(argv: list[str], cwd: str | None) -> tuple[int, str]:
    """Returns the exit code and the standard error."""
    lines = []
    with subprocess.Popen(
        argv,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            for line in process.stderr or []:
                lines.append(line)
                sys.stderr.write(line)
        except BaseException:
            process.terminate()  # The program then ends its jobs, and keeps the finished runs.
            process.communicate()
            raise
    return process.returncode, "".join(lines)


def last_error(messages: str) -> str:
    """Returns the last error with its place and its hint, but not the progress before it."""
    starts = [found.start() for found in re.finditer(r"^\S.*: error: ", messages, re.MULTILINE)]
    return messages[max(starts, default=0) :].removeprefix("runbench: error: ").strip()
