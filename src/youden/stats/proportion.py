"""Limits for one proportion: the piece that the other intervals are built from."""

from functools import lru_cache
from typing import NamedTuple

from scipy.special import betaincinv, ndtri


class Share(NamedTuple):
    value: float
    low: float
    high: float

    @property
    def below(self) -> float:
        return self.value - self.low

    @property
    def above(self) -> float:
        return self.high - self.value


@lru_cache(maxsize=4096)
def share(k: float, m: float, confidence: float = 0.95, strict: bool = False) -> Share:
    """k of m, where the counts may be fractional.

    The limits lie between Jeffreys' and Clopper and Pearson's; `strict` gives the latter.
    With m = 0 nothing is known: one half, between 0 and 1.
    """
    if m <= 0:
        return Share(0.5, 0.0, 1.0)
    near = 0.0 if strict else 1 / 3
    tail = (1 - confidence) / 2
    value = min(max(k / m, 0.0), 1.0)
    low = float(betaincinv(k + near, m - k + 1 - near, tail)) if value > 0 else 0.0
    high = float(betaincinv(k + 1 - near, m - k + near, 1 - tail)) if value < 1 else 1.0
    return Share(value, min(low, value), max(high, value))


@lru_cache(maxsize=64)
def z_score(confidence: float) -> float:
    return float(ndtri(0.5 + confidence / 2))
