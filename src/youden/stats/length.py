"""The win rate that the judge would give if the two outputs were equally long."""

import numpy as np
from scipy.special import expit, stdtrit

from youden.stats.effective import Floats
from youden.stats.proportion import Share
from youden.stats.resampling import Ints

# Cases needed in which a is no longer than b, and as many the other way round. With fewer, equal length lies
# outside the data.
MIN_EACH_SIDE = 10

# Made-up even contests, two on each side of equal length. They keep the fit finite, and its interval open,
# where the longer output always wins.
_ANCHORS = np.array([-0.5, -0.05, 0.05, 0.5])
_ANCHOR_WEIGHT = 0.25


def length_controlled(
    won: Floats, length_a: Floats, length_b: Floats, case: Ints, confidence: float
) -> Share | None:
    """`won` is 1, 1/2 or 0 for system a, and `case` numbers the clusters from zero.

    A logistic regression on which output is longer and by what share, read off at equal length. The first
    term catches a judge that takes the longer one however small the gap.
    """
    gap = (length_a - length_b) / np.maximum(length_a + length_b, 1)
    fewest = min(len(np.unique(case[side])) for side in (gap <= 0, gap >= 0))
    if fewest < MIN_EACH_SIDE:
        return None
    seen = len(gap)
    gap = np.concatenate([gap, _ANCHORS])
    design = np.column_stack([np.ones_like(gap), np.sign(gap), gap])
    outcome = np.concatenate([won, np.full(len(_ANCHORS), 0.5)])
    weight = np.concatenate([np.ones(seen), np.full(len(_ANCHORS), _ANCHOR_WEIGHT)])

    slopes = np.zeros(3)
    for _ in range(50):
        chance = expit(design @ slopes)
        curvature = weight * chance * (1 - chance)
        inverse = np.linalg.inv(design.T @ (design * curvature[:, None]))
        step = inverse @ design.T @ (weight * (outcome - chance))
        slopes += step / max(np.abs(step).max() / 2, 1)
        if np.abs(step).max() < 1e-8:
            break

    # A jackknife sandwich by case. Each anchor counts as a contest that could have gone either way.
    pull = design @ inverse[0]
    leverage = curvature * np.einsum("ij,jk,ik->i", design, inverse, design)
    moves = np.bincount(case, (pull * (outcome - chance) / (1 - leverage))[:seen])
    variance = moves @ moves + (_ANCHOR_WEIGHT * pull[seen:] ** 2).sum() / 4
    half = stdtrit(2 * fewest - 3, 0.5 + confidence / 2) * np.sqrt(variance)
    value, low, high = expit(slopes[0] + np.array([0, -half, half])).tolist()
    return Share(value, low, high)
