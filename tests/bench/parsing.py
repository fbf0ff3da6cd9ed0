"""Summarises long logs, beside a Python loop, ReFrame and wc."""

from __future__ import annotations

import csv
import sys
from pathlib import Path
from typing import Iterator

from growth import best_times, growth_row
from logs import GENERAL, OTHERS, PATTERN, TORCHTITAN, Format, write_log
from reframe_peer import reframe_command
from table import Figure, Row, budget, speedup
from timing import Timing, interleaved, timed
from workplace import Workplace, expect

MEGABYTES = 200
ROUNDS = 5
INCOMPLETE = 3  # the exit code, since no log has its closing line


def parsed(place: Workplace, log: Path, form: Format) -> Timing:
    return timed([place.runbench, "parse", log, *form.flags, "--format=csv"], exit_code=INCOMPLETE)


def looped(log: Path, form: Format) -> Timing:
    script = Path(__file__).with_name("python_loop.py")
    return timed([sys.executable, script, log, form.pattern, form.rule])


def memory_row(work: str, ours: Timing, samples: int, peer: Figure | str = "") -> Row:
    return budget(f"memory for {work}", Figure(ours.peak, "MiB"), 32 + 16 * samples / 2**20, peer)


def beside_python(
    place: Workplace, log: Path, steps: int, form: Format, at_least: float
) -> Iterator[Row]:
    times = interleaved(
        {"ours": lambda: parsed(place, log, form), "Python": lambda: looped(log, form)}, ROUNDS, min
    )
    ours, python = times["ours"], times["Python"]
    (row,) = csv.DictReader(ours.output.splitlines())
    expect(f"{form.metric} of {form.name}", float(row[form.metric]), float(python.output))
    work = f"{form.name}, {MEGABYTES} MB"
    yield speedup(
        f"`parse` {work}", Figure(ours.wall), Figure(python.wall, "s", "Python"), at_least
    )
    yield memory_row(work, ours, steps * form.samples_a_step, Figure(python.peak, "MiB", "Python"))


def beside_tools(place: Workplace, log: Path) -> Iterator[Row]:
    check = ("long_log.py", "--run", "--performance-report", f"--setvar=log={log}")
    times = interleaved(
        {
            "ours": lambda: parsed(place, log, TORCHTITAN),
            "ReFrame": lambda: timed(reframe_command(place, *check)),
            "wc -l": lambda: timed(["wc", "-l", log]),
        },
        3,
        min,
    )
    ours = times.pop("ours")
    (row,) = csv.DictReader(ours.output.splitlines())
    expect("ReFrame's figure", f" {row['throughput']} " in times["ReFrame"].output, True)
    for name, peer in times.items():
        work = f"`parse` torchtitan, {MEGABYTES} MB"
        yield speedup(work, Figure(ours.wall), Figure(peer.wall, "s", name))


def ten_times_longer(place: Workplace, log: Path) -> Iterator[Row]:
    logs = {MEGABYTES: log, 10 * MEGABYTES: place.scratch / "longer.log"}
    steps = write_log(logs[10 * MEGABYTES], TORCHTITAN.line, 10 * MEGABYTES * 10**6)
    times = best_times(
        (MEGABYTES, 10 * MEGABYTES), lambda size: parsed(place, logs[size], TORCHTITAN)
    )
    yield growth_row("`parse` torchtitan", "MB", times)
    samples = steps * TORCHTITAN.samples_a_step
    yield memory_row(f"torchtitan, {10 * MEGABYTES:,} MB", times[10 * MEGABYTES], samples)


def launched(place: Workplace, log: Path, steps: int, form: Format) -> Row:
    flags = ("--plugin=command", f"--parser={form.name}", f"--out={place.scratch / form.name}")
    exit_code = 0 if form.name == "graphcore" else INCOMPLETE
    ours = timed([place.runbench, *flags, "--", "cat", log], exit_code=exit_code)
    curves = 4  # The results hold these while the HTML report reads the log again.
    limit = 32 + steps * (16 * form.samples_a_step + 20 * curves) / 2**20
    work = f"memory for `run` of {form.name}, {MEGABYTES} MB"
    return budget(work, Figure(ours.peak, "MiB"), limit)


def measure(place: Workplace) -> Iterator[Row]:
    log = place.scratch / "train.log"
    steps = write_log(log, TORCHTITAN.line, MEGABYTES * 10**6)
    yield from beside_python(place, log, steps, TORCHTITAN, 3)
    yield from beside_tools(place, log)
    yield from ten_times_longer(place, log)
    yield from beside_python(place, log, steps, PATTERN, 2)
    steps = write_log(log, GENERAL.line, MEGABYTES * 10**6)
    yield from beside_python(place, log, steps, GENERAL, 1)
    for form in OTHERS:
        steps = write_log(log, form.line, MEGABYTES * 10**6)
        yield from beside_python(place, log, steps, form, 3)
        if form.name in ("mindspeed", "graphcore"):  # Their results hold curves.
            yield launched(place, log, steps, form)
