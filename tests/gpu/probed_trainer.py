"""Trains on a GPU with few synchronisations, and then writes what only the script can know."""

import argparse
import json
import os
import time

import torch
from torch.utils.data import DataLoader

parser = argparse.ArgumentParser()
parser.add_argument("--forbid-sync", action="store_true")
parser.add_argument("--fp16", action="store_true")
parser.add_argument("--compile", metavar="MODE")
parser.add_argument("--nan", action="store_true")
parser.add_argument("--workers", type=int, default=0)
options = parser.parse_args()
STEPS = 300
EPOCHS = 3

torch.manual_seed(0)
model = torch.nn.Sequential(*(torch.nn.Linear(4096, 4096) for _ in range(4))).cuda()
if "RANK" in os.environ:
    torch.distributed.init_process_group("nccl")
    model = torch.nn.parallel.DistributedDataParallel(model)
forward = torch.compile(model, mode=options.compile) if options.compile else model
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5, fused=True)
scaler = torch.amp.GradScaler(enabled=options.fp16)
inputs = torch.randn(2048, 4096, device="cuda")
losses = []

torch.empty(1 << 31, dtype=torch.uint8, device="cuda")
torch.cuda.reset_peak_memory_stats()  # The probe must still know of those 2 GiB.

# The worker of each later epoch is forked from a process that holds objects on the device.
loader = DataLoader(torch.zeros(8 * STEPS // EPOCHS), 8, num_workers=options.workers)
for step, _ in enumerate((batch for _ in range(EPOCHS) for batch in loader), 1):
    if step == 20:
        torch.cuda.synchronize()
        began = time.perf_counter()
        torch.cuda.set_sync_debug_mode("error" if options.forbid_sync else "default")
    optimizer.zero_grad()
    with torch.autocast("cuda", enabled=options.fp16):
        loss = forward(inputs).float().square().mean()
    scaler.scale(loss * torch.nan if options.nan and step > 100 else loss).backward()
    scaler.step(optimizer)
    scaler.update()
    losses.append(loss.detach().clone())
    if step % 10 == 0 and not options.forbid_sync:
        loss.item()  # The host has queued ten steps, and now waits for all of them.

torch.cuda.set_sync_debug_mode("default")
torch.cuda.synchronize()
step_time = (time.perf_counter() - began) * 1000 / (STEPS - 19)
counters = torch._dynamo.utils.counters
with open("answer.json", "w") as answer:
    json.dump(
        {
            "step_time": step_time,
            "losses": torch.stack(losses).tolist(),
            "graphs": counters["stats"]["unique_graphs"],
            "breaks": sum(counters["graph_break"].values()),
        },
        answer,
    )
