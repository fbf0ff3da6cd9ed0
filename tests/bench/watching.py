"""Measures what a harness takes beside a job that logs 10 lines a second, and how soon it has
the result of a job that has ended.
"""

from __future__ import annotations

import json
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator, NamedTuple, Sequence

from reframe_peer import reframe_command
from table import Figure, Row, budget
from workplace import Workplace, expect

LINES_A_SECOND = 10
# The use is measured beside the first. The others end at other points of any cycle of polling.
STEPS = (150, 11, 12, 13, 14)
CLOSING_SECONDS = 0.8  # Left out, so that the processes are still there to be asked.

# Logs as torchtitan does. It leaves its pid in a file as it starts, and the time as it ends.
JOB = f"""
import os, sys, time
steps, notes = int(sys.argv[1]), sys.argv[2]
os.symlink(str(os.getpid()), notes + "/pid")
for step in range(1, steps + 1):
    time.sleep(1 / {LINES_A_SECOND})
    print(f"[rank0]:[titan] 2026-01-01 00:00:00,000 - root - INFO - step: {{step:2}}  loss: 7.9100"
          "  memory: 30.50GiB(32.51%)  tps: 6,150  tflops: 367.39  mfu: 37.15%", flush=True)
os.symlink(repr(time.monotonic()), notes + "/end")
os._exit(0)
"""


class Watch(NamedTuple):
    share: float  # percent of one core
    memory: float  # MiB
    delay: float  # seconds


def parent_of(pid: int) -> int:
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


def processes_above(job: int, harness: int) -> list[int]:
    chain = [parent_of(job)]
    while chain[-1] != harness:
        chain.append(parent_of(chain[-1]))
    return chain


def cpu_seconds(pid: int) -> float:
    """Of all its threads, by the clock that clock_getcpuclockid(3) names."""
    return time.clock_gettime(~pid << 3 | 2)


def peak_mib(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


@contextmanager
def started(command: Sequence[str | Path], cwd: Path) -> Iterator[subprocess.Popen[str]]:
    unbuffered = ["env", "PYTHONUNBUFFERED=1", *command]
    with subprocess.Popen(
        unbuffered, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as harness:
        yield harness
        harness.communicate()
    expect(f"the exit code of {command[0]}", harness.returncode, 0)


def watch(command: Sequence[str | Path], notes: Path, steps: int, announcement: str) -> Watch:
    """The delay lasts until the harness prints `announcement`, when it has judged the log."""
    with started(command, notes) as harness:
        while not (notes / "pid").is_symlink():
            expect(f"the exit code of {command[0]} before its job", harness.poll(), None)
            time.sleep(0.01)
        chain = processes_above(int((notes / "pid").readlink().name), harness.pid)
        start, before = time.monotonic(), sum(map(cpu_seconds, chain))
        time.sleep(steps / LINES_A_SECOND - CLOSING_SECONDS)
        share = 100 * (sum(map(cpu_seconds, chain)) - before) / (time.monotonic() - start)
        memory = sum(map(peak_mib, chain))
        announced = any(announcement in line for line in harness.stdout or [])
        delay = time.monotonic() - float((notes / "end").readlink().name)
        expect(f"'{announcement}' from {command[0]}", announced, True)
    return Watch(share, memory, delay)


def job_command(place: Workplace, steps: int, notes: Path) -> list[str]:
    (place.scratch / "job.py").write_text(JOB)
    return [sys.executable, str(place.scratch / "job.py"), str(steps), str(notes)]


def with_runbench(place: Workplace, steps: int) -> Watch:
    notes = place.fresh_directory()
    flags = ["--plugin=command", "--parser=torchtitan", "--stall=1m", "--out=out"]
    command = [str(place.runbench), *flags, "--", *job_command(place, steps, notes)]
    seen = watch(command, notes, steps, "ok after")
    run = json.loads((notes / "out/results.json").read_text())["cases"][0]["runs"][0]
    expect("the run", (run["steps"], run["metrics"]["throughput"]["value"]), (steps, 6150))
    return seen


def with_reframe(place: Workplace, steps: int) -> Watch:
    notes = place.fresh_directory()
    job = shlex.join(job_command(place, steps, notes))
    command = reframe_command(place, "one_job.py", "--run", f"--setvar=executable={job}")
    return watch(command, notes, steps, " OK ]")


def measure(place: Workplace) -> Iterator[Row]:
    ours = [with_runbench(place, steps) for steps in STEPS]
    theirs = [with_reframe(place, steps) for steps in STEPS]
    work = f"beside a job that logs {LINES_A_SECOND} lines a second"
    share = "% of a core"
    yield budget(
        f"CPU {work}", Figure(ours[0].share, share), 0.5, Figure(theirs[0].share, share, "ReFrame")
    )
    yield budget(
        f"memory {work}",
        Figure(ours[0].memory, "MiB"),
        32,
        Figure(theirs[0].memory, "MiB", "ReFrame"),
    )
    yield budget(
        f"from a job's end to its result, the longest of {len(STEPS)}",
        Figure(max(seen.delay for seen in ours)),
        0.05,
        Figure(max(seen.delay for seen in theirs), owner="ReFrame"),
    )
