"""Measures what the in-job probe adds to each step of a PyTorch job."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Iterator

from table import Figure, Row, budget
from timing import timed
from workplace import Workplace, expect

BLOCKS, STEPS_IN_A_BLOCK, ROUNDS = 100, 100, 3

# Each step fetches a batch, runs a backward pass and calls an optimizer, on as little data as
# possible. Other work on the machine can only slow a block, so the least CPU time counts.
TRAINER = f"""
import sys, time, torch
torch.set_num_threads(1)
weight = torch.nn.Parameter(torch.ones(1))
optimizer = torch.optim.SGD([weight], lr=0)
loader = torch.utils.data.DataLoader(torch.ones({STEPS_IN_A_BLOCK}, 1))
times = []
for block in range({BLOCKS}):
    began = time.process_time()
    for batch in loader:
        optimizer.zero_grad()
        (weight * batch).sum().backward()
        optimizer.step()
    times.append(time.process_time() - began)
open(sys.argv[1], "w").write(str(min(times) * 1e6 / {STEPS_IN_A_BLOCK}))
"""


def torch_python() -> Path:
    """Returns the interpreter that tests/stacks/install.sh has installed."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("RUNBENCH_STACKS") or cache / "runbench/stacks", "torch/bin/python")


def microseconds_a_step(place: Workplace, flags: list[str]) -> float:
    directory = place.fresh_directory()
    (directory / "train.py").write_text(TRAINER)
    job: list[str | Path] = ["--", torch_python(), "train.py", place.scratch / "answer"]
    results = json.loads(timed([place.runbench, "--format=json", *flags, *job], directory).output)
    steps = 0 if "--no-probe" in flags else BLOCKS * STEPS_IN_A_BLOCK
    expect("the steps that the probe counted", results["cases"][0]["runs"][0]["steps"], steps)
    return float((place.scratch / "answer").read_text())


def measure(place: Workplace) -> Iterator[Row]:
    rounds = [
        [microseconds_a_step(place, flags) for flags in (["--no-probe"], [], ["--probe-loss"])]
        for _ in range(ROUNDS)
    ]
    bare, probed, with_loss = map(min, zip(*rounds))
    step = Figure(bare, "µs", "the step itself")
    yield budget("the probe's cost for a step", Figure(probed - bare, "µs"), 100, step)
    yield budget("the same with `--probe-loss`", Figure(with_loss - bare, "µs"), 100, step)
