"""A binary criterion's verdicts and labels as columns, in an order that does not depend on the rows'."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from youden.records.items import NO_SLICE
from youden.records.references import Reference
from youden.records.verdicts import Grade
from youden.stats.analysis.study import Criterion, Study, Unit
from youden.stats.effective import Floats, pooled

Codes = NDArray[np.int64]
Mask = NDArray[np.bool_]

PASS, FAIL, UNGRADED = 1, 0, -1
_CODES: Mapping[str | None, int] = {"pass": PASS, "fail": FAIL, None: UNGRADED}
_QUOTES: Mapping[bool | None, int] = {True: 1, False: 0, None: -1}
_NO_UNIT = Unit()


class Use(IntEnum):
    """What a label can be used for, given how it was chosen."""

    FRESH = 0  # a probability sample of the outputs being reported on
    EARLIER = 1  # a probability sample of other outputs
    BY_LABEL = 2  # representative only within its expert class
    UNKNOWN = 3
    LEFT_OUT = 4  # tuned on, or hand-picked


def use_of(reference: Reference) -> Use:
    if reference.split == "dev" or reference.drawn == "known-failure":
        return Use.LEFT_OUT
    if reference.drawn in ("by-label", "unknown"):
        return Use.BY_LABEL if reference.drawn == "by-label" else Use.UNKNOWN
    return Use.FRESH if reference.current else Use.EARLIER


@dataclass(frozen=True)
class _Table:
    system: Codes
    case: Codes
    key: Codes  # the case and the run
    verdict: Codes
    votes: Codes  # how many of a panel's members passed it
    text: Codes  # equal for identical items; 0 if not known
    slices: Codes  # a column for each slice column

    def __len__(self) -> int:
        return len(self.key)

    def where(self, rows: Mask | Codes) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def split(self, codes: Codes, count: int) -> list[Self]:
        """The rows with each code from 0 up to `count`."""
        order = np.argsort(codes, kind="stable")
        edges = np.searchsorted(codes[order], np.arange(count + 1))
        return [self.where(order[edges[code] : edges[code + 1]]) for code in range(count)]


@dataclass(frozen=True)
class Outputs(_Table):
    quote: Codes  # 1 if found in the text, 0 if not, -1 if there was none


@dataclass(frozen=True)
class Labels(_Table):
    value: Floats  # 1 for a pass; in an open dispute, the share of raters who passed it
    disputed: Mask
    weight: Floats
    use: Codes
    pool: Codes  # weights compare only within a pool
    identity: Codes  # equal where one labelled item was drawn from several sets of outputs
    raters: Codes  # two columns: the two raters who labelled most, of those who saw this item
    members: Codes  # a column for each member of a panel

    def used_as(self, *uses: Use) -> "Labels":
        return self.where(np.isin(self.use, uses))

    def graded(self) -> "Labels":
        return self.where(self.verdict != UNGRADED)

    def distinct(self) -> "Labels":
        return self.where(np.unique(self.identity, return_index=True)[1])

    def resolutions(self) -> Iterator["Labels"]:
        """The extreme ways to settle the open disputes: those of each verdict all passed, or all failed."""
        if not self.disputed.any():
            return
        for of_passed in (0.0, 1.0):
            for of_others in (0.0, 1.0):
                settled = np.where(self.verdict == PASS, of_passed, of_others)
                yield replace(self, value=np.where(self.disputed, settled, self.value))

    def pooled_weights(self) -> Floats:
        return pooled(self.weight, self.pool)


@dataclass(frozen=True)
class Sample:
    """One system's outputs and labels, in all or in one slice."""

    system: str
    outputs: Outputs
    labels: Labels


class Coder:
    """Numbers the cases, runs and slices in sorted order, the same for outputs and for labels."""

    def __init__(self, study: Study, grades: Sequence[Grade], references: Sequence[Reference]) -> None:
        self._study = study
        self._grades, self._references = grades, references
        self._systems = _numbered(study.systems)
        self._cases = _numbered(sorted({row.case_id for row in grades} | {row.case_id for row in references}))
        self._runs = _numbered(sorted({row.run for row in grades} | {row.run for row in references}))
        find = study.units.get
        self._units = [find((g.system, g.case_id, g.run), _NO_UNIT) for g in grades] if study.units else []
        self.slices = {
            column: _numbered(sorted({unit.slices.get(column, NO_SLICE) for unit in self._units}))
            for column in study.slice_columns
        }

    def outputs(self) -> Outputs:
        grades, units = self._grades, self._units
        texts = (unit.text for unit in units) if units else (None for _ in grades)
        table = Outputs(
            **self._places(grades),
            verdict=_codes(_CODES[grade.verdict] for grade in grades),
            votes=_codes(grade.votes.count("pass") for grade in grades),
            text=_codes(map(_text_code, texts, (grade.item for grade in grades))),
            slices=self._slice_codes([unit.slices for unit in units], len(grades)),
            quote=_codes(_QUOTES[grade.quote_found] for grade in grades),
        )
        return table.where(np.lexsort((table.verdict, table.key, table.system)))

    def labels(self, members: int = 0, *, need_grades: bool = True) -> Labels:
        """A label whose item the judge was never shown is left out, unless the judge is not needed."""
        rows = [
            (reference, grade)
            for reference, grade in self._with_grades()
            if not need_grades or (grade is not None and grade.reason != "not-asked")
        ]
        rows.sort(key=lambda row: _sort_key(row[0]))
        references = [reference for reference, _ in rows]
        votes = [grade.votes if grade else () for _, grade in rows]
        units = [
            self._study.units.get((r.system, r.case_id, r.run), _NO_UNIT) if r.current else _NO_UNIT
            for r in references
        ]
        uses = [use_of(reference) for reference in references]
        pools = ((r.system, r.population, r.current, use) for r, use in zip(references, uses, strict=True))
        cast = (_CODES[each[m]] if m < len(each) else UNGRADED for each in votes for m in range(members))
        return Labels(
            **self._places(references),
            verdict=_codes(_CODES[grade.verdict] if grade else UNGRADED for _, grade in rows),
            votes=_codes(each.count("pass") for each in votes),
            text=_codes(_text_code(None, reference.item) for reference in references),
            slices=self._slice_codes(
                [unit.slices or r.slices for unit, r in zip(units, references, strict=True)], len(rows)
            ),
            value=np.array([_value(reference) for reference in references], dtype=float),
            disputed=np.array([reference.label is None for reference in references], dtype=bool),
            weight=np.array([reference.weight for reference in references], dtype=float),
            use=_codes(uses),
            pool=_first_seen(pools),
            identity=_first_seen((r.system, r.case_id, r.run, r.item or r.population) for r in references),
            raters=_two_raters(references),
            members=_codes(cast).reshape(len(rows), members),
        )

    def _with_grades(self) -> Iterator[tuple[Reference, Grade | None]]:
        wanted = {(r.system, r.case_id, r.run) for r in self._references if r.current and not r.grades}
        in_run = (
            {key: g for g in self._grades if (key := (g.system, g.case_id, g.run)) in wanted}
            if wanted
            else {}
        )
        for r in self._references:
            own = in_run.get((r.system, r.case_id, r.run)) if r.current else None
            yield r, r.grades[0] if r.grades else own

    def _places(self, rows: Sequence[Grade] | Sequence[Reference]) -> dict[str, Codes]:
        systems, cases, runs = self._systems, self._cases, self._runs
        case = _codes([cases[row.case_id] for row in rows])
        run = _codes([runs[row.run] for row in rows]) if len(runs) > 1 else 0
        system = _codes([systems.get(row.system, -1) for row in rows])
        return {"system": system, "case": case, "key": case * len(runs) + run}

    def _slice_codes(self, rows: Sequence[Mapping[str, str]], count: int) -> Codes:
        codes = np.full((count, len(self.slices)), -1, dtype=np.int64)
        for place, (column, values) in enumerate(self.slices.items()):
            codes[: len(rows), place] = [values.get(row.get(column, NO_SLICE), -1) for row in rows]
        return codes


def grades_of(study: Study, criterion: Criterion) -> Sequence[Grade]:
    """Left to experts, a criterion has every known output, and no verdict on any."""
    if not criterion.experts_only:
        return criterion.grades
    keys = study.units.keys() or {(r.system, r.case_id, r.run) for r in criterion.references if r.current}
    return [Grade(criterion=criterion.name, system=s, case_id=c, run=r, verdict=None) for s, c, r in keys]


def _numbered(values: Iterable[str]) -> dict[str, int]:
    return {value: number for number, value in enumerate(values)}


def _codes(values: Iterable[int]) -> Codes:
    return np.fromiter(values, dtype=np.int64)


def _first_seen(values: Iterable[tuple[Any, ...]]) -> Codes:
    seen: dict[tuple[Any, ...], int] = {}
    return _codes(seen.setdefault(value, len(seen)) for value in values)


def _text_code(text: str | None, item: str) -> int:
    """The item's hash also covers the context, which can differ between systems whose outputs do not."""
    return 0 if text is None and not item else hash((text, item))


def _sort_key(r: Reference) -> tuple[str | bool | float, ...]:
    return r.system, r.case_id, r.run, not r.current, r.population, r.drawn, r.item, r.label or "", r.weight


def _value(reference: Reference) -> float:
    if reference.label is not None:
        return float(reference.label == "pass")
    ratings = list(reference.ratings.values())
    return ratings.count("pass") / len(ratings) if ratings else 0.5


def _two_raters(references: Sequence[Reference]) -> Codes:
    """A further rater is often called only to break a tie, and would make the experts look worse."""
    counts = Counter(rater for reference in references for rater in reference.ratings)
    rank = _numbered(sorted(counts, key=lambda rater: (-counts[rater], rater)))
    codes = np.full((len(references), 2), UNGRADED, dtype=np.int64)
    for row, reference in enumerate(references):
        if len(reference.ratings) > 1:
            first, second, *_ = sorted(reference.ratings, key=rank.__getitem__)
            codes[row] = _CODES[reference.ratings[first]], _CODES[reference.ratings[second]]
    return codes
