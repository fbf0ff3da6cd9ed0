"""Holds the time of some work against that of a tenth as much."""

from __future__ import annotations

from typing import Callable, Mapping

from table import Figure, Row, cost
from timing import Timing, interleaved

MOST_GROWTH = 12


def growth_row(work: str, unit: str, times: Mapping[int, Timing]) -> Row:
    small, large = sorted(times)
    return cost(
        f"{work}, {large:,} {unit}",
        Figure(times[large].wall),
        Figure(times[small].wall, owner=f"{small:,} {unit}"),
        MOST_GROWTH,
    )


def best_times(sizes: tuple[int, int], run: Callable[[int], Timing]) -> dict[int, Timing]:
    small, large = sizes
    return interleaved({small: lambda: run(small), large: lambda: run(large)}, 3, min)
