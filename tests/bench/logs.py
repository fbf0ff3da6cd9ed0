"""Made-up logs of each format in which every line is a step, and how Python would read them."""

from __future__ import annotations

import random
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from typing import Callable

START = datetime(2025, 6, 4)
STEP_SECONDS = 0.731
LAST_STEP = 99_999_999  # never reached, so every log is incomplete


@dataclass(frozen=True)
class Step:
    number: int
    time: datetime
    loss: float
    rate: float
    other: float  # near 1, for the remaining fields


def torchtitan(step: Step) -> str:
    return (
        f"[rank0]:[titan] {step.time.isoformat(' ', 'milliseconds').replace('.', ',')}"
        f" - root - INFO - \x1b[31mstep: {step.number:2}  \x1b[32mloss: {step.loss:7.4f}"
        f"  \x1b[38;2;180;60;0mgrad_norm: {step.other:7.4f}"
        f"  \x1b[38;2;54;234;195mmemory: {47 + step.other:5.2f}GiB(49.78%)"
        f"  \x1b[34mtps: {round(step.rate):,}  \x1b[36mtflops: {step.rate / 17.3:,.2f}"
        f"  \x1b[35mmfu: {step.rate / 171:.2f}%\x1b[39m\n"
    )


def fms(step: Step) -> str:
    record = {
        "loss": round(step.loss, 4),
        "grad_norm": step.other,
        "learning_rate": 2e-4 * (1 - step.number / LAST_STEP),
        "epoch": round(step.number / 1e5, 2),
        "train_tokens_per_second": round(step.rate, 3),
    }
    return f"{record}\n"


def mindspeed(step: Step) -> str:
    return (
        f" [{step.time.isoformat(' ', 'seconds')}] iteration {step.number:8}/{LAST_STEP:8} |"
        f" consumed samples: {step.number * 16:12} |"
        f" elapsed time per iteration (ms): {4.5e6 / step.rate:.1f} |"
        f" throughput per GPU (TFLOP/s/GPU): {step.rate / 40:.1f} | learning rate: 1.000000E-06 |"
        f" global batch size:    16 | lm loss: {step.loss:.6E} | loss scale: 1.0 |"
        f" grad norm: {step.other:.3f} | number of skipped iterations:   0 |"
        " number of nan iterations:   0 |\n"
    )


def tft(step: Step) -> str:
    elapsed = step.number * STEP_SECONDS
    return (
        f'DLLL {{"timestamp": "{1748995200 + elapsed:.6f}", "datetime": "{step.time}",'
        f' "elapsedtime": "{elapsed:.6f}", "type": "LOG", "step": {step.number},'
        f' "data": {{"P10": {step.other / 4}, "P50": {step.other / 3}, "P90": {step.other / 5},'
        f' "loss": {step.loss}, "items/s": {step.rate}}}}}\n'
    )


def graphcore(step: Step) -> str:
    mlm, nsp = round(step.loss * 0.9, 3), round(step.loss * 0.1, 3)
    return (
        f"[1,0]<stderr>:{step.time.isoformat(' ', 'seconds')} INFO     batch {step.number}:"
        f" ['loss: {round(step.loss, 3)} ', 'mlm___cls_loss: {mlm} ', 'nsp___cls_loss: {nsp} ',"
        f" 'throughput: {step.rate:.1f} samples/sec', 'num_samples: {step.number * 128.0} ',"
        f" 'learning_rate: 6e-06 ', 'nsp_loss: {nsp} ', 'mlm_loss: {mlm} ']\n"
    )


def own_loop(step: Step) -> str:
    return (
        f"{step.time.isoformat(' ', 'seconds')} INFO step {step.number}/{LAST_STEP} |"
        f" loss {step.loss:.4f} | lr {2e-4 * step.other:.2e} | {4.5e6 / step.rate:.1f} ms |"
        f" {step.rate:.0f} tok/s\n"
    )


@dataclass(frozen=True)
class Format:
    """`pattern` has a group for each number of a line that runbench keeps, but for the time."""

    name: str
    line: Callable[[Step], str]
    pattern: str
    metric: str  # that of the pattern's last group
    rule: str  # how Python arrives at the same figure from that group's `values`
    samples_a_step: int
    flags: tuple[str, ...] = ()


# Python is let off with four of the seven numbers here.
TORCHTITAN = Format(
    "torchtitan",
    torchtitan,
    r"step: *(\d+) .*?loss: *([\d.]+) .*?memory: *([\d.]+)GiB.*?tps: ([\d,]+)",
    "throughput",
    "median(values[1:])",
    7,
)
PATTERN = Format(
    "a user's pattern",
    torchtitan,
    r"tps: ([\d,]+)",
    "throughput",
    "median(values)",
    1,
    ("--plugin", "command", "--metric", r"throughput=tps: ([\d,]+)"),
)
GENERAL = Format(
    "an unknown trainer",
    own_loop,
    r"step (\d+)/\d+ \| loss (\S+) \| lr \S+ \| (\S+) ms \| (\d+) tok/s",
    "throughput",
    "median(values[1:])",
    3,
)
OTHERS = (
    Format(
        "fms",
        fms,
        r"\{'loss': ([^,]+), 'grad_norm': ([^,]+), 'learning_rate': ([^,]+), 'epoch': ([^,]+),"
        r" 'train_tokens_per_second': ([^,}]+)",
        "throughput",
        "values[-1]",
        5,
    ),
    Format(
        "mindspeed",
        mindspeed,
        r"iteration +(\d+)/.*?iteration \(ms\): (\S+) .*?GPU\): (\S+) \| learning rate: (\S+)"
        r" \| global batch size: +(\d+) \| lm loss: (\S+) \| loss scale: (\S+)"
        r" \| grad norm: (\S+)",
        "grad_norm",
        "values[-1]",
        7,
    ),
    Format(
        "tft",
        tft,
        r'"step": (\d+), "data": \{"P10": ([^,]+), "P50": ([^,]+), "P90": ([^,]+),'
        r' "loss": ([^,]+), "items/s": ([^,}]+)',
        "items/s",
        "median(values[2:-1])",
        5,
    ),
    Format(
        "graphcore",
        graphcore,
        r"batch (\d+): \['loss: (\S+) .*?throughput: (\S+) samples/sec', 'num_samples: (\S+) ',"
        r" 'learning_rate: (\S+) ', 'nsp_loss: (\S+) ', 'mlm_loss: (\S+)",
        "mlm_loss",
        "values[-1]",
        7,
    ),
)


def write_log(path: Path, line: Callable[[Step], str], size: int) -> int:
    """Writes at least `size` bytes, and returns the number of steps."""
    noise = random.Random(1).random
    number = 0
    with path.open("w") as log:
        while size > 0:
            number += 1
            time = START + timedelta(seconds=number * STEP_SECONDS)
            step = Step(number, time, 2 + noise(), 6000 + 300 * noise(), 0.5 + noise())
            size -= log.write(line(step))
    return number
