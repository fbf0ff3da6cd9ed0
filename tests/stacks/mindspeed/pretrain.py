"""Trains a tiny network on the CPU, with no seed. Its argument is the module to log by."""

import importlib
import random
import sys

import numpy
import torch

training_log = importlib.import_module(sys.argv[1]).training_log
ITERATIONS = 7

model = torch.nn.Linear(8, 1)
optimizer = torch.optim.SGD(model.parameters(), lr=0.05)
for iteration in range(1, ITERATIONS + 1):
    inputs = torch.from_numpy(numpy.random.rand(16, 8)).float()
    loss = (model(inputs) - random.random() - 1).square().mean()
    optimizer.zero_grad()
    loss.backward()
    grad_norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 100.0).item()
    optimizer.step()
    training_log(iteration, ITERATIONS, loss.item(), grad_norm, model.weight.norm().item())

print("deterministic algorithms:", torch.are_deterministic_algorithms_enabled())
