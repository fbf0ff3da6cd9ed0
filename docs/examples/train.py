"""A stand-in for your trainer in the examples of the manual. Its numbers never vary."""

import argparse
import json

parser = argparse.ArgumentParser()
parser.add_argument("--batch", type=int, default=512)
parser.add_argument("--slowdown", type=float, default=1)
settings, _ = parser.parse_known_args()

for step in range(1, 21):
    loss = 2 + 1 / step
    rate = 9000 * settings.batch / (settings.batch + 256) / settings.slowdown
    print(f"step: {step}  loss: {loss:.4f}  tps: {rate:.1f}  memory: 12.5")
    print(json.dumps({"step": step, "train": {"loss": loss}}))
