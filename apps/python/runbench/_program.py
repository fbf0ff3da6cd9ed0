"""Finds the program, turns keyword arguments into flags, and runs it."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import metadata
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
    """The path is absolute, because the tables are read later, perhaps in another directory."""
    return os.path.abspath(str(path))


def text_of(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, (list, tuple, range)):
        items = [text_of(item) for item in value]
        if any("," in item for item in items):
            raise Error(
                f"a flag cannot list values that contain a comma: {value}; use a suite file"
            )
        return ",".join(items)
    return str(value)


def flags_of(flags: Mapping[str, object]) -> list[str]:
    words = []
    for keyword, value in flags.items():
        flag = "--" + keyword.replace("_", "-")
        if isinstance(value, Mapping):
            words += [f"{flag}={name}={text_of(item)}" for name, item in value.items()]
        elif isinstance(value, (list, tuple)):
            words += [f"{flag}={text_of(item)}" for item in value]
        elif value is not None and value is not False:
            words.append(flag if value is True else f"{flag}={text_of(value)}")
    return words


@dataclass(frozen=True)
class Output:
    text: str
    exit_code: int

    def json(self) -> tuple[dict[str, Any], int]:
        return json.loads(self.text), self.exit_code


def call(words: Sequence[str], command: Sequence[Word] = (), report: str = "json") -> Output:
    """Returns the program's report. Its progress and warnings go to `sys.stderr` as they come."""
    if isinstance(command, str):
        raise Error("'command' is a list of words, such as ['python', 'train.py']")
    argv = [find_program(), *words, f"--format={report}"]
    if command:
        argv += ["--", *map(str, command)]
    messages = []
    with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as output:
        with subprocess.Popen(
            argv,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        ) as process:
            try:
                for line in process.stderr or []:
                    messages.append(line)
                    sys.stderr.write(line)
            except BaseException:
                process.terminate()  # The program then ends its jobs, and keeps the finished runs.
                process.communicate()
                raise
        output.seek(0)
        text = output.read()
    if process.returncode == USAGE_ERROR or not text:
        message = "".join(messages).rpartition("runbench: error: ")[2].strip()
        raise Error(message or f"runbench ended with code {process.returncode}")
    return Output(text, process.returncode)
