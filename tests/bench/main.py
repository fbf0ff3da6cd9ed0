"""Runs the benchmarks, and prints each figure beside its peer's from the same run.

A missed target is only reported. A wrong answer is an error.
"""

from __future__ import annotations

import argparse
import os
import tempfile
from pathlib import Path
from typing import Callable, Iterable

import event_files
import launching
import many_cases
import many_nights
import packing
import parsing
import planning
import probing
import traces
import verdicts
import watching
from table import HEADER, Row
from workplace import Workplace

BENCHMARKS: dict[str, Callable[[Workplace], Iterable[Row]]] = {
    "parsing": parsing.measure,
    "events": event_files.measure,
    "traces": traces.measure,
    "launching": launching.measure,
    "planning": planning.measure,
    "watching": watching.measure,
    "probing": probing.measure,
    "cases": many_cases.measure,
    "nights": many_nights.measure,
    "packing": packing.measure,
    "verdicts": verdicts.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    arguments = parser.parse_args()
    for name in arguments.names:
        if name not in BENCHMARKS:
            parser.error(f"there is no benchmark '{name}', only {', '.join(BENCHMARKS)}")

    print(f"{os.cpu_count()} cores, at a load average of {os.getloadavg()[0]:.1f}\n\n{HEADER}")
    for name in arguments.names or BENCHMARKS:
        with tempfile.TemporaryDirectory(prefix="runbench-bench-") as scratch:
            for row in BENCHMARKS[name](Workplace(arguments.build.resolve(), Path(scratch))):
                print(row, flush=True)


if __name__ == "__main__":
    main()
