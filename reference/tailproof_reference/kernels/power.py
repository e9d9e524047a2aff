"""x^a for one a and many x, at half the cost of exp(a log x).

With x = 2^k m and m in [1, 2), it is an entry of a table of 2^(k a) times a polynomial in m. Both are built for that a.
"""

from functools import lru_cache

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple
from scipy.special import binom

from tailproof_reference.interfaces import Floats
from tailproof_reference.kernels.jit import U, as_bits, as_float, fma, inline

LARGEST_EXPONENT = 10
"""The relative error is a few eps for a in (-1, 1], and doubles with each further unit of a."""

_TERMS, _TAYLOR_TERMS = 20, 48  # each Chebyshev term gains a factor of 5.8, and each Taylor term one of 3
_MANTISSA, _TWO_BITS = 2**52 - 1, 1024 << 52


@lru_cache(maxsize=256)
def tabulate(exponent: float) -> Floats:
    """What `raise_to` takes: the polynomial in 2m - 3, highest degree first, and then a factor for each k."""
    degrees = np.arange(_TAYLOR_TERMS)
    series = 1.5**exponent * binom(exponent, degrees) / 3.0**degrees
    chebyshev = np.eye(_TAYLOR_TERMS)
    for n in range(2, _TAYLOR_TERMS):
        chebyshev[n] = 2 * np.roll(chebyshev[n - 1], 1) - chebyshev[n - 2]
    for n in range(_TAYLOR_TERMS - 1, _TERMS - 1, -1):  # Lanczos's economization
        series -= series[n] / chebyshev[n, n] * chebyshev[n]
    with np.errstate(over="ignore", under="ignore"):
        return np.concatenate([series[_TERMS - 1 :: -1], np.ldexp(1.0, np.arange(-1023, 1025)) ** exponent])


@inline
def polynomial(power: Floats) -> tuple[float, ...]:
    """As a tuple, which stays in registers."""
    return to_fixed_tuple(power[:_TERMS], _TERMS)


@inline
def variable(x: float) -> float:
    """The polynomial's variable s = 2m - 3."""
    return as_float(as_bits(x) & U(_MANTISSA) | U(_TWO_BITS)) + -3.0


@inline
def of_mantissa(c: Floats | tuple[float, ...], s: float) -> float:
    """m^a, where `c` is the table or its `polynomial`."""
    s4 = (s * s) * (s * s)
    q3, q2, q1, q0 = c[0], c[1], c[2], c[3]  # four chains, which the processor overlaps
    for k in range(4, _TERMS, 4):
        q3, q2, q1, q0 = fma(q3, s4, c[k]), fma(q2, s4, c[k + 1]), fma(q1, s4, c[k + 2]), fma(q0, s4, c[k + 3])
    return fma(fma(q3, s, q2), s * s, fma(q1, s, q0))


@inline
def place(x: float) -> np.uint64:
    """Where the table has 2^(k a). A loop that looks it up does not vectorize, unless it is over lanes."""
    return U(_TERMS) + (as_bits(x) << U(1) >> U(53))


@inline
def raise_to(power: Floats, row: Floats, scratch: Floats) -> None:
    """In place, for positive and normal entries."""
    c = polynomial(power)
    for r in range(row.size):
        scratch[r] = power[place(row[r])]
    for r in range(row.size):
        row[r] = scratch[r] * of_mantissa(c, variable(row[r]))
