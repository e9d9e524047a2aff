"""The random words of chosen runs or draws, and a Markov step on words that leaves them uniform."""

import numpy as np
from numpy.typing import NDArray

from tailproof_reference.interfaces import Floats
from tailproof_reference.kernels.elementary import exp, log, signed
from tailproof_reference.kernels.jit import U, kernel
from tailproof_reference.kernels.variates import Words, philox

_LOW = U(0xFFFFFFFF)
_DEEPEST = 40.0  # of -log U. Beyond it a word has too few digits left to stand for a continuous variate.


@kernel
def words_of(key: int, runs: NDArray[np.int64], draw: int, rows: int) -> Words:
    """As `variates.words`, for runs that need not be consecutive."""
    out = np.empty((rows + rows % 2, len(runs)), np.uint64)
    for pair in range(out.shape[0] // 2):
        even, odd = out[2 * pair], out[2 * pair + 1]
        for r in range(len(runs)):
            even[r], odd[r] = philox(U(runs[r]), U(draw) & _LOW, U(pair), U(draw) >> U(32), U(key))
    return out[:rows]


@kernel
def wander(words: Words, bits: Words, reach: float, share: float, cuts: Floats) -> Words:
    """One Markov step for every word, which uses up the word of `bits` in the same place.

    A word is a uniform U and a sign, and so a Laplace variate +-log U. One beyond its run's cut is drawn anew from
    beyond the cut, which gives a spike a fresh size. Of the others, the given share takes a Metropolis step of up to
    `reach` within the cut.
    """
    out, here, there, spare = np.empty_like(words), np.empty(len(cuts)), np.empty(len(cuts)), np.empty(len(cuts))
    for j in range(words.shape[0]):
        w, b, o = words[j], bits[j], out[j]
        for r in range(o.size):
            here[r] = -log(np.float64(w[r] | U(1)) * 2.0**-64)
        for r in range(o.size):
            spare[r] = -log((np.float64(np.int64(b[r] & _LOW)) + 0.5) * 2.0**-32)
        for r in range(o.size):
            length = reach if np.int64(b[r] >> U(32) & U(1023)) < 1024 * share else 0.0
            stepped = here[r] + length * ((np.float64(np.int64(b[r] >> U(42))) + 0.5) * 2.0**-21 - 1)
            stepped = stepped if abs(stepped) < min(here[r] + spare[r], cuts[r]) else here[r]
            there[r] = signed(cuts[r] + spare[r] if here[r] > cuts[r] else stepped, w[r])
        for r in range(o.size):
            half = np.int64(min(exp(-abs(there[r])), 1 - 2.0**-53) * 2.0**63)
            moves = abs(there[r]) != here[r] and abs(there[r]) < _DEEPEST  # one that stays keeps every bit
            o[r] = U(half) << U(1) | U(there[r] < 0) if moves else w[r]
    return out
