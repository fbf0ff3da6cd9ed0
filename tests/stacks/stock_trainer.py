"""A stock transformers Trainer with its default logging, on a tiny model.

Each step waits for $STEP_SECONDS, so its speed depends little on the machine's load. From step
$NAN_FROM on, its loss is NaN. If $FROZEN is set, every gradient is 0.
"""

import os
import tempfile
import time

import torch
import transformers


class Model(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)
        self.steps = 0

    def forward(self, inputs: torch.Tensor, labels: torch.Tensor) -> dict[str, torch.Tensor]:
        time.sleep(float(os.environ["STEP_SECONDS"]))
        self.steps += 1
        loss = torch.nn.functional.mse_loss(self.layer(inputs), labels)
        if "FROZEN" in os.environ:
            loss = loss.detach() + 0 * loss
        is_nan = self.steps >= float(os.environ.get("NAN_FROM", "inf"))
        return {"loss": loss * torch.nan if is_nan else loss}


def main() -> None:
    transformers.set_seed(0)
    rows = [{"inputs": row, "labels": row[:1]} for row in torch.randn(64, 4)]
    with tempfile.TemporaryDirectory() as directory:
        arguments = transformers.TrainingArguments(
            directory, max_steps=10, learning_rate=0.3, save_strategy="no", use_cpu=True
        )
        transformers.Trainer(Model(), arguments, train_dataset=rows).train()


if __name__ == "__main__":
    main()
