"""Has the judge changed? The same items are judged again, and held against what it said before.

If it has not, all the verdicts on one item are alike but for chance, whenever they were given. So, given how
many of them agree with the experts, those fall among the new ones as in a lottery. That is McNemar's test,
extended to any number of verdicts on each side. It counts the noise in the old verdicts as well as the new,
so an unlucky baseline raises no more alarms for being used every month, and each further asking adds to the
evidence: above all when the judge proves steady on the items that have changed sides.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import comb
from typing import NamedTuple

import numpy as np

from youden.stats.drift.budget import Group, Move, Place, groups, tails
from youden.stats.effective import Floats

# How often a group has been asked at each look, and the one-sided p-value that earns it a further look.
LOOKS = (1, 3, 7)
_SCREEN, _SCREEN_SMALL, _PURSUE = 0.07, 0.02, 0.02
_CONFIRM = 0.05
# The verdicts kept of each item. The baseline then stops growing, or a slow drift would carry it along.
BASELINE_DEPTH = 4
# The chance that a check of a few items needlessly calls for the full one.
SPOT_LEVEL = 0.1


class Anchor(NamedTuple):
    """A labelled item, and whether each earlier verdict agreed with its label."""

    place: Place
    before: tuple[bool, ...]  # the cached verdict first
    # An item drawn for its cached verdict tends to change sides when asked again, with no drift at all.
    # It was at most this much likelier to be drawn with one verdict than with another.
    tilt: float = 1.0


class Inquiry:
    """One check. Go through `rounds`: ask each listed anchor once more, and pass the result to `hear`."""

    def __init__(self, anchors: Sequence[Anchor], level: float) -> None:
        self._anchors = anchors
        self._level = level
        self._answers: list[list[bool | None]] = [[] for _ in anchors]
        self.moves: list[Move] = []

    def hear(self, index: int, agrees: bool | None) -> None:
        """None if the judge gave no verdict."""
        self._answers[index].append(agrees)

    def rounds(self) -> Iterator[list[int]]:
        """Everything is asked once. Only a group that then looks changed is asked again."""
        suspects = groups([anchor.place for anchor in self._anchors])
        for asked, look in zip((0, *LOOKS), LOOKS, strict=False):
            if not suspects or self.moves:
                return
            wanted = sorted({index for group in suspects for index in group.members})
            for _ in range(look - asked):
                yield wanted
            scored = [(group, self._tails(group)) for group in suspects]
            if look == 1:
                suspects = [g for g, p in scored if min(p) <= (_SCREEN if g.share >= 0.1 else _SCREEN_SMALL)]
            else:
                self.moves = [self._move(g, min(p)) for g, p in scored if self._confirmed(g, p)]
                suspects = [g for g, p in scored if min(p) <= _PURSUE]

    def _confirmed(self, group: Group, sides: tuple[float, float]) -> bool:
        """Beyond chance at its share of the level, and still there without the answers that raised it."""
        side = int(sides[1] < sides[0])
        allowed = self._level * group.share / 2 / (len(LOOKS) - 1)
        return sides[side] <= allowed and self._tails(group, skip=1)[side] <= _CONFIRM

    def _tails(self, group: Group, skip: int = 0) -> tuple[float, float]:
        low, high, seen = [], [], 0
        for index in group.members:
            anchor, answers = self._anchors[index], self._answers[index][skip:]
            hits, asked = answers.count(True), len(answers) - answers.count(None)
            agreed, total = hits + sum(anchor.before), asked + len(anchor.before)
            if asked and 0 < agreed < total:
                seen += hits
                low.append(_lottery(agreed, total, asked, anchor.tilt))
                high.append(_lottery(agreed, total, asked, 1 / anchor.tilt))
        return tails(low, seen)[0], tails(high, seen)[1]

    def _move(self, group: Group, tail: float) -> Move:
        pairs = [
            (np.mean(self._anchors[index].before), np.mean(answers))
            for index in group.members
            if (answers := [answer for answer in self._answers[index] if answer is not None])
        ]
        before, after = np.mean(pairs, axis=0).tolist()
        return Move(group.members, len(pairs), before, after, min(2 * tail, 1.0))


def tilt_of(weights: Sequence[float]) -> float:
    """Of one draw: how much more its heavy items stand for than its light ones."""
    light, heavy = np.quantile(weights, [0.1, 0.9])
    return float(heavy / light)


@lru_cache(maxsize=4096)
def _lottery(agreed: int, total: int, asked: int, odds: float) -> Floats:
    """The chance of each number of agreeing verdicts among the new ones, if the judge is unchanged."""
    cached_agrees = agreed * odds / (agreed * odds + total - agreed)
    ways = [
        sum(
            chance * comb(left, hits) * comb(total - 1 - left, asked - hits)
            for chance, left in ((cached_agrees, agreed - 1), (1 - cached_agrees, agreed))
        )
        for hits in range(asked + 1)
    ]
    return np.array([way / comb(total - 1, asked) for way in ways])
