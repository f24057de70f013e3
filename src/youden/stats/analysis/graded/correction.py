"""Corrected level shares and win rates, by the estimator that the labels' draw calls for."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from youden.settings.statistics import StatisticsSettings
from youden.stats import methods
from youden.stats.analysis.columns import Mask, Use
from youden.stats.analysis.correction import DRAW, MEASURES_ERRORS, prefers_fresh
from youden.stats.analysis.graded.marks import (
    Mark,
    distinct,
    graded,
    ranks_of,
    settlements,
    unseen_weights,
    used_as,
    weights_of,
    why_uncorrected,
)
from youden.stats.analysis.study import Criterion
from youden.stats.differences import mean_gain
from youden.stats.effective import Floats, kish, tally
from youden.stats.intervals import clipped, hull, with_unknown
from youden.stats.methods import Method
from youden.stats.ordinal import carried_means
from youden.stats.proportion import Share, share
from youden.stats.ranking import WORTH
from youden.stats.resampling import Ints, bundles, summed
from youden.stats.signed import signed_mean, signed_stratum, win_rate
from youden.stats.stratified import Stratum, post_stratified

SIGNED = Method(
    "labelled pairs, stratified on the verdict",
    "The labelled pairs were drawn by chance from these outputs. The judge may favour either system.",
)
CARRIED = Method(
    "confusion matrix undone",
    "For each expert label, the judge's verdicts fall here as they did among the labelled items.",
)
NO_TIES = "Experts saw no tie among those, and none is allowed for."


class Judged(NamedTuple):
    """The sampled items of one system or pair."""

    verdicts: Ints  # ranks, of the graded ones
    cases: Ints  # of the graded ones, numbered from zero
    ungraded: int = 0
    identical: Mask | None = None  # of graded pairs: those whose two outputs are the same text, and so a tie

    def differing(self) -> tuple["Judged", int]:
        """Without the identical pairs, and how many those are."""
        if self.identical is None:
            return self, 0
        kept = ~self.identical
        return Judged(self.verdicts[kept], self.cases[kept]), int(self.identical.sum())


class Corrected(NamedTuple):
    """One share for each level, or the first system's win rate."""

    shares: Sequence[Share] = ()
    method: Method = CARRIED
    labels: int = 0
    fresh: bool = False
    reason: str | None = None  # why there are no shares


def raw_shares(criterion: Criterion, judged: Judged, options: StatisticsSettings) -> list[Share]:
    """The judge's own figures, allowing for several runs of a case. There are none if it graded nothing."""
    verdicts, confidence = judged.verdicts, options.confidence
    if not len(verdicts):
        return []
    if criterion.kind == "pairwise":
        _, up, down, worth = signed_stratum(len(verdicts), verdicts - 1, None, judged.cases, confidence)
        return [win_rate(mean_gain(up - down, up + down, worth, confidence))]
    tallies = (
        tally(verdicts == rank, None, judged.cases, confidence) for rank in range(len(criterion.classes))
    )
    return [share(*each, confidence, options.strict) for each in tallies]


def correct(
    criterion: Criterion, judged: Judged, marks: Sequence[Mark], options: StatisticsSettings, in_slice: bool
) -> Corrected:
    if criterion.experts_only:
        if not (fresh := used_as(marks, Use.FRESH)):
            other = f"With no judge, only a random sample of these outputs will do. Draw one: {DRAW}."
            return Corrected(
                reason=other if used_as(marks, *MEASURES_ERRORS) else why_uncorrected(marks, in_slice)
            )
        alone = Judged(np.zeros(len(fresh), dtype=np.intp), np.arange(len(fresh)))
        return _from_fresh(criterion, alone, fresh, options)._replace(
            method=_noted(methods.LABELS_ALONE, fresh)
        )
    if not len(judged.verdicts):
        return Corrected(reason="The judge graded nothing. See why each item is ungraded, then run again.")
    if criterion.exact:
        best = Corrected(raw_shares(criterion, judged, options), methods.EXACT)
    elif judged.identical is not None and judged.identical.all():
        ties = judged._replace(verdicts=np.ones_like(judged.verdicts))
        best = Corrected(raw_shares(criterion, ties, options), methods.UNCHANGED)
    elif usable := graded(used_as(marks, *MEASURES_ERRORS)):
        best = _from_labels(criterion, judged, usable, options)
    else:
        return Corrected(reason=why_uncorrected(marks, in_slice))
    unknown = judged.ungraded / (judged.ungraded + len(judged.verdicts))
    return best._replace(
        shares=[with_unknown(part, unknown, options.confidence) for part in best.shares],
        method=best.method.also(methods.UNGRADED, unknown > 0),
    )


def _from_labels(
    criterion: Criterion, judged: Judged, marks: Sequence[Mark], options: StatisticsSettings
) -> Corrected:
    fresh = used_as(marks, Use.FRESH)
    if not fresh:
        return _carried(criterion, judged, marks, options)
    direct, others = _from_fresh(criterion, judged, fresh, options), len(marks) - len(fresh)
    if not others or (direct.shares and prefers_fresh(kish(weights_of(fresh)), others)):
        return direct
    carried = _carried(criterion, judged, marks, options)
    return carried if carried.shares else direct


def _noted(method: Method, marks: Sequence[Mark]) -> Method:
    return method.also(methods.DISPUTES, any(mark.disputed for mark in marks))


def _bounded(estimate: Callable[[Floats], Sequence[Share]], marks: Sequence[Mark], size: int) -> list[Share]:
    """With limits that hold however the open disputes are settled."""
    return [
        hull(centre, others) for centre, *others in zip(*map(estimate, settlements(marks, size)), strict=True)
    ]


def _from_fresh(
    criterion: Criterion, judged: Judged, marks: Sequence[Mark], options: StatisticsSettings
) -> Corrected:
    size, confidence = len(ranks_of(criterion)), options.confidence
    cases = len(np.unique(judged.cases))
    judged, identical = judged.differing()
    sizes = np.bincount(judged.verdicts, minlength=size)
    verdicts = np.array([mark.verdict or 0 for mark in marks])
    if sizes[np.bincount(verdicts, minlength=size) == 0].sum() > sizes.sum() / 2:
        return Corrected(reason=f"No labelled item has the verdicts that most items got. Draw more: {DRAW}.")
    weights = np.array([mark.reference.weight for mark in marks])
    case = np.unique([mark.case_id for mark in marks], return_inverse=True)[1]
    strata = [(int(sizes[rank]), rank, verdicts == rank) for rank in range(size) if sizes[rank]]

    def of_pair(labels: Floats) -> list[Share]:
        scores = labels @ (2 * WORTH - 1)
        parts = [
            signed_stratum(n, scores[rows], weights[rows], case[rows], confidence) for n, _, rows in strata
        ]
        return [win_rate(signed_mean(parts, confidence, options.strict, identical=identical, cases=cases))]

    def of_level(level: int, hits: Floats) -> Share:
        parts = [
            Stratum(n, *tally(hits[rows], weights[rows], case[rows], confidence)) for n, _, rows in strata
        ]
        limits = post_stratified(parts, confidence, options.strict, cases=cases)
        # A verdict with no labels is taken at its word, so that the shares add up to one. The limits do not.
        value = sum(
            n * (passes / labels if labels else rank == level)
            for (n, passes, labels), (_, rank, _) in zip(parts, strata, strict=True)
        )
        return clipped(value / len(judged.verdicts), limits.low, limits.high)

    if criterion.kind == "pairwise":
        shares, method = _bounded(of_pair, marks, size), SIGNED.also(methods.IDENTICAL, identical > 0)
    else:
        shares = _bounded(lambda labels: [of_level(*each) for each in enumerate(labels.T)], marks, size)
        method = methods.STRATIFIED
    return Corrected(shares, _noted(method, marks), len(marks), fresh=True)


def _carried(
    criterion: Criterion, judged: Judged, marks: Sequence[Mark], options: StatisticsSettings
) -> Corrected:
    ranks = ranks_of(criterion)
    judged, identical = judged.differing()
    size, weights, method = len(ranks), weights_of(marks), _noted(CARRIED, marks)
    scores = WORTH[None] if criterion.kind == "pairwise" else np.eye(size)
    seen = next(settlements(marks, size)).sum(axis=0) > 0
    unseen = unseen_weights(marks, weights, size)
    merge = np.eye(size)
    if criterion.kind == "pairwise" and not seen[1]:
        # Two true classes are left, and a judge's tie is half a verdict for each.
        merge, scores, unseen = np.column_stack([1 - WORTH, WORTH]), scores[:, ::2], np.full(2, unseen.max())
        seen[1], method = True, method.also(NO_TIES)
    if not seen.all():
        missing = ranks[int(seen.argmin())]
        return Corrected(
            reason=f"Experts gave no labelled item {missing!r}, so the judge's errors on it are unknown. "
            f"Label this run: {DRAW}."
        )
    of_cases = summed(bundles(judged.cases.tolist()), merge[judged.verdicts])
    verdicts = merge[[mark.verdict or 0 for mark in marks]] * weights[:, None]
    case = bundles([mark.case_id for mark in marks])
    centre, *others = (
        carried_means(
            of_cases,
            summed(case, verdicts[:, :, None] * (labels @ merge)[:, None]),
            unseen,
            scores,
            options.confidence,
        )
        for labels in settlements(marks, size)
    )
    if centre is None or not centre.fits:
        problem = "The labels do not fit this run: no mix of true classes would give these verdicts"
        if centre is None:
            problem = "On the labelled items the judge does not tell the classes apart"
        return Corrected(reason=f"{problem}. Label this run: {DRAW}.")
    anything = [Share(0.5, 0.0, 1.0)] * len(scores)
    ways = zip(centre.means, *(other.means if other else anything for other in others), strict=True)
    differing = len(judged.verdicts) / (len(judged.verdicts) + identical)
    shares = [Share(*(0.5 + (x - 0.5) * differing for x in hull(first, rest))) for first, *rest in ways]
    return Corrected(shares, method.also(methods.IDENTICAL, identical > 0), len(distinct(marks)))
