"""A plain transformers Trainer under the name and flags of fms-hf-tuning's trainer.

It builds the model from its configuration and trains on random tokens. Rank 1 can be told to die,
or to wait until it is ended, at a given step.
"""

import signal
from pathlib import Path
from typing import Any

import torch
import transformers


class Mishap(transformers.TrainerCallback):
    def __init__(self, die_at: int, wait_at: int) -> None:
        self.die_at, self.wait_at = die_at, wait_at

    def on_step_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if args.process_index != 1:
            return
        if state.global_step == self.die_at:
            raise RuntimeError("rank 1 met a bad batch")
        if state.global_step == self.wait_at:
            Path("waiting").touch()
            signal.pause()


def main() -> None:
    parser = transformers.HfArgumentParser(transformers.TrainingArguments, allow_abbrev=False)
    parser.add_argument("--model_name_or_path")
    parser.add_argument("--max_seq_len", type=int)
    parser.add_argument("--die_at", type=int, default=-1)
    parser.add_argument("--wait_at", type=int, default=-1)
    training, own, _ = parser.parse_args_into_dataclasses(return_remaining_strings=True)

    transformers.set_seed(0)
    config = transformers.AutoConfig.from_pretrained(own.model_name_or_path)
    tokens = torch.randint(config.vocab_size, (64, own.max_seq_len))
    transformers.Trainer(
        model=transformers.AutoModelForCausalLM.from_config(config),
        args=training,
        train_dataset=[{"input_ids": row, "labels": row} for row in tokens],
        callbacks=[Mishap(own.die_at, own.wait_at)],
    ).train()


if __name__ == "__main__":
    main()
