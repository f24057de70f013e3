"""The labelled items of a pairwise or ordinal criterion, with classes as ranks from the lowest up."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol, TypeVar

import numpy as np
from msgspec import Struct

from youden.records.items import NO_SLICE
from youden.records.references import Reference
from youden.stats.analysis.columns import Use, use_of
from youden.stats.analysis.comparisons import merge_orders
from youden.stats.analysis.correction import DRAW, MEASURES_ERRORS
from youden.stats.analysis.study import Criterion, Study
from youden.stats.effective import Floats, pooled
from youden.stats.resampling import Ints

PAIR_RANKS = ("b", "tie", "a")


class Mark(Struct, frozen=True, gc=False):
    """One labelled item. While a dispute is open, its label is anything from `least` to `most`."""

    reference: Reference
    use: Use
    verdict: int | None
    least: int
    most: int
    slices: Mapping[str, str]

    @property
    def disputed(self) -> bool:
        return self.reference.label is None

    @property
    def case_id(self) -> str:
        return self.reference.case_id


def ranks_of(criterion: Criterion) -> tuple[str, ...]:
    return PAIR_RANKS if criterion.kind == "pairwise" else criterion.classes


def marks_of(criterion: Criterion, references: Sequence[Reference], study: Study | None = None) -> list[Mark]:
    """In an order that does not depend on the references'. A pair's must already be turned one way."""
    rank = {name: place for place, name in enumerate(ranks_of(criterion))}
    marks = []
    for r in sorted(references, key=_sort_key):
        verdict = None
        if r.grades and not criterion.experts_only:
            verdict = (merge_orders(r.grades) if r.system_b else r.grades[0]).verdict
        labels = [r.label] if r.label is not None else list(r.ratings.values()) or list(rank)
        given = [rank[label] for label in labels]
        slices = slices_of(study, r.system, r.case_id, r.run) if study and r.current else {}
        marks.append(
            Mark(
                r,
                use_of(r),
                None if verdict is None else rank[verdict],
                min(given),
                max(given),
                slices or r.slices,
            )
        )
    return marks


def slices_of(study: Study, system: str, case_id: str, run: str) -> Mapping[str, str]:
    unit = study.units.get((system, case_id, run))
    return unit.slices if unit else {}


class _Sliced(Protocol):
    @property
    def slices(self) -> Mapping[str, str]: ...


S = TypeVar("S", bound=_Sliced)


def by_slice(items: Sequence[S], column: str) -> dict[str, list[S]]:
    found: dict[str, list[S]] = defaultdict(list)
    for item in items:
        found[item.slices.get(column, NO_SLICE)].append(item)
    return found


def used_as(marks: Sequence[Mark], *uses: Use) -> list[Mark]:
    return [mark for mark in marks if mark.use in uses]


def graded(marks: Sequence[Mark]) -> list[Mark]:
    return [mark for mark in marks if mark.verdict is not None]


def evidence(marks: Sequence[Mark]) -> list[Mark]:
    """The labels to measure agreement on. Those of unknown origin serve only where there are no others."""
    return used_as(marks, *MEASURES_ERRORS) or used_as(marks, Use.UNKNOWN)


def distinct(marks: Sequence[Mark]) -> list[Mark]:
    """An item that was drawn from several sets of outputs is still one label."""
    return list(
        {(*_subject(m.reference), m.reference.item or m.reference.population): m for m in marks}.values()
    )


def open_disputes(marks: Sequence[Mark]) -> int:
    return sum(mark.disputed for mark in distinct(evidence(marks)))


def weights_of(marks: Sequence[Mark]) -> Floats:
    """Weights that compare across draws: each set of outputs counts for its labels' effective number."""
    pools: dict[tuple[object, ...], int] = {}
    keys = ((m.reference.system, m.reference.system_b, m.reference.population, m.use) for m in marks)
    pool = np.array([pools.setdefault(key, len(pools)) for key in keys], dtype=np.intp)
    weight = np.array([mark.reference.weight for mark in marks])
    return pooled(weight, pool)


def unseen_weights(marks: Sequence[Mark], weights: Floats, size: int) -> Floats:
    """What one more labelled case would weigh, under each verdict. A draw by verdict makes these unequal."""
    verdicts = np.array([-1 if mark.verdict is None else mark.verdict for mark in marks])
    each = [weights[verdicts == rank] for rank in range(size)]
    typical = [(some**2).sum() / some.sum() if len(some) else weights.mean() for some in each]
    runs = len(marks) / len({(*_subject(mark.reference)[:2], mark.case_id) for mark in marks})
    return np.array([weight * runs for weight in typical])


def settlements(marks: Sequence[Mark], size: int) -> Iterator[Floats]:
    """Each label as shares of the classes: first with the disputes split, then settled in each extreme.

    The extremes lie nearest to and furthest from each class, and the judge's verdict.
    """
    least, most = (np.array([getattr(m, end) for m in marks], dtype=np.intp) for end in ("least", "most"))
    one_hot = np.eye(size)
    yield (one_hot[least] + one_hot[most]) / 2
    if (least == most).all():
        return
    seen: set[bytes] = set()
    verdicts = np.array([mark.verdict or 0 for mark in marks], dtype=np.intp)
    for target in (*(np.full(len(marks), rank) for rank in range(size)), verdicts):
        furthest: Ints = np.where(target - least > most - target, least, most)
        for settled in (np.clip(target, least, most), furthest):
            if settled.tobytes() not in seen:
                seen.add(settled.tobytes())
                yield one_hot[settled]


def why_uncorrected(marks: Sequence[Mark], in_slice: bool) -> str:
    """For labels none of which can correct a figure."""
    if used_as(marks, *MEASURES_ERRORS):
        return f"No usable labelled item has a verdict. Run again, or label this run: {DRAW}."
    if used_as(marks, Use.UNKNOWN):
        return f"It is not known how the labelled items were chosen. Say how with `--drawn`, or use {DRAW}."
    if marks:
        return f"Dev items and known failures are the only labels, and would bias it. Draw others: {DRAW}."
    where = "in this slice, where the judge may err differently" if in_slice else "for it"
    return f"There are no expert labels {where}. Draw some with {DRAW}, or use `youden labels import`."


def _subject(r: Reference) -> tuple[str, str, str, str]:
    return r.system, r.system_b or "", r.case_id, r.run


def _sort_key(r: Reference) -> tuple[object, ...]:
    return (*_subject(r), r.current, r.population, r.drawn, r.item, r.label or "", r.weight)
