"""A law of your own. Try: tailproof check torch.optim:Adam --suite examples/new_law.py --only law/separable"""

import torch

import tailproof
from tailproof.extending.laws import OptimizerLaw, Pair
from tailproof_suites import authoring


def pairs(subject, script):
    alone = subject.plain.using(tensors=(0,))
    yield Pair("it has more tensors", alone, subject.plain, compared=(0,), promised=True)


def faulty():
    return tailproof.from_torch(torch.optim.SGD, clip=torch.nn.utils.clip_grad_norm_)


law = OptimizerLaw("separable", "each tensor moves on its own", pairs, fewest_tensors=2)
SUITE = authoring.suite("my notes", law.catching("clips by the norm of all tensors", faulty))
