"""Times `why` on a real trace beside HolisticTraceAnalysis and json.load, and on a 1 GB trace."""

from __future__ import annotations

import gzip
import json
import os
import sys
from functools import partial
from pathlib import Path
from typing import Iterator

from growth import best_times, growth_row
from table import Figure, Row, budget, cost, speedup
from timing import Timing, interleaved, timed
from workplace import Workplace, expect

CORPUS = Path(os.environ.get("RUNBENCH_CORPUS", Path(__file__).parents[3] / "shared/corpus"))
REAL_TRACE = CORPUS / "traces/resnet50-workers0.json.gz"
KERNELS_A_STEP = 2000

JSON_LOAD = "import json, sys; json.load(open(sys.argv[1]))"
HTA = """
import sys
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1], include_last_profiler_step=True)
print(analysis.get_temporal_breakdown(visualize=False)["compute_time(us)"][0])
"""


def event(category: str, name: str, start: int, duration: int, number: int) -> str:
    thread = 7 if category == "kernel" else 1
    return (
        f'{{"ph":"X","cat":"{category}","name":"{name}","pid":1,"tid":{thread},'
        f'"ts":{1_700_000_000_000_000 + start},"dur":{duration},'
        f'"args":{{"External id":{number},"correlation":{number},"stream":{thread}}}}}'
    )


def write_trace(path: Path, megabytes: int) -> int:
    """Returns the steps. Its events are short, so it has far more of them than a real trace."""
    steps = 0
    with path.open("w") as file:
        file.write('{"distributedInfo":{"rank":0},"traceEvents":[\n')
        while file.tell() < megabytes * 10**6:
            first = steps * KERNELS_A_STEP
            events = [event("user_annotation", f"ProfilerStep#{steps}", first * 50, 100_000, 0)]
            for i in range(first, first + KERNELS_A_STEP):
                events += [
                    event("kernel", f"gemm_{i % 100}", i * 50 + 8, 40, i + 1),
                    event("cpu_op", "aten::mm", i * 50, 20, i + 1),
                    event("cuda_runtime", "cudaLaunchKernel", i * 50 + 2, 5, i + 1),
                ]
            file.write((",\n" if steps else "") + ",\n".join(events))
            steps += 1
        file.write("\n]}\n")
    return steps


def why(place: Workplace, trace: Path) -> Timing:
    return timed([place.runbench, "why", trace, "--format=json"])


def beside_peers(place: Workplace) -> Iterator[Row]:
    trace = place.fresh_directory() / "trace.json"
    if REAL_TRACE.exists():
        trace.write_bytes(gzip.decompress(REAL_TRACE.read_bytes()))
    else:
        write_trace(trace, 35)
    times = interleaved(
        {
            "runbench": partial(why, place, trace),
            "json.load": partial(timed, [sys.executable, "-c", JSON_LOAD, trace]),
            "HTA": partial(timed, [place.build / "hta/bin/python", "-c", HTA, trace.parent]),
        },
        rounds=5,
    )
    ours, loading, hta = times.values()
    compute_us = round(json.loads(ours.output)["device_totals"]["compute"] * 1000)
    expect("the compute time beside HTA's", compute_us, round(float(hta.output.split()[-1])))
    work = f"`why`, {'a real' if REAL_TRACE.exists() else 'a made-up'} trace of 35 MB"
    yield speedup(work, Figure(ours.wall), Figure(hta.wall, owner="HTA"), at_least=8)
    yield speedup(work, Figure(ours.wall), Figure(loading.wall, owner="`json.load`"), at_least=1)
    peer = Figure(loading.peak, "MiB", "`json.load`")
    yield cost("its memory", Figure(ours.peak, "MiB"), peer, at_most=0.5)


def measure(place: Workplace) -> Iterator[Row]:
    yield from beside_peers(place)
    files = {size: place.scratch / f"{size}.json" for size in (100, 1000)}
    steps = {size: write_trace(file, size) for size, file in files.items()}
    times = best_times((100, 1000), lambda size: why(place, files[size]))
    for size, timing in times.items():
        found = json.loads(timing.output)
        split = found["steps"], round(found["categories"]["compute"], 3)
        expect("the steps and their compute time", split, (steps[size], 80))
    yield growth_row("`why`", "MB", times)
    yield budget("its memory", Figure(times[1000].peak, "MiB"), 512)
