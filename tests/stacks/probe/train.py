"""A plain training loop that prints no speed. Under torchrun, its ranks train one model.

The loader takes $LOADER_SECONDS for each batch, so the speed depends little on the machine's load.
If $SLOW_RANK is set, only that rank waits. Every tenth step is followed by an evaluation and a
checkpoint, which take $PAUSE_SECONDS.
"""

import io
import os
import time

import torch
from torch.utils.data import DataLoader, TensorDataset, default_collate

RANK = os.environ.get("RANK", "0")


def collate(rows):
    if os.environ.get("SLOW_RANK", RANK) == RANK:
        time.sleep(float(os.environ.get("LOADER_SECONDS", 0)))
    return default_collate(rows)


def main():
    model = torch.nn.Linear(4, 1)
    if "RANK" in os.environ:
        torch.distributed.init_process_group("gloo")
        model = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    rows = TensorDataset(torch.randn(8 * int(os.environ.get("STEPS", 16)), 4))
    for step, (inputs,) in enumerate(DataLoader(rows, 8, shuffle=True, collate_fn=collate), 1):
        optimizer.zero_grad()
        (model(inputs) - inputs.sum(1, keepdim=True)).square().mean().backward()
        optimizer.step()
        if step % 10 == 0:
            model.eval()
            time.sleep(float(os.environ.get("PAUSE_SECONDS", 0)))
            torch.save(model.state_dict(), io.BytesIO())
            model.train()
    if "RANK" in os.environ:
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
