"""Bradley-Terry log-strengths, from how often each system beat each other one."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit

from youden.errors import InputError
from youden.stats.effective import Floats

_MAX_STEPS = 60


def bradley_terry(wins: ArrayLike) -> Floats:
    """Log-strengths with mean zero. `wins[i][j]` is how often i beat j, a tie counting half for each.

    If some systems never lost to the rest, the likelihood has no peak. Each system is then given half a win
    and half a loss, shared among its opponents, which keeps the strengths finite.
    """
    table = np.asarray(wins, dtype=float)
    if table.ndim != 2 or len(table) != table.shape[1] or not (np.isfinite(table) & (table >= 0)).all():
        raise InputError("`wins` must be a square table of counts, with a row and a column for each system.")
    if len(groups(table)) > 1:
        raise InputError("Some systems were never compared with the rest. Rank each group by itself.")
    strengths: Floats = fit((table if has_peak(table) else table + prior(table))[None])[0]
    return strengths


def groups(wins: Floats) -> list[list[int]]:
    """The sets of systems that are linked by comparisons, the largest first."""
    linked = {tuple(np.flatnonzero(row).tolist()) for row in _reach(wins + wins.T)}
    return [list(group) for group in sorted(linked, key=lambda group: (-len(group), group))]


def has_peak(wins: Floats) -> bool:
    """Whether a chain of wins leads from every system to every other."""
    return bool(_reach(wins).all())


def undefeated(wins: Floats) -> list[int]:
    """The systems at the top that no system outside their circle ever beat or tied with."""
    reach = _reach(wins)
    return [] if reach.all() else np.flatnonzero((reach >= reach.T).all(axis=1)).tolist()


def prior(wins: Floats) -> Floats:
    """About half a win and half a loss for each system, spread over the pairs that were compared."""
    met = (wins + wins.T > 0) & ~np.eye(len(wins), dtype=bool)
    opponents = np.maximum(met.sum(axis=1), 1)
    return np.asarray(met * 0.5 / np.minimum.outer(opponents, opponents))


def fit(wins: Floats, start: Floats | None = None) -> Floats:
    """Newton's method on a stack of tables, each of which has a peak."""
    count, size, _ = wins.shape
    games = wins + wins.transpose(0, 2, 1)
    won = wins.sum(axis=2)
    strengths = np.zeros((count, size)) + (0 if start is None else start)
    moving = np.arange(count)
    for _ in range(_MAX_STEPS):
        chance = expit(strengths[moving, :, None] - strengths[moving, None, :])
        expected = games[moving] * chance
        curvature = expected * (1 - chance)
        # Only differences are identified. The constant pins the mean, and the ridge guards against underflow.
        information = (curvature.sum(axis=2)[:, :, None] + 1e-10) * np.eye(size) - curvature + 1
        step = np.linalg.solve(information, (won[moving] - expected.sum(axis=2))[:, :, None])[:, :, 0]
        longest = np.abs(step).max(axis=1)
        strengths[moving] += step / np.maximum(longest, 1)[:, None]
        moving = moving[longest > 1e-6]
        if not len(moving):
            break
    centred: Floats = strengths - strengths.mean(axis=1, keepdims=True)
    return centred


def _reach(wins: Floats) -> NDArray[np.bool_]:
    reach = (wins > 0) | np.eye(len(wins), dtype=bool)
    for _ in range(len(wins).bit_length()):
        reach = reach @ reach
    return reach
