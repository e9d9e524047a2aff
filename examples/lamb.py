"""LAMB, which works tensor by tensor on the flat x. Try: tailproof check examples/lamb.py"""

import itertools

import numpy as np

import tailproof


@tailproof.implements("lamb")
def lamb(oracle, x, *, step, betas, eps, weight_decay):
    m = v = 0
    for t in itertools.count(1):
        g = oracle.gradient(x)
        m, v = betas[0] * m + (1 - betas[0]) * g, betas[1] * v + (1 - betas[1]) * g**2
        update = m / (1 - betas[0] ** t) / (np.sqrt(v / (1 - betas[1] ** t)) + eps) + weight_decay * x
        moves = []
        for w, u in zip(oracle.split(x), oracle.split(update), strict=True):
            size, length = np.linalg.norm(w), np.linalg.norm(u)
            moves.append(u * (size / length if size and length else 1))
        x = oracle.project(x - step(t) * oracle.join(moves))
        yield x
