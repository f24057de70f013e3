"""The rows and findings of one pairwise criterion."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from youden.records.estimates import Estimate
from youden.records.figures import Agreement, Figures
from youden.records.pairs import WinRate
from youden.records.references import Reference
from youden.records.verdicts import Grade
from youden.stats import methods
from youden.stats.analysis.comparisons import Comparison, Pair, comparisons_by_pair, references_by_pair
from youden.stats.analysis.graded import findings as graded_findings
from youden.stats.analysis.graded import pair_findings
from youden.stats.analysis.graded.agreement import measure
from youden.stats.analysis.graded.correction import Judged, correct, raw_shares
from youden.stats.analysis.graded.marks import PAIR_RANKS, Mark, by_slice, evidence, marks_of, open_disputes
from youden.stats.analysis.graded.rankings import rankings
from youden.stats.analysis.study import Criterion, Study, Unit
from youden.stats.length import length_controlled
from youden.stats.methods import Method
from youden.stats.planning import labels_to_settle
from youden.stats.ranking import WORTH
from youden.stats.resampling import Ints

JUDGE = Method("judge's verdicts in both orders", methods.JUDGE.assumption)
EQUAL_LENGTH = Method(
    "judge's verdicts, regressed to equal length",
    "Length sways the judge alike for both systems, and earns nothing. No other error is allowed for.",
)
ONE_ORDER = "The judge saw each pair in one order only, so no win can be confirmed. Judge both orders."
_NO_UNIT = Unit()


class _Contest(Struct, frozen=True, gc=False):
    """A comparison, with what is known of its two outputs."""

    comparison: Comparison
    a: Unit
    b: Unit

    @property
    def slices(self) -> Mapping[str, str]:
        return self.a.slices or self.b.slices

    @property
    def identical(self) -> bool:
        return self.a.text is not None and self.a.text == self.b.text


def pairwise_figures(study: Study, criterion: Criterion) -> Figures:
    compared = _comparisons(study, criterion)
    labelled = references_by_pair(_with_grades(criterion), study.systems)
    pairs = [pair for pair in combinations(study.systems, 2) if pair in compared or pair in labelled]
    find = study.units.get
    contests = {
        (a, b): [
            _Contest(c, find((a, c.case_id, c.run), _NO_UNIT), find((b, c.case_id, c.run), _NO_UNIT))
            for c in compared.get((a, b), ())
        ]
        for a, b in pairs
    }
    marks = {pair: marks_of(criterion, labelled.get(pair, ()), study) for pair in pairs}
    every_mark = [mark for pair in pairs for mark in marks[pair]]

    figures = _rows(study, criterion, contests, marks)
    if len(study.systems) > 2:
        figures.extend(rankings(study, criterion, compared, marks))
    figures.findings += pair_findings.findings(study, criterion.name, figures.win_rates, compared)
    for pooled in figures.agreement[-1:]:
        figures.findings += graded_findings.strength(pooled, pairwise=True)
    figures.too_many_ungraded = any(pair_findings.is_over(row, study) for row in figures.win_rates)

    slices: dict[str, list[str]] = {}
    for column in study.slice_columns:
        of_contests = {pair: by_slice(contests[pair], column) for pair in pairs}
        of_marks = {pair: by_slice(marks[pair], column) for pair in pairs}
        slices[column] = sorted({value for groups in of_contests.values() for value in groups})
        for value in slices[column]:
            inside = {pair: of_contests[pair][value] for pair in pairs}
            figures.extend(
                _rows(
                    study, criterion, inside, {pair: of_marks[pair][value] for pair in pairs}, value, column
                )
            )
    figures.findings += graded_findings.weak_slices(criterion.name, slices, every_mark)
    return figures


def _comparisons(study: Study, criterion: Criterion) -> dict[Pair, list[Comparison]]:
    """Left to experts, a criterion has every pair of known outputs, and no verdict on any."""
    if not criterion.experts_only:
        return comparisons_by_pair(criterion.grades, study.systems)
    keys = sorted(study.units)
    return {
        (a, b): [
            Comparison(case, run, None)
            for system, case, run in keys
            if system == a and (b, case, run) in study.units
        ]
        for a, b in combinations(study.systems, 2)
    }


def _with_grades(criterion: Criterion) -> Iterator[Reference]:
    """A label on this run's outputs that came without grades takes the run's own."""

    def key(row: Grade | Reference) -> tuple[str, ...]:
        return row.case_id, row.run, *sorted((row.system, row.system_b or ""))

    in_run: dict[tuple[str, ...], list[Grade]] = defaultdict(list)
    for grade in criterion.grades if any(r.current and not r.grades for r in criterion.references) else ():
        in_run[key(grade)].append(grade)
    for r in criterion.references:
        yield r if r.grades or not r.current else replace(r, grades=tuple(in_run[key(r)]))


def _rows(
    study: Study,
    criterion: Criterion,
    contests: Mapping[Pair, Sequence[_Contest]],
    marks: Mapping[Pair, Sequence[Mark]],
    slice: str | None = None,
    by: str | None = None,
) -> Figures:
    figures = Figures()
    for pair in contests:
        row = _win_rate(study, criterion, pair, contests[pair], marks[pair], slice is not None)
        figures.win_rates.append(replace(row, slice=slice, slice_by=by))
    pooled = [mark for some in marks.values() for mark in some]
    groups: list[tuple[str | None, str | None, Sequence[Mark]]] = [(None, None, pooled)]
    if len(marks) > 1 and slice is None:
        groups[:0] = [(a, b, some) for (a, b), some in marks.items()]
    for a, b, some in groups:
        if evidence(some):
            blank = Agreement(system=a, system_b=b, criterion=criterion.name, slice=slice, slice_by=by)
            figures.agreement.append(measure(blank, criterion, some, study.options))
    return figures


def _win_rate(
    study: Study,
    criterion: Criterion,
    pair: Pair,
    contests: Sequence[_Contest],
    marks: Sequence[Mark],
    in_slice: bool,
) -> WinRate:
    confidence = study.options.confidence
    comparisons = [contest.comparison for contest in contests]
    graded = [contest for contest in contests if contest.comparison.verdict is not None]
    verdicts = np.array([PAIR_RANKS.index(contest.comparison.verdict) for contest in graded], dtype=np.intp)
    cases = np.unique([contest.comparison.case_id for contest in graded], return_inverse=True)[1]
    total = 0 if criterion.experts_only else len(contests)
    judged = Judged(verdicts, cases, total - len(graded), np.array([c.identical for c in graded], dtype=bool))
    losses, ties, wins = np.bincount(verdicts, minlength=3).tolist()
    flips = Counter(comparison.flipped for comparison in comparisons)
    picks = sum(comparison.picks for comparison in comparisons)
    quotes = sum(comparison.quotes for comparison in comparisons)

    # The same text twice is a tie whatever anyone says, so its label tells nothing about the other pairs.
    known = {(c.comparison.case_id, c.comparison.run) for c in graded if c.identical}
    telling = [m for m in marks if not (m.reference.current and (m.case_id, m.reference.run) in known)]
    best = correct(criterion, judged, telling, study.options, in_slice)
    raw = next(map(JUDGE.of, raw_shares(criterion, judged, study.options)), None)
    corrected = best.method.of(best.shares[0]) if best.shares else None
    more = None
    if best.fresh and corrected and corrected.low <= 0.5 <= corrected.high:
        more = labels_to_settle(corrected, 0.5, best.labels, len(contests) - len(known), raw, confidence)
    unconfirmed = bool(comparisons) and all(comparison.one_order for comparison in comparisons)
    return WinRate(
        system_a=pair[0],
        system_b=pair[1],
        criterion=criterion.name,
        wins=wins,
        losses=losses,
        ties=ties,
        flips=flips[True],
        ungraded=judged.ungraded,
        position_consistency=flips[False] / (flips[False] + flips[True]) if flips.keys() - {None} else None,
        first_slot_share=sum(comparison.first_picks for comparison in comparisons) / picks if picks else None,
        raw=raw,
        corrected=corrected,
        reason=ONE_ORDER if unconfirmed else best.reason,
        length_controlled=_at_equal_length(graded, verdicts, cases, confidence),
        labels=best.labels,
        disputes=open_disputes(marks),
        worst_case=(wins + ties / 2) / total if total else None,
        best_case=(wins + ties / 2 + judged.ungraded) / total if total else None,
        quotes_missing=sum(comparison.misquotes for comparison in comparisons) / quotes if quotes else None,
        more_labels=more,
    )


def _at_equal_length(
    graded: Sequence[_Contest], verdicts: Ints, cases: Ints, confidence: float
) -> Estimate | None:
    lengths = np.array([(contest.a.length, contest.b.length) for contest in graded], dtype=float).reshape(
        -1, 2
    )
    if np.isnan(lengths).any():
        return None
    limits = length_controlled(WORTH[verdicts], lengths[:, 0], lengths[:, 1], cases, confidence)
    return limits and EQUAL_LENGTH.of(limits)
