"""Run a reference algorithm 500 times at once, with no checking. Try: python examples/simulate.py"""

from itertools import islice

import numpy as np

from tailproof_reference.algorithms import clip_sgd
from tailproof_reference.noise import Pareto, Radial
from tailproof_reference.oracle import SamplingOracle
from tailproof_reference.problems import Huber, Noisy
from tailproof_reference.schedules.weakly_convex import Constants, theorem_5_1

objective, noise = Huber(dimension=3), Radial(Pareto(1.6))
constants = Constants(lipschitz=objective.lipschitz, sigma=noise.sigma(1.5, 3), p=1.5, horizon=1000)
oracle = SamplingOracle(Noisy(objective, noise), key=0, runs=range(500))

iterates = clip_sgd(oracle, np.ones((500, 3)), **theorem_5_1(constants))
last = next(islice(iterates, 999, None))
print(np.median(objective.value(last)))
