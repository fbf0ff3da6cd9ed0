"""The kind of script that runbench replaces: python_loop.py LOG PATTERN RULE.

It keeps each group's numbers, and prints what RULE makes of the last group's `values`.
"""

from __future__ import annotations

import re
import sys
from statistics import median
from typing import BinaryIO


def one_number(log: BinaryIO, pattern: re.Pattern[bytes]) -> list[float]:
    values = []
    for line in log:
        if match := pattern.search(line):
            values.append(float(match[1].replace(b",", b"")))
    return values


def several_numbers(log: BinaryIO, pattern: re.Pattern[bytes]) -> list[float]:
    kept: list[float] = []
    values = []
    for line in log:
        if match := pattern.search(line):
            numbers = match.groups()
            kept += map(float, numbers[:-1])
            values.append(float(numbers[-1].replace(b",", b"")))
    return values


if __name__ == "__main__":
    path, expression, rule = sys.argv[1:]
    compiled = re.compile(expression.encode())
    with open(path, "rb") as file:
        found = (one_number if compiled.groups == 1 else several_numbers)(file, compiled)
    print(eval(rule, {"values": found, "median": median}))
