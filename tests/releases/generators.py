"""Wrong code and a false theorem, for the saved results beside this file. Their replays need it to stay as it is."""

import itertools

import numpy as np

import tailproof
from tailproof_suites import authoring


@tailproof.implements("clip-sgd", batched=True)
def by_coordinate(oracle, x, *, step, threshold):
    for t in itertools.count(1):
        x = oracle.project(x - step(t) * np.clip(oracle.gradient(x), -threshold(t), threshold(t)))
        yield x


@tailproof.implements("clip-sgd", batched=True)
def never_clips(oracle, x, *, step, threshold):
    for t in itertools.count(1):
        x = oracle.project(x - step(t) * oracle.gradient(x))
        yield x


@tailproof.implements("sgd", batched=True, schedule="theorem-4.2")
def ignores_the_theorem(oracle, x, *, constants):
    while True:
        x = oracle.project(x - oracle.gradient(x))
        yield x


@tailproof.implements("nscg-m")
def shares_a_sample(oracle, x, *, step, batch):
    for t in itertools.count(1):
        sample = oracle.draw(1)
        g = oracle.outer_gradient(oracle.inner(x, sample), sample) @ oracle.jacobian(x, sample)
        x = x - step(t) * g / (np.linalg.norm(g) or 1)
        yield x


TOO_GOOD = authoring.theorem(
    "sgd",
    "too-good",
    problems="convex, bounded domain",
    noise="p-th moment",
    schedule=lambda c: {"step": c.horizon ** (-1 / c.p)},
    error="suboptimality",
    exponent=-0.8,
    log_delta=1,
    horizons=[64, 256, 1024],
)
SUITE = authoring.suite("a paper", TOO_GOOD)
