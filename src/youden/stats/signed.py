"""The mean of expert scores of +1, 0 and -1, stratified on the judge's: a paired difference or a win rate.

It assumes nothing about the judge, whose scores only sort the cases into strata.
"""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from youden.stats.effective import effective_size, unit_weights
from youden.stats.intervals import clipped
from youden.stats.proportion import Share, share, z_score


class SignedStratum(NamedTuple):
    """`size` cases, of which experts scored `labels`: `up` of them +1 and `down` of them -1."""

    size: float
    up: float
    down: float
    labels: float


def signed_stratum(
    size: float,
    scores: ArrayLike,
    weights: ArrayLike | None = None,
    cases: ArrayLike | None = None,
    confidence: float = 0.95,
) -> SignedStratum:
    """A stratum in effective counts, from the experts' scores and one over their inclusion probabilities."""
    values = np.asarray(scores, dtype=float)
    if not len(values):
        return SignedStratum(size, 0.0, 0.0, 0.0)
    scaled = unit_weights(weights, len(values))
    total = float(scaled.sum())
    up = float((scaled * np.maximum(values, 0)).sum()) / total
    down = float((scaled * np.maximum(-values, 0)).sum()) / total
    labels = effective_size(values, scaled, cases, up + down - (up - down) ** 2, confidence)
    return SignedStratum(size, up * labels, down * labels, labels)


def signed_mean(
    strata: Sequence[SignedStratum],
    confidence: float = 0.95,
    strict: bool = False,
    *,
    identical: float = 0,
    cases: float | None = None,
) -> Share:
    """The mean score, from -1 to 1.

    `identical` counts further cases that are known to score zero. `cases` is the number of independent
    cases, where the sizes count several runs of each.
    """
    total = sum(stratum.size for stratum in strata) + identical
    if total <= 0:
        return Share(0.0, -1.0, 1.0)
    cases = cases or total
    pad = 1.0 if strict else 0.5  # keeps a stratum whose labels all agree from looking certain
    mean = square = variance = 0.0
    for size, up, down, labels in strata:
        weight = size / total
        score = (up - down) / labels if labels else 0.0
        mean += weight * score
        square += weight * score * score
        rise, fall = (up + pad) / (labels + 2 * pad), (down + pad) / (labels + 2 * pad)
        variance += weight * weight * (rise + fall - (rise - fall) ** 2) / max(labels, 1)
    reach = z_score(confidence) * sqrt(variance + max(square - mean * mean, 0.0) / cases)
    if identical:
        # Outputs that never differ in these cases may still differ in others like them.
        reach = max(reach, share(0, cases, confidence, strict).high)
    return clipped(mean, mean - reach, mean + reach, -1)


def win_rate(mean: Share) -> Share:
    """A mean score as a share of wins, a tie counting half."""
    return Share((1 + mean.value) / 2, (1 + mean.low) / 2, (1 + mean.high) / 2)
