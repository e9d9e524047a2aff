"""Random bits, and the transforms from bits to variates.

A transform takes one or two arrays of 64-bit words and returns an array of the same shape. Long transforms run on
lanes, or are split into short passes over a row: either is faster than one long chain of dependent operations.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from tailproof_reference.interfaces import Floats
from tailproof_reference.kernels.elementary import exp, log, signed, sinpi
from tailproof_reference.kernels.jit import U, fma, inline, kernel, nearest_float
from tailproof_reference.kernels.lanes import WIDTH, counting, load, look_up, store
from tailproof_reference.kernels.power import of_mantissa, place, raise_to, variable

Words: TypeAlias = NDArray[np.uint64]

_LOW = U(0xFFFFFFFF)


@inline
def _round(state: tuple[np.uint64, ...]) -> tuple[np.uint64, ...]:
    c0, c1, c2, c3, k0, k1 = state
    p, q = (c0 & _LOW) * U(0xD2511F53), (c2 & _LOW) * U(0xCD9E8D57)
    return (q >> U(32)) ^ (c1 ^ k0), q, (p >> U(32)) ^ (c3 ^ k1), p, k0 + U(0x9E3779B9), k1 + U(0xBB67AE85)


@inline
def philox(c0: np.uint64, c1: np.uint64, c2: np.uint64, c3: np.uint64, key: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Each 32-bit word has a 64-bit lane, to vectorize.

    The ten rounds are written out, because the compiler would keep a loop, and work out each round's key anew in it.
    """
    half = _round(_round(_round(_round(_round((c0, c1, c2, c3, key & _LOW, key >> U(32)))))))
    c0, c1, c2, c3, _, _ = _round(_round(_round(_round(_round(half)))))
    return (c0 & _LOW) | (c1 << U(32)), (c2 & _LOW) | (c3 << U(32))


@kernel
def words(key: int, first_run: int, runs: int, draw: int, rows: int) -> Words:
    """`(rows, runs)` words, each a function of the key, its run, the draw and its row alone."""
    out = np.empty((rows + rows % 2, runs), np.uint64)
    for pair in range(out.shape[0] // 2):
        for r in range(0, runs, WIDTH):
            even, odd = philox(counting(first_run + r), U(draw) & _LOW, U(pair), U(draw) >> U(32), U(key))
            store(out, 2 * pair, r, even)
            store(out, 2 * pair + 1, r, odd)
    return out[:rows]


@inline
def _unit(word: np.uint64) -> float:
    """The top 63 bits as a number in [2^-64, 1]. The lowest bit stays free for a sign."""
    return nearest_float(word | U(1)) * 2.0**-64


@inline
def _exponential(word: np.uint64) -> float:
    return max(-log(_unit(word)), 2.0**-55)  # the uniform can round to 1


@kernel
def uniform(bits: Words) -> Floats:
    out = np.empty(bits.shape)
    for j in range(bits.shape[0]):
        w, o = bits[j], out[j]
        for r in range(o.size):
            o[r] = _unit(w[r])
    return out


@kernel
def pareto(bits: Words, power: Floats, scale: float, mean: float, symmetric: bool, out: Floats) -> None:
    """scale U^power - mean, with a random sign if symmetric.

    Each turn of the loop finishes some lanes and prepares the next two sets, so that the processor has work while it
    waits for the polynomial. With an `out` of its own, the compiler would copy the coefficients to the stack.
    """
    words, row = bits.reshape(1, -1), out.reshape(1, -1)
    u = _unit(load(words, 0, 0))
    factor, (s, s4), u = look_up(power, place(u)), variable(u), _unit(load(words, 0, WIDTH))
    for r in range(0, words.size, WIDTH):
        later = _unit(load(words, 0, r + 2 * WIDTH))
        size = of_mantissa(power, s, s4) * factor
        factor, (s, s4), u = look_up(power, place(u)), variable(u), later
        store(row, 0, r, signed(fma(scale, size, -mean), load(words, 0, r) & U(symmetric)))


@kernel
def weibull(bits: Words, power: Floats, scale: float) -> Floats:
    """scale E^power with a random sign, for a standard exponential E."""
    out, scratch = np.empty(bits.shape), np.empty(bits.shape[1])
    for j in range(bits.shape[0]):
        w, o = bits[j], out[j]
        for r in range(o.size):
            o[r] = _exponential(w[r])
        raise_to(power, o, scratch)
        for r in range(o.size):
            o[r] = signed(scale * o[r], w[r])
    return out


@kernel
def spike(bits: Words, probability: float, tail_index: float, scale: float) -> Floats:
    """A symmetric Pareto variate with the given probability, else 0."""
    out = uniform(bits)
    for j in range(bits.shape[0]):
        w, o = bits[j], out[j]
        for r in range(o.size):
            hit = o[r] <= probability
            o[r] = signed(scale * (o[r] / probability) ** (-1.0 / tail_index), w[r]) if hit else 0.0
    return out


@kernel
def gaussian(bits: Words, scale: float) -> Floats:
    """Box-Muller. Takes two rows of words for each row of variates."""
    out = np.empty((bits.shape[0] // 2, bits.shape[1]))
    for j in range(out.shape[0]):
        radial, angular, o = bits[2 * j], bits[2 * j + 1], out[j]
        for r in range(o.size):
            o[r] = scale * np.sqrt(2.0 * _exponential(radial[r]))
        for r in range(o.size):
            o[r] *= sinpi(2.0 * _unit(angular[r]))
    return out


@kernel
def student(bits: Words, freedom: float, scale: float) -> Floats:
    """Bailey's (1994) polar form, with the angle drawn directly. Takes two rows of words for each row of variates."""
    out = np.empty((bits.shape[0] // 2, bits.shape[1]))
    for j in range(out.shape[0]):
        radial, angular, o = bits[2 * j], bits[2 * j + 1], out[j]
        for r in range(o.size):
            o[r] = 2.0 / freedom * _exponential(radial[r])
        for r in range(o.size):
            o[r] = scale * np.sqrt(freedom * (exp(o[r]) - 1.0))
        for r in range(o.size):
            o[r] *= sinpi(2.0 * _unit(angular[r]))
    return out


@kernel
def stable(bits: Words, index: float, power: Floats, skew: float, scale: float) -> Floats:
    """Chambers, Mallows and Stuck (1976), S1 form, index > 1, with the power 1 / index - 1.

    Takes two rows of words for each row of variates.
    """
    out = np.empty((bits.shape[0] // 2, bits.shape[1]))
    tilt = skew * np.tan(np.pi * index / 2)
    shift = np.arctan(tilt) / np.pi
    scale *= (1 + tilt * tilt) ** (0.5 / index)
    base, scratch = np.empty(out.shape[1]), np.empty(out.shape[1])
    for j in range(out.shape[0]):
        angular, radial, o = bits[2 * j], bits[2 * j + 1], out[j]
        for r in range(o.size):
            base[r] = _exponential(radial[r])
        for r in range(o.size):
            o[r] = 1.0 / sinpi(0.5 * _unit(angular[r]))  # 1 / cos V from the distance to the pole, to keep the tail
        for r in range(o.size):
            angle = signed(0.5 - 0.5 * _unit(angular[r]), angular[r])
            turned = fma(index, angle, shift)
            base[r] = max(sinpi(0.5 - abs(angle - turned)), 2.0**-64) * o[r] / base[r]
            o[r] *= scale * sinpi(turned)
        raise_to(power, base, scratch)
        for r in range(o.size):
            o[r] *= base[r]
    return out
