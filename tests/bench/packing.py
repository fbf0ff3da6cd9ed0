"""Times a mixed 40-case suite on 8 devices: packed, one at a time, and in three fixed phases.

Cases only sleep, so no accelerator is needed.
"""

from __future__ import annotations

import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator, NamedTuple

from table import Figure, Row, cost, speedup
from timing import timed
from workplace import Workplace

DEVICES = 8
CASES_BY_SIZE = {8: 4, 4: 12, 2: 12, 1: 12}


class Case(NamedTuple):
    size: int
    seconds: float


def draw_cases() -> list[Case]:
    draw = random.Random(1)
    cases = [
        Case(size, round(draw.uniform(0.3, 1.5), 2))
        for size, count in CASES_BY_SIZE.items()
        for _ in range(count)
    ]
    draw.shuffle(cases)
    return cases


def with_runbench(place: Workplace, cases: list[Case], *flags: str) -> float:
    suite = {
        "plugin": "command",
        "options": {"command": ["sleep", "{seconds}"]},
        "matrix": {
            "gpus": {f"c{number}": case.size for number, case in enumerate(cases)},
            "seconds": {f"c{number}": case.seconds for number, case in enumerate(cases)},
        },
        "zip": ["gpus", "seconds"],
        "devices": list(range(DEVICES)),
        "telemetry": False,
    }
    path = place.write_json("suite.json", suite)
    return timed([place.runbench, path, *flags], place.scratch).wall


def in_three_phases(cases: list[Case]) -> float:
    """As MindSpeed-LLM did: large cases alone, 4-device ones in twos, the rest in fours."""
    start = time.perf_counter()
    for sizes, lanes in (({8}, 1), ({4}, 2), ({2, 1}, 4)):
        with ThreadPoolExecutor(lanes) as pool:
            commands = [["sleep", str(seconds)] for size, seconds in cases if size in sizes]
            list(pool.map(subprocess.check_call, commands))
    return time.perf_counter() - start


def measure(place: Workplace) -> Iterator[Row]:
    cases = draw_cases()
    work = f"{len(cases)} sleeping cases packed on {DEVICES} devices"
    packed = Figure(with_runbench(place, cases, "--pack"))
    bound = sum(size * seconds for size, seconds in cases) / DEVICES
    yield cost(work, packed, Figure(bound, owner="lower bound"))
    yield speedup(work, packed, Figure(in_three_phases(cases), owner="three fixed phases"))
    yield speedup(work, packed, Figure(with_runbench(place, cases), owner="one at a time"))
