"""Times `plan` of the TFT plugin's default sweep on 8 GPUs, beside ReFrame's list of the same."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator

from reframe_peer import reframe_command
from table import Figure, Row, speedup
from timing import interleaved, timed
from workplace import Workplace, expect

CASES = 120


def plan_tft(place: Workplace) -> list[str | Path]:
    """The plugin searches train.py to tell TFT's release, so a stand-in has about its size."""
    (place.scratch / "train.py").write_text("# A line of the trainer, which is not run.\n" * 350)
    devices = ",".join(map(str, range(8)))
    return [place.runbench, "plan", "--plugin=tft", f"--root={place.scratch}", "--devices", devices]


def measure(place: Workplace) -> Iterator[Row]:
    plan = plan_tft(place)
    listing = reframe_command(place, "tft_sweep.py", "--list")
    times = interleaved(
        {"runbench": lambda: timed(plan), "ReFrame": lambda: timed(listing, place.scratch)},
        rounds=7,
    )
    commands = {line for line in times["runbench"].output.splitlines() if " train.py " in line}
    expect("runbench's distinct commands", len(commands), CASES)
    expect("ReFrame's cases", times["ReFrame"].output.count("- Tft %"), CASES)
    ours, peer = Figure(times["runbench"].wall), Figure(times["ReFrame"].wall, owner="ReFrame")
    yield speedup(f"`plan` of the {CASES}-case TFT sweep", ours, peer, at_least=30)
