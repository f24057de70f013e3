"""Krippendorff's alpha: agreement among any number of raters, some of whom skipped some items."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from youden.errors import InputError
from youden.stats.effective import Floats

Scale = Literal["nominal", "ordinal"]


def krippendorff_alpha(ratings: Sequence[Sequence[float | None]], scale: Scale = "nominal") -> float | None:
    """`ratings` has a row for each rater and a column for each item; None or NaN is a missing rating.

    There is no alpha if no item has two ratings, or if all of those are the same.
    """
    if scale not in ("nominal", "ordinal"):
        raise InputError(f'The scale {scale!r} is unknown. Use "nominal" or "ordinal".')
    if len({len(row) for row in ratings}) > 1:
        raise InputError("The raters' rows differ in length. Put None where a rater skipped an item.")
    table = np.array(ratings, dtype=float)
    values = np.unique(table[~np.isnan(table)])
    if len(values) < 2:
        return None
    counts = (table[:, :, None] == values).sum(axis=0).astype(float)
    counts = counts[counts.sum(axis=1) > 1]
    shares = counts / (counts.sum(axis=1, keepdims=True) - 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        alpha = float(alpha_of((shares.T @ counts - np.diag(shares.sum(axis=0)))[None], scale)[0])
    return alpha if np.isfinite(alpha) else None


def alpha_of(coincidences: Floats, scale: Scale) -> Floats:
    """Alpha for each of a stack of coincidence matrices, in which every rating counts once."""
    margin = coincidences.sum(axis=2)
    if scale == "ordinal":
        rank = margin.cumsum(axis=1) - margin / 2
        distance = (rank[:, :, None] - rank[:, None, :]) ** 2
    else:
        distance = 1 - np.eye(margin.shape[1])[None]
    observed = (coincidences * distance).sum(axis=(1, 2))
    expected = (margin[:, :, None] * margin[:, None, :] * distance).sum(axis=(1, 2))
    alpha: Floats = 1 - (margin.sum(axis=1) - 1) * observed / expected
    return alpha
