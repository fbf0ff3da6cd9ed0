"""Times a mixed 40-case suite on 8 devices: packed, one at a time, and in three fixed phases.

Usage: packing.py RUNBENCH. Cases only sleep, so no accelerator is needed.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

DEVICES = 8
CASES_BY_SIZE = {8: 4, 4: 12, 2: 12, 1: 12}

draw = random.Random(1)
cases = [
    (size, round(draw.uniform(0.3, 1.5), 2))
    for size, count in CASES_BY_SIZE.items()
    for _ in range(count)
]
draw.shuffle(cases)


def with_runbench(*flags):
    labels = [f"c{number}" for number in range(len(cases))]
    suite = {
        "plugin": "command",
        "options": {"command": ["sleep", "{seconds}"]},
        "matrix": {
            "gpus": {label: case[0] for label, case in zip(labels, cases)},
            "seconds": {label: case[1] for label, case in zip(labels, cases)},
        },
        "zip": ["gpus", "seconds"],
        "devices": list(range(DEVICES)),
        "telemetry": False,
    }
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "suite.json").write_text(json.dumps(suite))
        command = [Path(sys.argv[1]).resolve(), "suite.json", *flags]
        subprocess.run(command, cwd=directory, check=True, capture_output=True)


def in_three_phases():
    """As MindSpeed-LLM did: large cases alone, 4-device ones in twos, the rest in fours."""
    for sizes, lanes in (({8}, 1), ({4}, 2), ({2, 1}, 4)):
        with ThreadPoolExecutor(lanes) as pool:
            commands = [["sleep", str(seconds)] for size, seconds in cases if size in sizes]
            list(pool.map(subprocess.check_call, commands))


bound = sum(size * seconds for size, seconds in cases) / DEVICES
print(f"{'lower bound':<24}{bound:6.1f} s")
for name, work in (
    ("runbench --pack", lambda: with_runbench("--pack")),
    ("three phases", in_three_phases),
    ("runbench, one at a time", with_runbench),
):
    start = time.monotonic()
    work()
    took = time.monotonic() - start
    print(f"{name:<24}{took:6.1f} s  {took / bound:.2f} times the bound")
