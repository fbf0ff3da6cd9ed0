"""Times the commands on 1,000 and on 10,000 cases.

The results are those of real runs. On the new side a tenth of the cases fail and a tenth are
slower, since reports do more for those. One axis grows with the sweep, and is not numeric.
"""

from __future__ import annotations

import csv
import io
import json
from collections import Counter
from pathlib import Path
from typing import Iterator

from growth import best_times, growth_row
from planning import plan_tft
from table import Row
from timing import Timing, timed
from workplace import Workplace, expect

SIZES = (1000, 10000)
INCOMPLETE = 3  # The exit code.
DIGITS = range(10)
FAILING, SLOWER = 0, 1  # Values of the axis `kind`.

# What these formats say once for each case that passed.
MARKS_OF_PASSED = {"github-bigger": '"throughput: ', "github-smaller": '"wall_time: '}
FORMATS = ("terminal", "json", "csv", "markdown", "junit", "html", "series", *MARKS_OF_PASSED)
PLUGIN_FORMATS = {"compare": "fms-outliers", "report": "fms-benchmarks"}


def suite_of(size: int, side: str) -> object:
    def arguments(kind: int) -> list[str]:
        if side == "new" and kind == FAILING:
            return ["/bin/false"]
        speed = 50 if side == "new" and kind == SLOWER else 100
        return ["/bin/echo", f"tps: {speed}\ntps: {speed}\n"]

    return {
        "plugin": "command",
        "options": {
            "command": ["{kind}", "{model}"],
            "metrics": {"throughput": {"pattern": r"tps: (\S+)"}},
        },
        "matrix": {
            "model": [f"m{number}" for number in range(size // len(DIGITS))],
            "kind": {str(kind): arguments(kind) for kind in DIGITS},
        },
    }


def directory(place: Workplace, size: int, side: str) -> Path:
    return place.scratch / f"{side}{size}"


def run(place: Workplace, size: int, side: str, *flags: str | Path, exit_code: int = 0) -> Timing:
    suite = place.write_json("suite.json", suite_of(size, side))
    out = directory(place, size, side)
    return timed([place.runbench, suite, "--out", out, *flags], place.scratch, exit_code)


def time_running(place: Workplace) -> Iterator[Row]:
    """Judged against the new side, no case of the base falls short, so none stops the sweep."""
    times = {size: run(place, size, "new", exit_code=INCOMPLETE) for size in SIZES}
    yield growth_row("`run`", "cases", times)
    times = {
        size: run(place, size, "base", "--fail-fast", "--baseline", directory(place, size, "new"))
        for size in SIZES
    }
    yield growth_row("`run --baseline --fail-fast`", "cases", times)

    def resume(size: int) -> Timing:
        out = directory(place, size, "new")
        return timed([place.runbench, "resume", out], place.scratch, INCOMPLETE)

    yield growth_row("`resume` with nothing left to do", "cases", best_times(SIZES, resume))


def time_planning(place: Workplace) -> Row:
    def plan(size: int) -> Timing:
        sizes = ",".join(str(number + 1) for number in range(size // 4))
        axes = ["--gpus=1", "--affinity=single", f"--batch-size={sizes}"]
        timing = timed([*plan_tft(place), *axes])
        expect("the planned commands", timing.output.count(" train.py "), size)
        return timing

    return growth_row("`plan`", "cases", best_times(SIZES, plan))


def count_rows(table: str) -> int:
    return sum(1 for _ in csv.DictReader(io.StringIO(table)))


def check_report(command: str, name: str, size: int, text: str) -> None:
    what, tenth = f"{command} --format {name} of {size} cases", size // len(DIGITS)
    if name == "json":
        key = "verdict" if command == "compare" else "status"
        counts = Counter(case[key] for case in json.loads(text)["cases"])
        verdicts = {"newly_failed": tenth, "worse": tenth, "same": 8 * tenth}
        statuses = {"failed": tenth, "ok": 9 * tenth}
        expect(what, counts, verdicts if command == "compare" else statuses)
    elif name == "junit":
        expect(what, (text.count("<testcase "), text.count("<error ")), (size, tenth))
    elif name in ("csv", "fms-benchmarks"):
        expect(what, count_rows(text), size)
    elif name == "fms-outliers":
        expect(what, count_rows(text), 2 * tenth)
    elif name == "series":
        runs = 9 * tenth + (size if command == "compare" else 0)
        expect(what, text.count(",throughput,"), 2 * runs)
    elif name in MARKS_OF_PASSED:
        expect(what, text.count(MARKS_OF_PASSED[name]), 9 * tenth)
    else:
        summary = f"{tenth} newly failed" if command == "compare" else f"{tenth} failed"
        expect(f"'{summary}' in {what}", summary in text, True)


def time_report(place: Workplace, command: str, name: str) -> Row:
    def write(size: int) -> Timing:
        sides = ("base", "new") if command == "compare" else ("new",)
        paths = [directory(place, size, side) for side in sides]
        return timed([place.runbench, command, *paths, "--format", name], place.scratch, INCOMPLETE)

    times = best_times(SIZES, write)
    for size, timing in times.items():
        check_report(command, name, size, timing.output)
    return growth_row(f"`{command} --format {name}`", "cases", times)


def measure(place: Workplace) -> Iterator[Row]:
    yield time_planning(place)
    yield from time_running(place)
    for command, plugin_format in PLUGIN_FORMATS.items():
        for name in (*FORMATS, plugin_format):
            yield time_report(place, command, name)
