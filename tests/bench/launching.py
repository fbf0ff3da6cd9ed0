"""Times 1,200 cases that only print a figure, so that nearly all the time is the harness's.

Each program runs one at a time, and keeps what it usually keeps: the loop and GNU parallel each
case's output, hyperfine its times, and runbench and ReFrame the output and the figure in it.
"""

from __future__ import annotations

import json
from functools import partial
from typing import Iterator

from reframe_peer import reframe_command
from table import Figure, Row, cost
from timing import Timing, interleaved, timed
from workplace import Workplace, expect

NUMBERS = list(range(1, 1201))
WORDS = [str(number) for number in NUMBERS]
OUTPUTS = [f"tps: {number}\n" for number in NUMBERS]
SUITE = {
    "plugin": "command",
    "options": {
        "command": ["/bin/echo", "tps: {n}"],
        "metrics": {"throughput": {"pattern": r"tps: (\S+)"}},
    },
    "matrix": {"n": NUMBERS},
}


def with_runbench(place: Workplace) -> Timing:
    out = place.fresh_directory()
    suite = place.write_json("suite.json", SUITE)
    timing = timed([place.runbench, suite, "--out", out], place.scratch)
    stored = [json.loads((out / f"runs/n={n}/1/result.json").read_text()) for n in NUMBERS]
    expect("runbench's figures", [run["metrics"]["throughput"]["value"] for run in stored], NUMBERS)
    return timing


def with_bash(place: Workplace) -> Timing:
    out = place.fresh_directory()
    loop = 'for n; do /bin/echo "tps: $n" >"$n.log" 2>&1; done'
    timing = timed(["bash", "-c", loop, "bash", *WORDS], out)
    expect("the loop's logs", [(out / f"{n}.log").read_text() for n in NUMBERS], OUTPUTS)
    return timing


def with_hyperfine(place: Workplace) -> Timing:
    out = place.fresh_directory()
    flags = ["--shell=none", "--runs=1", "--export-json=times.json"]
    sweep = ["--parameter-list", "n", ",".join(WORDS), "/bin/echo 'tps: {n}'"]
    timing = timed(["hyperfine", *flags, *sweep], out)
    stored = json.loads((out / "times.json").read_text())["results"]
    expect("hyperfine's cases", [case["parameters"]["n"] for case in stored], WORDS)
    return timing


def with_parallel(place: Workplace) -> Timing:
    out = place.fresh_directory()
    flags = ["--jobs=1", "--joblog=jobs.tsv", "--results=logs"]
    timing = timed(["parallel", *flags, "/bin/echo tps: {}", ":::", *WORDS], out)
    logs = [(out / f"logs/1/{n}/stdout").read_text() for n in NUMBERS]
    expect("GNU parallel's logs", logs, OUTPUTS)
    return timing


def with_reframe(place: Workplace) -> Timing:
    timing = timed(reframe_command(place, "trivial_cases.py", "--run"), place.scratch)
    expect("ReFrame's figures", timing.output.count("P: throughput: "), len(NUMBERS))
    return timing


def measure(place: Workplace) -> Iterator[Row]:
    quick = {"runbench": with_runbench, "bash loop": with_bash, "hyperfine": with_hyperfine}
    times = interleaved({name: partial(run, place) for name, run in quick.items()}, rounds=3)
    times["GNU parallel"] = with_parallel(place)
    times["ReFrame"] = with_reframe(place)
    ours = Figure(times.pop("runbench").wall)
    for name, timing in times.items():
        peer = Figure(timing.wall, owner=name)
        yield cost(f"{len(NUMBERS):,} trivial cases", ours, peer, {"bash loop": 4}.get(name))
