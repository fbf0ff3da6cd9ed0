"""Writes the probe's file, which plugins/probe reads."""

from __future__ import annotations

import json
import os
import sys
import time
from typing import Any

RANK_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID")


def rank_of_process(torch: Any) -> int:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return int(torch.distributed.get_rank())
    ranks = (os.environ.get(name, "") for name in RANK_VARIABLES)
    return int(next(filter(str.isdigit, ranks), 0))


def is_worker() -> bool:
    """Returns whether a framework runs this process, and may kill it when its work is done."""
    multiprocessing = sys.modules.get("multiprocessing")
    is_child = multiprocessing and multiprocessing.current_process().name != "MainProcess"
    return bool(is_child) or "ray" in sys.modules or "ipykernel" in sys.modules


class RecordFile:
    """One process's records. Each is written at once, so a killed job loses none."""

    def __init__(self, torch: Any, directory: str) -> None:
        rank = rank_of_process(torch)
        os.makedirs(directory, exist_ok=True)
        # The names sort by time, and processes on different hosts may have the same id.
        name = f"{time.time_ns()}-{os.urandom(4).hex()}-rank{rank}.jsonl"
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        self.descriptor = os.open(os.path.join(directory, name), flags, 0o666)
        self.write(runbench_probe=1, rank=rank, worker=is_worker(), torch=str(torch.__version__))

    def write(self, **fields: object) -> None:
        self.write_line(json.dumps(fields))

    def write_line(self, line: str) -> None:
        data = f"{line}\n".encode()
        if os.write(self.descriptor, data) != len(data):
            raise OSError("the disk is full")
