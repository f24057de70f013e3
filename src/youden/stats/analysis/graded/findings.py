"""Findings that pairwise and ordinal criteria share."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from youden.records.estimates import Finding
from youden.records.figures import Agreement
from youden.records.items import NO_SLICE
from youden.stats.analysis.audit import FAIR_LABELS, FALSE_ALARMS, IMPROVE, USEFUL_J
from youden.stats.analysis.graded.marks import Mark, by_slice, evidence, graded, weights_of
from youden.stats.effective import tally
from youden.stats.intervals import subtract
from youden.stats.proportion import Share, share


def disputes(criterion: str, count: int) -> Iterator[Finding]:
    if count:
        message = (
            f"On `{criterion}`, experts disagree on {count:,} of the labelled items. The intervals allow for "
            "any answer between theirs, so adjudicating will narrow them: `youden labels serve`."
        )
        yield Finding("open-disputes", message, "note")


def strength(row: Agreement, pairwise: bool) -> Iterator[Finding]:
    """From the row for all systems: by J for pairs, and by weighted kappa for levels."""
    name, figure = ("Youden's J", row.youden) if pairwise else ("weighted kappa", row.kappa)
    if figure is None or figure.value >= USEFUL_J:
        return
    facts = f"{name} is {figure.value:.2f} ({figure.low:.2f} to {figure.high:.2f}) on {row.labels:,} labels"
    if figure.low <= 0 and (figure.value <= 0 or row.labels >= FAIR_LABELS):
        opening = f"On `{row.criterion}`, the labels show a judge that is no better than chance: {facts}."
        yield Finding("no-better-than-chance", f"{opening} Do not rely on its raw figures. {IMPROVE}")
    else:
        opening = f"On `{row.criterion}`, the judge is weak: {facts}, where 0 is guessing and 1 is perfect."
        yield Finding("weak-judge", f"{opening} {IMPROVE}")


def weak_slices(
    criterion: str, slices: Mapping[str, Collection[str]], marks: Sequence[Mark]
) -> Iterator[Finding]:
    """Slices in which the judge differs from the experts clearly more often than elsewhere."""
    marks = graded(evidence(marks))
    groups = [
        (column, value)
        for column, values in slices.items()
        for value, some in sorted(by_slice(marks, column).items())
        if value in values and 3 <= len(some) < len(marks)
    ]
    if not groups:
        return
    wrong = np.array([((m.verdict != m.least) + (m.verdict != m.most)) / 2 for m in marks])
    weights, case = weights_of(marks), np.unique([m.case_id for m in marks], return_inverse=True)[1]
    confidence = 1 - FALSE_ALARMS / len(groups)
    for column, value in groups:
        inside = np.array([mark.slices.get(column, NO_SLICE) == value for mark in marks])
        here, elsewhere = (
            share(*tally(wrong[rows], weights[rows], case[rows]), confidence) for rows in (inside, ~inside)
        )
        if subtract(here, elsewhere).low > 0:
            yield _weak_slice(criterion, column, value, here, elsewhere)


def _weak_slice(criterion: str, column: str, value: str, here: Share, elsewhere: Share) -> Finding:
    return Finding(
        "weak-slice",
        f"On `{criterion}`, the judge is clearly worse where {column} is {value}: it differs from the "
        f"experts on {here.value:.0%} of items ({elsewhere.value:.0%} elsewhere). Trust only corrected "
        f"figures there. {IMPROVE}",
    )
