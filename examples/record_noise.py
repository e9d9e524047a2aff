"""Record a PyTorch model's gradient noise for `tailproof tail noise.npy`. Try: python examples/record_noise.py

The call can stand anywhere in a training loop. Checkpointed blocks need `use_reentrant=False`.
"""

import numpy as np
import torch

import tailproof

model = torch.nn.Linear(8, 1)
batches = [(torch.randn(4, 8), torch.randn(4, 1)) for _ in range(2000)]


def loss(batch):
    inputs, targets = batch
    return torch.nn.functional.mse_loss(model(inputs), targets)


np.save("noise.npy", tailproof.gradient_noise(loss, model.parameters(), batches))
