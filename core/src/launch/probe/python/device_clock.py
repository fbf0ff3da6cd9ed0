"""Times the steps on the accelerator, without waiting for it.

The host only queues an accelerator's work. In a loop that seldom synchronises, the host's time for
a step says how long the queueing took, which can be a hundredth of the step's real time.
"""

from __future__ import annotations

from collections import deque
from contextlib import suppress
from typing import Any, Iterator

# The names of the device types, and of their modules in `torch`. AMD's GPUs count as `cuda`.
ACCELERATORS = ("cuda", "xpu", "npu")


def is_capturing(torch: Any) -> bool:
    """Returns whether a CUDA graph is being recorded. Any question to the device would spoil it."""
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


class DeviceClock:
    """Queues an event after each step. The device notes the time when it reaches the event."""

    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.device: Any = None
        self.ends: deque[tuple[int, Any]] = deque()

    def choose_device(self, parameters: list[Any]) -> None:
        """One device is enough, since the devices of a model wait for each other in every step."""
        if self.device is None:
            devices = (parameter.device for parameter in parameters)
            self.device = next((each for each in devices if each.type in ACCELERATORS), None)

    def mark_end(self, step: int) -> None:
        """A later call for the same step moves its end."""
        if self.device is None:
            return
        backend = getattr(self.torch, self.device.type)
        if not self.ends or self.ends[-1][0] != step:
            self.ends.append((step, backend.Event(enable_timing=True)))
        self.ends[-1][1].record(backend.current_stream(self.device))

    def read(self, is_last: bool) -> Iterator[tuple[int, float]]:
        """Yields each step that the device has finished since the last call, and its time in ms."""
        with suppress(RuntimeError):  # A kernel has failed, and the job will raise that error too.
            if is_last and self.ends:
                self.ends[-1][1].synchronize()
            while len(self.ends) > 1 and self.ends[1][1].query():
                previous, start = self.ends.popleft()
                step, end = self.ends[0]
                if step == previous + 1:
                    yield step, start.elapsed_time(end)
