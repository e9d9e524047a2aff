"""Race four optimizers on a small network that fits 44 years of carbon dioxide in the air at Mauna Loa.

tailproof compare torch.sgd torch.clip-sgd torch.sgdm torch.adamw --model examples/co2.py:fit --out results/co2

The 2,225 weekly means are by C. D. Keeling and T. P. Whorf (2004), and were published by the Carbon Dioxide
Information Analysis Center at Oak Ridge. They are in the public domain, and statsmodels carries them.
"""

import torch
from statsmodels.datasets import co2
from torch import nn

import tailproof

ppm = co2.load_pandas().data["co2"].dropna()
years = torch.tensor((ppm.index - ppm.index[0]).days / 365.25, dtype=torch.float32)
x = torch.stack([years / 12 - 2, torch.sin(2 * torch.pi * years), torch.cos(2 * torch.pi * years)], dim=1)
y = torch.tensor((ppm.to_numpy()[:, None] - 340) / 20, dtype=torch.float32)
held = torch.arange(len(x)) % 5 == 0
x_train, y_train = x[~held], y[~held]


def batches():
    for rows in torch.randperm(len(x_train)).split(32):
        yield x_train[rows], y_train[rows]


fit = tailproof.Model(
    make=lambda: nn.Sequential(nn.Linear(3, 64), nn.ReLU(), nn.Linear(64, 1)),
    batches=batches,
    loss=lambda model, batch: nn.functional.mse_loss(model(batch[0]), batch[1]),
    held_out=[(x[held], y[held])],
)
