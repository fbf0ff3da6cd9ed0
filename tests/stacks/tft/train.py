"""A small quantile regression on the CPU that takes TFT's flags and logs in DLLogger's formats.

It stands where TFT's train.py would, which needs CUDA. PyTorch, its launcher and its collectives
are real. With --die-at or --wait-at, the last rank raises or blocks at that step.
"""

import argparse
import atexit
import json
import os
import signal
import sys
import time
from datetime import datetime
from pathlib import Path

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

FEATURES = 8
QUANTILES = torch.tensor([0.1, 0.5, 0.9])


class Log:
    """Like TFT's logger: rank 0 alone, prompt on the console, and flushing the file at exit."""

    def __init__(self, directory):
        self.start = time.time()
        if dist.get_rank() == 0:
            self.file = (directory / "dllogger.json").open("w")
            atexit.register(self.file.close)

    def __call__(self, step, data):
        if dist.get_rank() != 0:
            return
        now = time.time()
        record = {
            "timestamp": str(now),
            "datetime": str(datetime.fromtimestamp(now)),
            "elapsedtime": str(now - self.start),
            "type": "LOG",
            "step": step,
            "data": data,
        }
        self.file.write(f"DLLL {json.dumps(record)}\n")
        shown = {key: f"{v:f} None" if isinstance(v, float) else f"{v} " for key, v in data.items()}
        fields = " ".join(f"{key} : {text}" for key, text in shown.items())
        label = "Finished" if step == () else f"Step {step:<5}"
        sys.stdout.write(f"{label} | {fields}\n")  # In one piece, as the ranks share the stream.


def parse_arguments():
    parser = argparse.ArgumentParser()
    for name in ("dataset", "data_path", "affinity", "results"):
        parser.add_argument(f"--{name}", required=True)
    for name in ("batch_size", "epochs", "seed"):
        parser.add_argument(f"--{name}", type=int, required=True)
    for name in ("lr", "clip_grad"):
        parser.add_argument(f"--{name}", type=float, required=True)
    parser.add_argument("--sample_data", type=int, nargs=2, required=True)
    parser.add_argument("--use_amp", action="store_true")
    parser.add_argument("--die-at", type=int)
    parser.add_argument("--wait-at", type=int)
    return parser.parse_args()


def quantile_losses(model, count):
    inputs = torch.randn(count, FEATURES)
    errors = inputs.sum(dim=1, keepdim=True) - model(inputs)
    return torch.maximum(QUANTILES * errors, (QUANTILES - 1) * errors).mean(dim=0)


def misbehave(args, step):
    if dist.get_rank() != dist.get_world_size() - 1:
        return
    if step == args.die_at:
        raise ValueError(f"rank {dist.get_rank()} met a bad batch")
    if step == args.wait_at:
        Path(args.data_path, "waiting").touch()
        signal.pause()


def train(args, model, log):
    """Returns the mean rate of the steps that are neither first nor last."""
    optimizer = torch.optim.Adam(model.parameters(), lr=args.lr)
    batch = args.batch_size * dist.get_world_size()
    seconds = []
    log(0, {"epoch": 0})
    for step in range(args.sample_data[0] // batch):
        misbehave(args, step)
        start = time.perf_counter()
        with torch.autocast("cpu", enabled=args.use_amp):
            loss = quantile_losses(model, args.batch_size).sum()
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), args.clip_grad)
        optimizer.step()
        seconds.append(time.perf_counter() - start)
        log(step, {"loss": loss.item(), "items/s": batch / seconds[-1]})
    return batch * len(seconds[1:-1]) / sum(seconds[1:-1])


def main():
    args = parse_arguments()
    dist.init_process_group("gloo")
    torch.manual_seed(args.seed + dist.get_rank())
    args.distributed_world_size = dist.get_world_size()
    log = Log(Path(args.results))
    log("PARAMETER", vars(args))
    log("ENVIRONMENT", {"MASTER_PORT": os.environ["MASTER_PORT"]})

    model = DistributedDataParallel(torch.nn.Linear(FEATURES, len(QUANTILES)))
    average = train(args, model, log)

    # TFT tests from a checkpoint that holds its arguments as a Python object.
    checkpoint = Path(args.results, "checkpoint.pt")
    if dist.get_rank() == 0:
        torch.save({"args": args, "model": model.state_dict()}, checkpoint)
    dist.barrier()
    model.load_state_dict(torch.load(checkpoint)["model"])
    risks = quantile_losses(model.module, args.sample_data[1]).tolist()
    log((), {**dict(zip(("test_p10", "test_p50", "test_p90"), risks)), "average_ips": average})
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
