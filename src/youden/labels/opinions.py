"""From what each rater said of an item to its reference label."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from youden.labels.log import Row

UNNAMED = "unnamed"  # the rater of a file that names none


def settled(ratings: Iterable[str]) -> str | None:
    """The label of more than half of the raters: a third rater breaks a tie between two."""
    counts = Counter(ratings)
    return next((label for label, votes in counts.items() if 2 * votes > counts.total()), None)


@dataclass
class Opinions:
    """Each person's last word on one task."""

    answers: dict[str, Row] = field(default_factory=dict)  # the raters' labels and skips
    rulings: dict[str, Row] = field(default_factory=dict)  # the adjudicators', the latest last

    def add(self, row: Row) -> None:
        said = self.rulings if row.adjudicates else self.answers
        said.pop(row.rater, None)
        if row.action != "undo":
            said[row.rater] = row

    @property
    def ratings(self) -> dict[str, str]:
        return {rater: row.label for rater, row in sorted(self.answers.items()) if row.label is not None}

    @property
    def ruling(self) -> str | None:
        return next((row.label for row in reversed(self.rulings.values()) if row.label is not None), None)

    @property
    def label(self) -> str | None:
        return self.ruling or settled(self.ratings.values())

    @property
    def labelled(self) -> bool:
        return bool(self.ruling or self.ratings)

    @property
    def seen(self) -> bool:
        return bool(self.answers or self.ruling)

    @property
    def skipped(self) -> bool:
        return self.seen and not self.labelled

    @property
    def disputed(self) -> bool:
        return self.labelled and self.label is None

    @property
    def generated(self) -> bool:
        return any(row.generated for row in (*self.answers.values(), *self.rulings.values()))

    @property
    def at(self) -> str:
        rows = (*self.answers.values(), *self.rulings.values())
        return max((row.at for row in rows if row.label is not None), default="")
