"""What the drift tests share: exact tails, the groups that are tested, and one budget of false alarms.

Each test asks whether the judge agrees with one class of expert label more or less often than it did.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from youden.stats.effective import Floats

# Of the yearly budget. Fresh labels are scarce, so their test needs the most to find anything.
LABELS_SHARE, MONTHLY_SHARE, NIGHTLY_SHARE = 0.5, 0.35, 0.15
# Of one check's: for everything pooled, since a change of model touches it all; each criterion; each system.
_TIERS = (0.5, 0.3, 0.2)


class Place(NamedTuple):
    label: str
    criterion: str
    system: str


class Group(NamedTuple):
    members: tuple[int, ...]
    share: float  # of the check's false alarms


class Move(NamedTuple):
    """A group whose agreement has moved."""

    members: tuple[int, ...]
    items: int
    before: float
    after: float
    p_value: float  # two-sided


def groups(places: Sequence[Place]) -> list[Group]:
    """For each label: all places together, each criterion's, and each system's. Equal groups are merged."""
    shares: dict[tuple[int, ...], float] = defaultdict(float)
    for depth, share in enumerate(_TIERS, 1):
        tier: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for index, place in enumerate(places):
            tier[place[:depth]].append(index)
        for members in tier.values():
            shares[tuple(members)] += share / len(tier)
    return [Group(*pair) for pair in shares.items()]


def tails(chances: Iterable[Floats], seen: int) -> tuple[float, float]:
    """The mid-p of a total this low, and this high. Each of `chances` is one count's distribution from 0."""
    total = np.ones(1)
    for chance in chances:
        total = np.convolve(total, chance)
    half = float(total[seen]) / 2
    return float(total[:seen].sum()) + half, float(total[seen + 1 :].sum()) + half
