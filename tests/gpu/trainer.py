"""Holds some GPU memory, and trains a linear layer for a few seconds."""

import argparse
import time

import torch

parser = argparse.ArgumentParser()
parser.add_argument("--gib", type=int, default=0)
parser.add_argument("--seconds", type=float, default=1)
parser.add_argument("--expect-gpus", type=int)
options = parser.parse_args()

assert options.expect_gpus in (None, torch.cuda.device_count())
held = torch.zeros(options.gib << 30, dtype=torch.uint8, device="cuda")
layer = torch.nn.Linear(4096, 4096, device="cuda")
optimizer = torch.optim.SGD(layer.parameters(), lr=0.01)
batch = torch.randn(4096, 4096, device="cuda")

step = 0
end = time.monotonic() + options.seconds
while step < 20 or time.monotonic() < end:
    step += 1
    start = time.monotonic()
    optimizer.zero_grad()
    layer(batch).square().mean().backward()
    optimizer.step()
    torch.cuda.synchronize()
    print(f"step {step} steps/s: {1 / (time.monotonic() - start):.2f}", flush=True)
