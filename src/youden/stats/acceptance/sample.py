"""Labelled items as acceptance and the drift tests see them: one verdict, one label and one weight each."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from youden.records.references import SAMPLED, Reference
from youden.stats.analysis.comparisons import merge_orders
from youden.stats.effective import kish


class Row(NamedTuple):
    verdict: str | None
    label: str | None
    weight: float
    case: str
    system: str  # of a pair, both
    flipped: bool = False


def counts(reference: Reference) -> bool:
    """Whether it can measure a judge: nobody has tuned on it, and nobody picked it by hand."""
    return reference.split == "held-out" and reference.drawn in (*SAMPLED, "by-label")


def subject(reference: Reference) -> str:
    return reference.system if reference.system_b is None else f"{reference.system} v {reference.system_b}"


def rows_of(references: Sequence[Reference]) -> list[Row]:
    rows = []
    for reference, weight in zip(references, pooled_weights(references), strict=True):
        verdict, flipped = reference.grades[0].verdict if reference.grades else None, False
        if reference.system_b is not None and reference.grades:
            comparison = merge_orders(reference.grades)
            verdict, flipped = comparison.verdict, bool(comparison.flipped)
        rows.append(Row(verdict, reference.label, weight, reference.case_id, subject(reference), flipped))
    return rows


def pooled_weights(references: Sequence[Reference]) -> list[float]:
    """Weights compare only within one set of outputs. Each set gets the weight of its effective size."""
    sets: dict[tuple[str, str, bool], list[int]] = defaultdict(list)
    for index, reference in enumerate(references):
        sets[subject(reference), reference.population, reference.drawn in SAMPLED].append(index)
    weights = np.array([reference.weight for reference in references], dtype=float)
    for members in sets.values():
        own = weights[members]
        weights[members] = own * (kish(own) / own.sum()) if own.min() < own.max() else 1.0
    return [float(weight) for weight in weights]


def collapsed(rows: Iterable[Row], passing: Sequence[str]) -> list[Row]:
    """Levels as pass and fail."""

    def side(level: str | None) -> str | None:
        return None if level is None else "pass" if level in passing else "fail"

    return [row._replace(verdict=side(row.verdict), label=side(row.label)) for row in rows]
