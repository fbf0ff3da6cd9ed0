"""Times a history of 100 and of 1,000 nights, in which every case changes level each 50 nights."""

from __future__ import annotations

import json
import random
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Iterator

from growth import best_times, growth_row
from table import Row
from timing import Timing, timed
from workplace import Workplace, expect

SIZES = (100, 1000)
CASES = 120
NIGHTS_A_LEVEL = 50
FIRST_CHANGE = 25  # So that ten times the nights have ten times the changes.


def results_of(night: int, draw: random.Random) -> object:
    level = 80 if (night - FIRST_CHANGE) // NIGHTS_A_LEVEL % 2 else 100

    def case(number: int) -> object:
        value = level * draw.gauss(1, 0.005)
        metrics = {"throughput": {"value": value, "unit": "tokens/s", "better": "higher"}}
        figures = {"status": "ok", "metrics": metrics}
        return {"id": f"n={number}", "params": {"n": number}, **figures, "runs": [figures]}

    started = datetime(2020, 1, 1) + timedelta(days=night)
    return {
        "format": 1,
        "plugin": "command",
        "gates": [{"metric": "throughput"}],
        "provenance": {"started": f"{started.isoformat()}Z", "git": {"commit": f"{night:040x}"}},
        "cases": [case(number) for number in range(CASES)],
    }


def database(place: Workplace, size: int) -> Path:
    return place.scratch / f"history{size}.db"


def show(place: Workplace, name: str, size: int) -> Timing:
    timing = timed(
        [place.runbench, "history", "show", "--db", database(place, size), "--format", name]
    )
    if name == "json":
        planted = list(range(FIRST_CHANGE, size, NIGHTS_A_LEVEL))
        trends = [case["trends"][0] for case in json.loads(timing.output)["cases"]]
        found = [[point["after"] for point in trend["change_points"]] for trend in trends]
        expect("the change points", found, [planted] * CASES)
    else:
        expect(f"the cases in {name}", f"{CASES} cases" in timing.output, True)
    return timing


def measure(place: Workplace) -> Iterator[Row]:
    draw = random.Random(1)
    nights = [place.write_json(f"{n}.json", results_of(n, draw)) for n in range(max(SIZES))]

    def add(size: int) -> Timing:
        return timed(
            [place.runbench, "history", "add", *nights[:size], "--db", database(place, size)]
        )

    def compare(size: int) -> Timing:
        sides = nights[size - 2 : size]
        flags = ["--history", str(database(place, size)), "--format=json"]
        timing = timed([place.runbench, "compare", *sides, *flags])
        changes = [case["metrics"]["throughput"] for case in json.loads(timing.output)["cases"]]
        expect("the cases with noise", sum(bool(change["noise"]) for change in changes), CASES)
        return timing

    yield growth_row("`history add`", "nights", {size: add(size) for size in SIZES})
    for name in ("terminal", "json", "html"):
        times = best_times(SIZES, partial(show, place, name))
        yield growth_row(f"`history show --format {name}`", "nights", times)
    yield growth_row("`compare --history`", "nights", best_times(SIZES, compare))
