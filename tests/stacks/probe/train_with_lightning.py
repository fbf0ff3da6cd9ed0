"""Lightning's Trainer with its default logging, and a slow validation after every epoch."""

import time

import lightning
import torch
from torch.utils.data import DataLoader


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(4, 1)

    def training_step(self, inputs):
        time.sleep(0.02)
        return self.layer(inputs).square().mean()

    def validation_step(self, inputs):
        time.sleep(0.1)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


trainer = lightning.Trainer(max_epochs=3, accelerator="cpu")
trainer.fit(Model(), DataLoader(torch.randn(48, 4), 8), DataLoader(torch.randn(8, 4), 8))
