"""Times commands."""

from __future__ import annotations

import os
import shlex
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Callable, Iterable, Mapping, Sequence, TypeVar

Key = TypeVar("Key")


@dataclass(frozen=True)
class Timing:
    wall: float  # seconds
    cpu: float  # seconds of user and system time, with every descendant that was waited for
    peak: float  # MiB resident in the largest of those processes
    output: str


def timed(command: Sequence[str | Path], cwd: Path | None = None, exit_code: int = 0) -> Timing:
    """Runs a command to its end. Any other exit code stops the benchmark."""
    with tempfile.TemporaryDirectory() as directory:
        output, errors, peak = (Path(directory, name) for name in ("output", "errors", "peak"))
        # A child's peak starts at its parent's, so the small GNU time stands in between.
        wrapped = ["/usr/bin/time", "--quiet", "--format=%M", f"--output={peak}", *command]
        with output.open("w") as stdout, errors.open("w") as stderr:
            start = time.perf_counter()
            child = subprocess.Popen(
                wrapped, cwd=cwd, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
            )
            _, status, usage = os.wait4(child.pid, 0)
            wall = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != exit_code:
            raise SystemExit(
                f"bench: exit code {child.returncode}, not {exit_code}, from "
                f"{shlex.join(map(str, command))[:500]}\n{errors.read_text()[-2000:]}"
            )
        cpu = usage.ru_utime + usage.ru_stime
        return Timing(wall, cpu, int(peak.read_text()) / 1024, output.read_text())


def interleaved(
    programs: Mapping[Key, Callable[[], Timing]],
    rounds: int,
    pick: Callable[[Iterable[float]], float] = median,
) -> dict[Key, Timing]:
    """Lets the programs take turns, so that a slow spell of the machine falls on all alike.

    Times are picked from the rounds, as by `median` or `min`. The peak is the largest of any
    round, and the output is the last.
    """
    taken: dict[Key, list[Timing]] = {key: [] for key in programs}
    for _ in range(rounds):
        for key, program in programs.items():
            taken[key].append(program())
    return {
        key: Timing(
            pick(timing.wall for timing in timings),
            pick(timing.cpu for timing in timings),
            max(timing.peak for timing in timings),
            timings[-1].output,
        )
        for key, timings in taken.items()
    }
