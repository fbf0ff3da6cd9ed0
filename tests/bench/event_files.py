"""Reads a TensorBoard file of a million points, beside TensorBoard's own EventAccumulator."""

from __future__ import annotations

import csv
import struct
from pathlib import Path
from typing import Iterator

from table import Figure, Row, budget, speedup
from timing import interleaved, timed
from workplace import Workplace, expect

POINTS = 1_000_000
TAG = "train/loss"
PEER = """
import sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
events = EventAccumulator(sys.argv[1], size_guidance={"scalars": 0}).Reload()
print(events.Scalars(sys.argv[2])[-1].value)
"""


def crc_of_byte(value: int) -> int:
    for _ in range(8):
        value = value >> 1 ^ 0x82F63B78 * (value & 1)
    return value


CRC_TABLE = [crc_of_byte(value) for value in range(256)]


def with_checksum(data: bytes) -> bytes:
    crc = 0xFFFFFFFF
    for byte in data:
        crc = CRC_TABLE[crc & 0xFF ^ byte] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def nested(field: int, data: bytes) -> bytes:
    return varint(field << 3 | 2) + varint(len(data)) + data


def write_events(path: Path) -> None:
    with path.open("wb") as file:
        for step in range(1, POINTS + 1):
            time = 1.7e9 + 0.25 * step + 0.001 * (step * step % 7)
            value = nested(1, TAG.encode()) + struct.pack("<Bf", 0x15, 2 + 1000 / (step + 100))
            event = struct.pack("<BdB", 0x09, time, 0x10) + varint(step)
            event += nested(5, nested(1, value))
            file.write(with_checksum(struct.pack("<Q", len(event))) + with_checksum(event))


def measure(place: Workplace) -> Iterator[Row]:
    events = place.scratch / "events.out.tfevents.1700000000.bench.1.0"
    write_events(events)
    python = place.build / "tensorboard/bin/python"
    times = interleaved(
        {
            "ours": lambda: timed([place.runbench, "parse", events, "--format=csv"]),
            "peer": lambda: timed([python, "-c", PEER, events, TAG]),
        },
        2,
        min,
    )
    ours, peer = times["ours"], times["peer"]
    (row,) = csv.DictReader(ours.output.splitlines())
    expect("the last loss", float(row["loss"]), float(peer.output))
    work = f"a TensorBoard file of {POINTS:,} points"
    owner = "EventAccumulator"
    yield speedup(f"`parse` {work}", Figure(ours.wall), Figure(peer.wall, "s", owner), 20)
    yield budget(
        f"memory for {work}", Figure(ours.peak, "MiB"), 100, Figure(peer.peak, "MiB", owner)
    )
