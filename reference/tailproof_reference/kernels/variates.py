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
from tailproof_reference.kernels.lanes import WIDTH, counting, load, load_whole, look_up, shuffling, store, store_whole
from tailproof_reference.kernels.power import of_mantissa, place, raise_to, variable

Words: TypeAlias = NDArray[np.uint64]
_State: TypeAlias = tuple[np.uint64, ...]
"""Philox's four counter words, and its two key words."""

_LOW = U(0xFFFFFFFF)
_M0, _M1, _W0, _W1 = map(U, (0xD2511F53, 0xCD9E8D57, 0x9E3779B9, 0xBB67AE85))  # Philox's multipliers and key steps
_STRETCH = 20 * WIDTH  # variates whose intermediate values stay in the first-level cache between two passes


@inline
def _round(state: _State) -> _State:
    c0, c1, c2, c3, k0, k1 = state
    p, q = (c0 & _LOW) * _M0, (c2 & _LOW) * _M1
    return (q >> U(32)) ^ (c1 ^ k0), q, (p >> U(32)) ^ (c3 ^ k1), p, k0 + _W0, k1 + _W1


@inline
def philox(c0: np.uint64, c1: np.uint64, c2: np.uint64, c3: np.uint64, key: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Each 32-bit word has a 64-bit lane, to vectorize.

    The ten rounds are written out, because the compiler would keep a loop, and work out each round's key anew in it.
    """
    half = _round(_round(_round(_round(_round((c0, c1, c2, c3, key & _LOW, key >> U(32)))))))
    c0, c1, c2, c3, _, _ = _round(_round(_round(_round(_round(half)))))
    return (c0 & _LOW) | (c1 << U(32)), (c2 & _LOW) | (c3 << U(32))


# The same generator with two runs in each lane, which takes a quarter less time.
_lows, _highs = shuffling(0, 2, 4, 6), shuffling(1, 3, 5, 7)
_join_front, _join_back = shuffling(0, 4, 1, 5), shuffling(2, 6, 3, 7)
_join_even, _join_odd = shuffling(0, 4, 2, 6), shuffling(1, 5, 3, 7)


@inline
def _twice(word: np.uint64) -> np.uint64:
    """The low half in both halves."""
    return (word & _LOW) * U(2**32 + 1)


@inline
def _packed_start(run: int, draw: np.uint64, pair: np.uint64, key: np.uint64) -> _State:
    runs, zeros = _lows(counting(run), counting(run + WIDTH)), counting(0) & U(0)
    return runs, zeros | _twice(draw), zeros | _twice(pair), zeros | _twice(draw >> U(32)), key, key >> U(32)


@inline
def _packed_round(state: _State) -> _State:
    """Gathering the products swaps the middle two of every four runs. So c2 and c3 always have the swapped order."""
    c0, c1, c2, c3, k0, k1 = state
    p, q = ((c0 & _LOW) * _M0, (c0 >> U(32)) * _M0), ((c2 & _LOW) * _M1, (c2 >> U(32)) * _M1)
    c0, c2 = _highs(*q) ^ (c1 ^ _twice(k0)), _highs(*p) ^ (c3 ^ _twice(k1))
    return c0, _lows(*q), c2, _lows(*p), k0 + _W0, k1 + _W1


@inline
def _both(states: tuple[_State, _State]) -> tuple[_State, _State]:
    """A round of two states, which the processor overlaps."""
    return _packed_round(states[0]), _packed_round(states[1])


@inline
def _store_packed(out: Words, even: int, odd: int, run: int, state: _State) -> None:
    c0, c1, c2, c3, _, _ = state
    store_whole(out, even, run, _join_front(c0, c1))
    store_whole(out, even, run + WIDTH, _join_back(c0, c1))
    store_whole(out, odd, run, _join_even(c2, c3))
    store_whole(out, odd, run + WIDTH, _join_odd(c2, c3))


@kernel
def words(key: int, first_run: int, runs: int, first_draw: int, stride: int, draws: int, rows: int) -> Words:
    """`(rows, draws * runs)` words, each a function of the key, its run, its draw and its row alone.

    The draws are evenly spaced. In every row, the runs of each draw follow those of the last.
    """
    pairs, packed = (rows + 1) // 2, runs - runs % (4 * WIDTH)
    out = np.empty((2 * pairs * draws, runs), np.uint64)
    for pair in range(pairs):
        for k in range(draws):
            draw, even, odd = U(first_draw + k * stride), 2 * pair * draws + k, (2 * pair + 1) * draws + k
            for r in range(0, packed, 4 * WIDTH):
                front = _packed_start(first_run + r, draw, U(pair), U(key))
                back = _packed_start(first_run + r + 2 * WIDTH, draw, U(pair), U(key))
                half = _both(_both(_both(_both(_both((front, back))))))
                front, back = _both(_both(_both(_both(_both(half)))))
                _store_packed(out, even, odd, r, front)
                _store_packed(out, even, odd, r + 2 * WIDTH, back)
            for r in range(packed, runs, WIDTH):
                first, second = philox(counting(first_run + r), draw & _LOW, U(pair), draw >> U(32), U(key))
                store(out, even, r, first)
                store(out, odd, r, second)
    return out.reshape(2 * pairs, draws * runs)[:rows]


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
    """scale U^power - mean. If symmetric, the scale has a random sign.

    The table's places go through memory, since taking them out of a vector register is slower. With an `out` of its
    own, the compiler would copy the coefficients to the stack.
    """
    words, row = bits.reshape(1, -1), out.reshape(1, -1)
    held, places = np.empty((2, _STRETCH)), np.empty((1, _STRETCH), np.uint64)
    for first in range(0, words.size, _STRETCH):
        count = min(_STRETCH, words.size - first)
        for r in range(0, count, WIDTH):
            word = load(words, 0, first + r)
            large = nearest_float(word | U(1))  # 2^64 U
            store_whole(places, 0, r, place(large) + U(2**64 - 64))
            store_whole(held, 0, r, variable(large))
            store_whole(held, 1, r, signed(scale, word & U(symmetric)))
        for r in range(0, count, WIDTH):
            size = of_mantissa(power, load_whole(held, 0, r)) * look_up(power, places, r)
            store(row, 0, first + r, fma(load_whole(held, 1, r), size, -mean))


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
