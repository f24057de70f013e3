"""Whether a run's inputs are still like those that were labelled."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, kolmogorov

from youden.stats.effective import Floats

# The same labels are compared night after night, so chance must hardly ever be the cause.
LEVEL = 0.001
# A length counts as another only beyond this factor and this many characters.
STRETCH, SLACK = 1.25, 20
RARE = 5


class Case(NamedTuple):
    slices: tuple[str, ...]
    length: int
    weight: float = 1.0
    label: str | None = None  # only where the case was chosen for its label


class Shift(NamedTuple):
    column: int | None  # which slice column; None for the input's length
    size: float  # the share of the cases that would have to move
    p_value: float
    value: str = ""  # the slice whose share moved most
    before: float = 0.0  # its share, or the median length
    after: float = 0.0


def shifts(labelled: Sequence[Case], run: Sequence[Case]) -> list[Shift]:
    """One for each slice column and one for length. Their p-values allow for their number."""
    if not labelled or not run:
        return []
    tests: list[Callable[[Floats], Shift]] = [
        partial(_slice_shift, column, [c.slices[column] for c in labelled], [c.slices[column] for c in run])
        for column in range(len(run[0].slices))
    ]
    tests.append(partial(_length_shift, _lengths(labelled), np.sort(_lengths(run))))
    blends = _blends(labelled)
    mildest = [max(map(test, blends), key=lambda shift: shift.p_value) for test in tests]
    return [shift._replace(p_value=min(shift.p_value * len(tests), 1.0)) for shift in mildest]


def real_shift(found: Sequence[Shift], limit: float) -> Shift | None:
    """The largest that is both beyond chance and over the limit."""
    real = [shift for shift in found if shift.p_value < LEVEL and shift.size > limit]
    return max(real, key=lambda shift: shift.size, default=None)


def _blends(labelled: Sequence[Case]) -> list[Floats]:
    """Weightings to try. A set chosen by label says nothing of how common each label is."""
    weights = np.array([case.weight for case in labelled])
    blends = [weights]
    for label in {case.label for case in labelled} - {None}:
        chosen = np.array([case.label == label for case in labelled])
        blends += [np.where(chosen, weights * factor, weights) for factor in (2, 4, 10, 30)]
    return [blend / blend.sum() for blend in blends]


def _lengths(cases: Sequence[Case]) -> Floats:
    return np.array([case.length for case in cases], dtype=float)


def _slice_shift(column: int, labelled: Sequence[str], run: Sequence[str], weights: Floats) -> Shift:
    m, n = 1 / float(weights @ weights), len(run)
    after = {value: count / n for value, count in Counter(run).items()}
    before: dict[str, float] = {}
    for value, weight in zip(labelled, weights.tolist(), strict=True):
        before[value] = before.get(value, 0.0) + weight
    values = sorted(before.keys() | after.keys())
    shares = np.array([[before.get(value, 0.0), after.get(value, 0.0)] for value in values])
    most = int(np.abs(shares[:, 0] - shares[:, 1]).argmax())
    common = shares @ (m, n) / (m + n) * min(m, n) >= RARE
    # Slices that only the labels have, or only the run, must not cancel out in one heap of rare ones.
    gone = ~common & (shares[:, 1] == 0)
    cells = np.vstack([shares[common], shares[gone].sum(axis=0), shares[~common & ~gone].sum(axis=0)])
    if cells[-2, 0] * m < RARE or n < 10 * len(values):
        cells = np.vstack([cells[:-2], cells[-2:].sum(axis=0)])
    cells = cells[cells.sum(axis=1) > 0]
    gaps = cells[:, 0] - cells[:, 1]
    statistic = float((gaps**2 / (cells @ (m, n) / (m + n))).sum()) / (1 / m + 1 / n)
    p_value = float(chdtrc(len(cells) - 1, statistic)) if len(cells) > 1 else 1.0
    return Shift(column, float(np.abs(gaps).sum() / 2), p_value, values[most], *shares[most].tolist())


def _length_shift(labelled: Floats, run: Floats, weights: Floats) -> Shift:
    """Kolmogorov and Smirnov's distance, with an allowance: a few more characters change nothing."""
    order = np.argsort(labelled)
    labelled, running = labelled[order], np.cumsum(weights[order])
    longer = running - np.searchsorted(run, labelled * STRETCH + SLACK, side="right") / len(run)
    shorter = np.searchsorted(run, (labelled - SLACK) / STRETCH) / len(run) - (running - weights[order])
    size = max(float(longer.max()), float(shorter.max()), 0.0)
    p_value = float(kolmogorov(size / np.sqrt(weights @ weights + 1 / len(run))))
    median = float(labelled[np.searchsorted(running, 0.5)])
    return Shift(None, size, p_value, before=median, after=float(np.median(run)))
