"""Records the loss of each step, for --probe-loss."""

from __future__ import annotations

import weakref
from typing import Any, Iterator

from .device_clock import is_capturing

# Reading a loss on a device waits for that device, so it is done only once in this many steps.
STEPS_PER_READ = 100


class Losses:
    """A step's loss is the sum of the losses whose backward pass came before its first optimizer.

    So micro-batches add up, and a GAN gives the loss of the network that it updates first.
    """

    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.pending: list[Any] = []
        self.unread: list[tuple[int, list[Any]]] = []
        self.scaled: tuple[weakref.ref[Any], Any] | None = None

    def copy_of(self, loss: Any) -> Any:
        """Returns None if it is no loss. Without a copy, the script could change it in place."""
        if not isinstance(loss, self.torch.Tensor) or loss.numel() != 1 or loss.is_meta:
            return None
        if loss.is_cpu:
            return loss.item()
        if is_capturing(self.torch):
            return None
        return loss.detach().clone()

    def note_scaling(self, loss: Any, scaled: Any) -> None:
        if isinstance(scaled, self.torch.Tensor):
            self.scaled = (weakref.ref(scaled), self.copy_of(loss))

    def add(self, loss: Any) -> None:
        scaled, self.scaled = self.scaled, None
        copy = scaled[1] if scaled and scaled[0]() is loss else self.copy_of(loss)
        if copy is not None:
            self.pending.append(copy)

    def assign_to(self, step: int) -> None:
        if self.pending:
            self.unread.append((step, self.pending))
        self.pending = []

    def read(self, is_last: bool) -> Iterator[tuple[int, float]]:
        """Yields each step and its loss, unless it is better to read them later."""
        is_on_device = self.unread and not isinstance(self.unread[0][1][0], float)
        if is_on_device and not is_last and len(self.unread) < STEPS_PER_READ:
            return
        unread, self.unread = self.unread, []
        for step, parts in unread:
            yield step, sum(map(float, parts))
