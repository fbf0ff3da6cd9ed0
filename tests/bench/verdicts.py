"""Tries `ab` and `bisect` on the demo trainer's real timings, and tells what they said."""

from __future__ import annotations

import json
import subprocess
from collections import Counter
from statistics import mean, median
from typing import Any, Iterator

from table import Row
from workplace import Workplace

COMMITS, BROKEN, CULPRIT = 32, 16, 21
IDENTICAL_TRIALS = 20
SUITE = {
    "plugin": "command",
    "setup": ["sh -n train.sh"],
    "options": {
        "command": ["sh", "train.sh", "--steps=60", "--batch={batch}"],
        "metrics": {
            "throughput": {"pattern": r"(\S+) samples/s"},
            "loss": {"pattern": r"loss (\S+)", "summary": "last"},
        },
    },
    "matrix": {"batch": [16, 64]},
}


def git(place: Workplace, *arguments: str) -> None:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=place.scratch, check=True)


def commit(place: Workplace, name: str, flags: str | None) -> None:
    script = f'exec "{place.build}/bin/runbench-demo-trainer" {flags} "$@"'
    (place.scratch / "train.sh").write_text("if" if flags is None else script)
    git(place, "add", "train.sh")
    git(place, "commit", "-q", "--allow-empty", "-m", name)
    git(place, "tag", name)


def make_history(place: Workplace) -> None:
    git(place, "init", "-q", "-b", "main")
    for number in range(COMMITS + 1):
        flags = "--slowdown=0.2" if number >= CULPRIT else ""
        commit(place, f"c{number}", None if number == BROKEN else flags)
    commit(place, "other-loss", "--lr=0.1")
    place.write_json("suite.json", SUITE)


def from_first_commit(place: Workplace, command: str, other: str) -> Any:
    call = [str(place.runbench), command, "suite.json", "c0", other, "--format", "json"]
    done = subprocess.run(call, cwd=place.scratch, capture_output=True, check=False)
    return json.loads(done.stdout)


def try_change(place: Workplace, work: str, other: str, metric: str) -> Row:
    changes = [case["metrics"][metric] for case in from_first_commit(place, "ab", other)["cases"]]
    said = "; ".join(
        f"{change['verdict']} {change['change']:+.1%} in {change['new_runs']} runs a side"
        for change in changes
    )
    worse = all(change["verdict"] == "worse" for change in changes)
    return Row(work, said, target="worse", holds=worse)


def try_bisect(place: Workplace) -> Row:
    found = from_first_commit(place, "bisect", f"c{COMMITS}")
    suspects = [suspect["subject"] for suspect in found["suspects"]]
    said = f"{', '.join(suspects) or 'none'}, after {len(found['probes'])} were tried"
    planted = f"c{CULPRIT}"
    return Row(f"`bisect` of {COMMITS} commits", said, target=planted, holds=suspects == [planted])


def try_identical_variants(place: Workplace) -> Row:
    comparisons = [from_first_commit(place, "ab", "c1") for _ in range(IDENTICAL_TRIALS)]
    speeds = [case["metrics"]["throughput"] for each in comparisons for case in each["cases"]]
    verdicts = Counter(comparison["verdict"] for comparison in comparisons)
    said = (
        ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
        + f"; median noise {median(speed['noise'] for speed in speeds):.1%}"
        + f"; {mean(speed['new_runs'] for speed in speeds):.1f} runs a side"
    )
    return Row(f"`ab` of identical variants, {IDENTICAL_TRIALS} times", said)


def measure(place: Workplace) -> Iterator[Row]:
    make_history(place)
    yield try_change(place, "`ab`, 20% slower", f"c{CULPRIT}", "throughput")
    yield try_change(place, "`ab`, another learning rate", "other-loss", "loss")
    yield try_bisect(place)
    yield try_identical_variants(place)
