"""A plain training script for the tests of `--profile`, on the device that its argument names.

$SLOWED chooses the planted slowdown, which is `loader` or `products`. With `own_profiler`, the
script runs a profiler of its own, which waits for $WAIT steps. Each step also sleeps, so a busy
machine changes its time little.
"""

import os
import sys
import time

import torch

DEVICE = sys.argv[1]
SLOWED = os.environ.get("SLOWED")
STEPS = int(os.environ.get("STEPS", "24"))
WAIT = int(os.environ.get("WAIT", "5"))
BATCH = 4


class Points(torch.utils.data.Dataset):
    def __len__(self):
        return STEPS * BATCH

    def __getitem__(self, index):
        if SLOWED == "loader":
            time.sleep(0.04)
        return torch.full((64,), index / 100)


def train(after_step):
    torch.manual_seed(0)
    model = torch.nn.Linear(64, 64).to(DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
    size = 640 if DEVICE == "cpu" else 8192
    matrix = torch.ones(1, size, size, device=DEVICE)
    for batch in torch.utils.data.DataLoader(Points(), batch_size=BATCH):
        loss = model(batch.to(DEVICE)).square().mean()
        for _ in range(16 if SLOWED == "products" else 0):
            torch.bmm(matrix, matrix)
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
        time.sleep(0.02)
        after_step()


if SLOWED == "own_profiler":
    with torch.profiler.profile(
        schedule=torch.profiler.schedule(wait=WAIT, warmup=1, active=3, repeat=1),
        on_trace_ready=torch.profiler.tensorboard_trace_handler("own-traces"),
    ) as profiler:
        train(profiler.step)
else:
    train(lambda: None)
