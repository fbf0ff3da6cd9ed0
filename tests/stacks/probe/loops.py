"""Training loops of every shape that the probe must count correctly. None knows of the probe.

Each loop takes STEPS steps, and returns the loss of each step.
"""

import contextlib
import io
import pickle
import queue
import threading
import time
from types import SimpleNamespace

import torch
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, IterableDataset, TensorDataset, default_collate

STEPS = 12
BATCH = 4


def loader(batches=STEPS, **options):
    return DataLoader(TensorDataset(torch.randn(batches * BATCH, 3)), BATCH, **options)


def network():
    return nn.Sequential(nn.Linear(3, 5), nn.Dropout(0.1), nn.Tanh(), nn.Linear(5, 1))


def sgd(model):
    return torch.optim.SGD(model.parameters(), lr=0.1)


def train(model, optimizers, batches, after_step=lambda step: None):
    losses = []
    for step, (inputs,) in enumerate(batches, 1):
        model.zero_grad()
        loss = model(inputs).square().mean()
        loss.backward()
        for optimizer in optimizers:
            optimizer.step()
        losses.append(loss.item())
        after_step(step)
    return losses


def plain(after_step=lambda step: None):
    model = network()
    return train(model, [sgd(model)], loader(), after_step)


def without_a_loader():
    model = network()
    return train(model, [sgd(model)], torch.randn(STEPS, 1, BATCH, 3))


def loader_workers():
    model = network()
    return train(model, [sgd(model)], loader(num_workers=1))


def batches_of_another_type():
    model = network()
    batches = loader(collate_fn=lambda rows: SimpleNamespace(rows=default_collate(rows)))
    return train(model, [sgd(model)], (batch.rows for batch in batches))


def prefetching_thread():
    model, batches = network(), queue.Queue(1)
    source = iter(loader())
    threading.Thread(target=lambda: [batches.put(batch) for batch in source], daemon=True).start()
    return train(model, [sgd(model)], (batches.get() for _ in range(STEPS)))


def loader_inside_a_dataset():
    """The inner loader is fetched from only in every fourth step, which is no evaluation."""

    class Rows(IterableDataset):
        def __iter__(self):
            for (chunk,) in DataLoader(TensorDataset(torch.randn(STEPS * BATCH, 3)), 4 * BATCH):
                yield from zip(chunk)

    model = network()
    return train(model, [sgd(model)], DataLoader(Rows(), BATCH))


def two_optimizers():
    model = network()
    return train(model, [sgd(model[0]), torch.optim.AdamW(model[3].parameters())], loader())


def one_optimizer_called_twice():
    """DeepSpeed's ZeRO calls it once for each parameter group."""
    model = network()
    return train(model, [sgd(model)] * 2, loader())


def subclass_that_calls_its_parent():
    class Subclass(torch.optim.SGD):
        def step(self):
            super().step()

    model = network()
    sgd(model)  # The parent's method gets its hooks with its first instance.
    return train(model, [Subclass(model.parameters(), lr=0.1)], loader())


def new_optimizer_for_each_step():
    model = network()
    return [train(model, [sgd(model)], [batch])[0] for batch in torch.randn(STEPS, 1, BATCH, 3)]


def accumulation():
    model, losses = network(), []
    optimizer = sgd(model)
    for number, (inputs,) in enumerate(loader(3 * STEPS), 1):
        loss = model(inputs).square().mean() / 3
        loss.backward()
        losses.append(loss.item())
        loss *= 100  # The probe must have taken a copy.
        if number % 3 == 0:
            optimizer.step()
            optimizer.zero_grad()
    return [sum(losses[first : first + 3]) for first in range(0, len(losses), 3)]


def gan():
    generator, critic, losses = nn.Linear(3, 3), network(), []
    optimizers = sgd(critic), sgd(generator)
    for (inputs,) in loader():
        for optimizer, sign in zip(optimizers, (1, -1)):
            optimizer.zero_grad()
            loss = sign * critic(generator(inputs)).tanh().mean()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
    return losses[::2]


def lbfgs(batches=None):
    model, losses = network(), []
    optimizer = torch.optim.LBFGS(model.parameters(), lr=0.1, max_iter=3)
    for (inputs,) in loader() if batches is None else batches:

        def closure(inputs=inputs):
            optimizer.zero_grad()
            loss = model(inputs).square().mean()
            loss.backward()
            return loss

        losses.append(optimizer.step(closure).item())
    return losses


def lbfgs_without_a_loader():
    return lbfgs(torch.randn(STEPS, 1, BATCH, 3))


def reentrant_checkpointing():
    class Checkpointed(nn.Sequential):
        def forward(self, inputs):
            return checkpoint(super().forward, inputs.requires_grad_(), use_reentrant=True)

    model = Checkpointed(*network())
    return train(model, [sgd(model)], loader())


def optimizers_inside_backward():
    model = network()
    for parameter in model.parameters():
        optimizer = torch.optim.SGD([parameter], lr=0.1)
        parameter.register_post_accumulate_grad_hook(lambda _, own=optimizer: own.step())
    return train(model, [], loader())


def loss_scaling(initial_scale=2.0**127, factor=1.0, steps=STEPS):
    """The first steps overflow, so the scaler skips their optimizer."""
    model, losses = network(), []
    optimizer, scaler = sgd(model), torch.amp.GradScaler("cpu", init_scale=initial_scale)
    for (inputs,) in loader(steps):
        optimizer.zero_grad()
        loss = 50 * model(inputs).abs().mean() * factor
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        losses.append(loss.item())
    return losses


def step_that_raises():
    class Flaky(torch.optim.SGD):
        calls = 0

        def step(self):
            self.calls += 1
            if self.calls == 3:
                raise MemoryError

    model = network()
    optimizer = Flaky(model.parameters(), lr=0.1)
    for batch in torch.randn(STEPS, 1, BATCH, 3):
        with contextlib.suppress(MemoryError):
            train(model, [optimizer], [batch])


def with_pauses():
    """Steps 4, 7 and 10 each follow a different kind of pause. Pickling a tensor is none."""
    held_out, teacher = loader(2), network()
    pauses = {3: teacher.eval, 6: lambda: list(held_out), 9: lambda: torch.save(1, io.BytesIO())}
    pauses[1] = lambda: pickle.dumps(torch.ones(1))
    return plain(lambda step: pauses.get(step, int)())


def slow_loader():
    def collate(rows):
        time.sleep(0.02)
        return {"ids": ["text"], "inputs": [torch.stack([row for (row,) in rows])]}

    model = network()
    return train(model, [sgd(model)], (batch["inputs"] for batch in loader(collate_fn=collate)))


def compiled(part):
    """Returns what Dynamo did, and then the losses."""
    graphs, model = [], network()
    optimizer = torch.optim.AdamW(model.parameters())
    teacher, batches = network(), iter(loader())

    def backend(graph, inputs):
        graphs.append(len(graph.graph.nodes))
        return graph.forward

    def compile_if(wanted, function):
        return torch.compile(function, backend=backend) if part == wanted else function

    forward = compile_if("model", model)
    update = compile_if("optimizer", lambda: optimizer.step())

    def whole_step(inputs):
        teacher.eval()
        optimizer.zero_grad()
        loss = forward(inputs).square().mean()
        loss.backward()
        update()
        return loss

    step = compile_if("step", whole_step)
    step_with_fetch = compile_if("fetch", lambda: step(next(batches)[0]))
    losses = [step_with_fetch().item() for _ in range(STEPS)]
    counters = torch._dynamo.utils.counters
    return {"graphs": graphs, "breaks": sum(counters["graph_break"].values()), "losses": losses}
