"""Race four optimizers on a network that predicts how often a person sees a doctor in a year.

tailproof compare torch.sgdm torch.clip-sgdm torch.adamw examples/doctor_visits.py:clipped_adamw \
    --model examples/doctor_visits.py:visits --out results/visits

The data are 20,190 records of the RAND Health Insurance Experiment, in the public domain. The RAND Corporation
collected them, Cameron and Trivedi (2005) use them in Microeconometrics, and statsmodels carries them. Most people
made few visits and some made over 70, so a minibatch now and then has a very large gradient.
"""

import torch
from statsmodels.datasets import randhie
from torch import nn

import tailproof

table = torch.tensor(randhie.load_pandas().data.to_numpy(), dtype=torch.float32)
x, y = (table[:, 1:] - table[:, 1:].mean(0)) / table[:, 1:].std(0), table[:, :1]
held = torch.arange(len(table)) // 100 % 5 == 0  # in blocks, since one person's years are neighbouring rows


def batches():
    for rows in torch.randperm(len(x_train)).split(32):
        yield x_train[rows], y_train[rows]


x_train, y_train = x[~held], y[~held]
visits = tailproof.Model(
    make=lambda: nn.Sequential(nn.Linear(9, 32), nn.ReLU(), nn.Linear(32, 1)),
    batches=batches,
    loss=lambda model, batch: nn.functional.poisson_nll_loss(model(batch[0]), batch[1], full=True),
    held_out=[(x[held], y[held])],
)

clipped_adamw = tailproof.from_torch(torch.optim.AdamW, clip=nn.utils.clip_grad_norm_)
