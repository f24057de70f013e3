"""A weighted sum of group means, for groups that share some or all of their cases."""

from collections.abc import Sequence
from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from youden.stats.proportion import Share, z_score


class Group(NamedTuple):
    cases: NDArray[np.intp]  # numbered from 0, alike in every group
    scores: NDArray[np.float64]  # from 0 to 1
    weights: NDArray[np.float64] | None = None


def contrast(terms: Sequence[tuple[float, Group]], confidence: float = 0.95) -> Share:
    """The sum of coefficient times mean. No group may be empty.

    Cases are the clusters: what two groups share of a case cancels, and a case seen twice is not two cases.
    """
    size = 1 + max(int(group.cases.max()) for _, group in terms)
    influence = np.zeros(size)
    value = floor = 0.0
    for coefficient, (cases, scores, weights) in terms:
        weight = np.bincount(cases, weights, size)
        total = np.bincount(cases, scores if weights is None else scores * weights, size)
        mean = float(total.sum() / weight.sum())
        value += coefficient * mean
        influence += coefficient * (total - mean * weight) / weight.sum()
        # As if each group had a contrary case or two more: the interval stays open where all scores agree.
        floor += 1.5 * (coefficient / int(np.count_nonzero(weight))) ** 2
    half = z_score(confidence) * sqrt(float(np.square(influence).sum()) + floor)
    return Share(*(min(max(end, -1.0), 1.0) for end in (value, value - half, value + half)))
