"""The sizes of a judge's biases, from the experiments that probe for them."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from youden.records.estimates import Estimate
from youden.stats.contrast import Group, contrast
from youden.stats.proportion import Share, share

MIN_CLASS = 3  # labelled items on each side, for a class to be compared


class Scored(NamedTuple):
    case: str
    score: float  # from 0 to 1
    weight: float = 1.0


def first_slot_share(picks: Sequence[Scored]) -> Estimate:
    """Each pick scores 1 for the first slot and 0 for the second."""
    value, low, high = _contrast([(1, picks)])
    return Estimate(value, max(low, 0.0), high, "share of picks that went to the first slot")


def excess(treated: Sequence[Scored], control: Sequence[Scored]) -> Estimate:
    """Each scores 1 if the verdict improved."""
    method = "share of verdicts that improved, less the share that improved after an edit with no meaning"
    return Estimate(*_contrast([(1, treated), (-1, control)]), method)


def counted(k: int, m: int, what: str) -> Estimate:
    return Estimate(*share(k, m), f"share of {what}")


def favour_by_labels(
    own: Sequence[tuple[Hashable, Scored]], others: Sequence[tuple[Hashable, Scored]]
) -> Estimate | None:
    """What the judge adds to its own family's score, among outputs that experts labelled alike.

    Comparing within a label matters: even a fair judge over-rates a worse system more than a better one.
    """
    mine, theirs = _by_label(own), _by_label(others)
    sizes = {
        label: sum(row.weight for row in rows)
        for label, rows in mine.items()
        if min(len(rows), len(theirs.get(label, ()))) >= MIN_CLASS
    }
    if len(sizes) < 2:
        return None
    total = sum(sizes.values())
    groups = [
        (sign * size / total, side[label])
        for label, size in sizes.items()
        for sign, side in ((1, mine), (-1, theirs))
    ]
    return Estimate(
        *_contrast(groups), "own family less the others, among outputs with the same expert label"
    )


def favour_by_judge(
    own: Sequence[tuple[Scored, Scored]], others: Sequence[tuple[Scored, Scored]]
) -> Estimate:
    """Each pair is the judge's score and a second judge's, for one output."""
    groups = [
        (side * which, [pair[place] for pair in rows])
        for side, rows in ((1, own), (-1, others))
        for place, which in enumerate((1, -1))
    ]
    return Estimate(
        *_contrast(groups),
        "own family's lead by this judge, less its lead by the second judge",
        "The second judge is even-handed, and about as accurate.",
    )


def _by_label(rows: Sequence[tuple[Hashable, Scored]]) -> Mapping[Hashable, list[Scored]]:
    grouped: dict[Hashable, list[Scored]] = defaultdict(list)
    for label, row in rows:
        grouped[label].append(row)
    return grouped


def _contrast(terms: Sequence[tuple[float, Sequence[Scored]]]) -> Share:
    numbers: dict[str, int] = {}

    def group(rows: Sequence[Scored]) -> Group:
        cases, scores, weights = zip(*rows, strict=True)
        numbered = [numbers.setdefault(case, len(numbers)) for case in cases]
        return Group(np.array(numbered), np.array(scores, float), np.array(weights, float))

    return contrast([(coefficient, group(rows)) for coefficient, rows in terms])
