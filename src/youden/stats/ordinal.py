"""Statistics of a square table that has the judge's classes down the side and the experts' across the top."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from youden.errors import InputError
from youden.stats.effective import Floats
from youden.stats.intervals import clipped
from youden.stats.proportion import Share
from youden.stats.resampling import Resample

Weighting = Literal["unweighted", "linear", "quadratic"]

_POWERS: dict[Weighting, int] = {"unweighted": 0, "linear": 1, "quadratic": 2}


def weighted_kappa(table: ArrayLike, weighting: Weighting = "quadratic") -> float | None:
    """Cohen's kappa from a table of counts, levels in order. None if only one level was ever given."""
    counts = np.asarray(table, dtype=float)
    if counts.ndim != 2 or len(counts) != counts.shape[1] or not (counts >= 0).all():
        raise InputError("`table` must be a square table of counts, with a row and a column for each level.")
    if weighting not in _POWERS:
        raise InputError(f"The weighting {weighting!r} is unknown. Use one of: {', '.join(_POWERS)}.")
    with np.errstate(divide="ignore", invalid="ignore"):
        kappa = float(kappa_of(counts[None], weighting)[0])
    return kappa if np.isfinite(kappa) else None


def kappa_of(tables: Floats, weighting: Weighting) -> Floats:
    """Kappa for each of a stack of tables."""
    level = np.arange(tables.shape[1])
    apart = np.abs(level[:, None] - level)
    cost = (apart > 0) * apart ** _POWERS[weighting]
    observed = (tables * cost).sum(axis=(1, 2)) * tables.sum(axis=(1, 2))
    by_chance = ((tables.sum(axis=2) @ cost) * tables.sum(axis=1)).sum(axis=1)
    kappa: Floats = 1 - observed / by_chance
    return kappa


class Carried(NamedTuple):
    means: list[Share]
    fits: bool  # some mix of true classes comes near to explaining the judge's shares


def carried_means(
    judged: Floats, labelled: Floats, unseen: Floats, scores: Floats, confidence: float
) -> Carried | None:
    """Undo the judge's confusion: Rogan and Gladen's correction, for any number of classes.

    `judged` counts each case's verdicts by class, `labelled` holds each labelled case's table, and `unseen`
    what one more label would weigh under each verdict. Each row of `scores` gives the classes values from 0
    to 1, whose mean is wanted. None if a class has no labels or the judge does not tell the classes apart.
    """
    from scipy.optimize import nnls

    size = judged.shape[1]
    table = labelled.sum(axis=0)
    if (table.sum(axis=0) <= 0).any():
        return None
    confusion = table / table.sum(axis=0)
    if np.linalg.det(confusion) < 1e-9:
        return None
    counts = judged.sum(axis=0)
    seen = counts / counts.sum()
    # Shares that the confusion cannot give are moved to the nearest that it can. Left alone, they would push
    # the whole interval past zero or one, and clipping would shrink it to a point.
    mix = nnls(np.vstack([confusion, np.full(size, 100.0)]), np.append(seen, 100.0))[0]
    mix /= mix.sum()
    shift = confusion @ mix - seen

    cells = size * size
    rows = np.block(
        [
            [labelled.reshape(-1, cells), np.zeros((len(labelled), size))],
            [np.zeros((len(judged), cells)), judged],
        ]
    )
    resample = Resample(rows, np.diag(np.append(np.repeat(unseen, size), np.ones(size))), confidence)

    def true_shares(totals: Floats) -> Floats:
        tables, verdicts = totals[:, :cells].reshape(-1, size, size), totals[:, cells:]
        confusions = tables / tables.sum(axis=1, keepdims=True) + 1e-12 * np.eye(size)
        shares = verdicts / verdicts.sum(axis=1, keepdims=True) + shift
        return np.linalg.solve(confusions, shares[:, :, None])[:, :, 0]

    means = []
    for score in scores:
        limits = resample.limits(lambda totals, score=score: true_shares(totals) @ score)  # type: ignore[misc]
        means.append(clipped(*limits) if limits else Share(0.5, 0.0, 1.0))
    noise = np.sqrt(0.25 / counts.sum() + (mix**2 * 0.25 / (table.sum(axis=0) / unseen.mean())).sum())
    return Carried(means, bool(np.abs(shift).max() <= 2 * noise))
