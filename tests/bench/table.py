"""The rows of the Markdown table that the benchmarks print."""

from __future__ import annotations

import math
from dataclasses import dataclass

HEADER = "| Work | runbench | Beside | Ratio | Target | Holds |\n|---|---|---|---|---|---|"


def rounded(value: float) -> str:
    """At least three significant digits, and never an exponent."""
    decimals = max(0, 2 - math.floor(math.log10(abs(value)))) if value else 0
    return f"{value:,.{decimals}f}"


@dataclass(frozen=True)
class Figure:
    value: float
    unit: str = "s"
    owner: str = ""  # whose it is, unless it is runbench's

    def __str__(self) -> str:
        if self.unit == "s" and self.value < 1:
            return str(Figure(self.value * 1000, "ms", self.owner))
        amount = rounded(self.value) + ("" if self.unit.startswith("%") else " ") + self.unit
        return f"{self.owner}: {amount}" if self.owner else amount


@dataclass(frozen=True)
class Row:
    work: str
    ours: Figure | str
    peer: Figure | str = ""
    ratio: str = ""
    target: str = ""
    holds: bool | None = None

    def __str__(self) -> str:
        verdict = {True: "yes", False: "**no**", None: ""}[self.holds]
        cells = (self.work, self.ours, self.peer, self.ratio, self.target, verdict)
        return f"| {' | '.join(map(str, cells))} |"


def speedup(work: str, ours: Figure, peer: Figure, at_least: float | None = None) -> Row:
    """How many times as fast as the peer runbench is."""
    ratio = peer.value / ours.value
    target, holds = ("", None) if at_least is None else (f"{at_least:g} or more", ratio >= at_least)
    return Row(work, ours, peer, f"{rounded(ratio)} times as fast", target, holds)


def cost(work: str, ours: Figure, peer: Figure, at_most: float | None = None) -> Row:
    """How many times the peer's figure runbench's is."""
    ratio = ours.value / peer.value
    target, holds = ("", None) if at_most is None else (f"{at_most:g} or less", ratio <= at_most)
    return Row(work, ours, peer, f"{rounded(ratio)} times", target, holds)


def budget(work: str, ours: Figure, limit: float, peer: Figure | str = "") -> Row:
    """A figure with a limit of its own, in the same unit."""
    return Row(work, ours, peer, "", f"under {Figure(limit, ours.unit)}", ours.value < limit)
