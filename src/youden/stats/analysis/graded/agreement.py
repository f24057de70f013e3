"""The judge against the experts, and the experts against each other, on pairs and on levels."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from youden.records.estimates import Estimate
from youden.records.figures import Agreement
from youden.records.references import Reference
from youden.settings.statistics import StatisticsSettings
from youden.stats import methods
from youden.stats.alpha import Scale, alpha_of
from youden.stats.analysis.agreement import agreement_row
from youden.stats.analysis.columns import Use
from youden.stats.analysis.comparisons import merge_orders, references_by_pair
from youden.stats.analysis.graded.collapse import collapsed_reference
from youden.stats.analysis.graded.marks import (
    Mark,
    distinct,
    evidence,
    graded,
    marks_of,
    ranks_of,
    settlements,
    unseen_weights,
    weights_of,
)
from youden.stats.analysis.study import Criterion
from youden.stats.effective import Floats, tally
from youden.stats.intervals import clipped, complement, hull
from youden.stats.methods import Method
from youden.stats.ordinal import Weighting, kappa_of
from youden.stats.proportion import Share, share
from youden.stats.ranking import WORTH
from youden.stats.resampling import Resample, Statistic, bundles, summed

EXPERTS = Method("experts' labels, two by two", "The items that several experts labelled are typical.")
AS_LABELLED = "The classes are mixed as in the labelled set, which was chosen by label."
DECISIVE = "It counts each verdict against each vote, where both name a winner."


def agreement_of(
    criterion: Criterion, references: Sequence[Reference], *, system: str | None, options: StatisticsSettings
) -> Agreement:
    """The row for the references that involve one system, or for all of them if `system` is None."""
    own = [r for r in references if system is None or system in (r.system, r.system_b)]
    if criterion.kind == "pairwise":
        systems = list(dict.fromkeys(name for r in own for name in (r.system, r.system_b) if name))
        own = [r for turned in references_by_pair(own, systems).values() for r in turned]
    row = Agreement(system=system, criterion=criterion.name)
    return measure(row, criterion, marks_of(criterion, own), options)


def measure(
    row: Agreement, criterion: Criterion, marks: Sequence[Mark], options: StatisticsSettings
) -> Agreement:
    """The row, with its figures filled in."""
    if not (marks := evidence(marks)):
        return row
    if criterion.pass_level is not None:
        references = [collapsed_reference(mark.reference, criterion) for mark in marks]
        binary = agreement_row(criterion.name, references, system=None, options=options)
        errors = ("sensitivity", "specificity", "youden", "false_pass_rate", "false_fail_rate")
        row = replace(row, **{name: getattr(binary, name) for name in errors})
    counted = distinct(graded(marks) or marks)
    disputes = sum(mark.disputed for mark in counted)
    row = replace(row, labels=len(counted) - disputes, disputes=disputes)
    row = _among_experts(row, criterion, marks, options.confidence)
    return _with_judge(row, criterion, graded(marks), options) if row.labels and graded(marks) else row


def _scales(criterion: Criterion) -> tuple[Weighting, Scale]:
    return ("quadratic", "ordinal") if criterion.kind == "ordinal" else ("unweighted", "nominal")


def _with_judge(
    row: Agreement, criterion: Criterion, marks: Sequence[Mark], options: StatisticsSettings
) -> Agreement:
    ranks = ranks_of(criterion)
    size, weights = len(ranks), weights_of(marks)
    weights /= weights.mean()
    case = bundles([mark.case_id for mark in marks])
    verdicts = np.eye(size)[[mark.verdict or 0 for mark in marks]] * weights[:, None]
    unseen = np.diag(np.repeat(unseen_weights(marks, weights, size), size)).reshape(-1, size, size)
    resamples = [
        Resample(summed(case, verdicts[:, :, None] * labels[:, None, :]), unseen, options.confidence)
        for labels in settlements(marks, size)
    ]
    method = methods.AGREEMENT_UNKNOWN if marks[0].use == Use.UNKNOWN else methods.AGREEMENT
    method = method.also(methods.DISPUTES, row.disputes > 0)
    mixed = method.also(AS_LABELLED, any(mark.use == Use.BY_LABEL for mark in marks))

    def bounded(statistic: Statistic) -> Share | None:
        centre, *others = (resample.limits(statistic) for resample in resamples)
        return centre and hull(centre, filter(None, others))

    weighting, scale = _scales(criterion)
    confusion = np.zeros((size, size), dtype=int)
    for mark in distinct(marks):
        confusion[mark.verdict, mark.least] += not mark.disputed
    shown = [ranks.index(name) for name in criterion.classes]
    row = replace(
        row,
        kappa=_of(mixed, bounded(lambda tables: kappa_of(tables, weighting))),
        alpha=_of(mixed, bounded(lambda tables: alpha_of(tables + tables.transpose(0, 2, 1), scale))),
        classes=criterion.classes,
        confusion=tuple(map(tuple, confusion[np.ix_(shown, shown)].tolist())),
    )
    if criterion.kind == "ordinal":
        exact = bounded(lambda tables: np.trace(tables, axis1=1, axis2=2) / tables.sum(axis=(1, 2)))
        return replace(row, accuracy=_of(mixed, exact))

    def given(tables: Floats, label: int) -> Floats:
        """The judge's score for a, a tie counting half, where the experts gave this label."""
        score: Floats = tables[:, :, label] @ WORTH / tables[:, :, label].sum(axis=1)
        return score

    def upheld(tables: Floats, verdict: int) -> Floats:
        """Where experts named a winner, the share of this verdict; 2 is theirs and 0 the other output."""
        named: Floats = tables[:, :, [0, 2]].sum(axis=(1, 2))
        return np.asarray((tables[:, verdict, 2] + tables[:, 2 - verdict, 0]) / named)

    for_b, right = bounded(lambda tables: given(tables, 0)), bounded(lambda tables: upheld(tables, 2))
    flips = [merge_orders(mark.reference.grades).flipped for mark in marks]
    known = np.array([flipped is not None for flipped in flips])
    flipped = tally(np.array(flips, dtype=bool)[known], weights[known], case[known], options.confidence)
    verdicts_given = [[grade.verdict for grade in mark.reference.grades] for mark in marks]
    return replace(
        row,
        sensitivity=_of(method, bounded(lambda tables: given(tables, 2))),
        specificity=_of(method, for_b and complement(for_b)),
        youden=_of(method, bounded(lambda tables: given(tables, 2) - given(tables, 0))),
        false_pass_rate=_of(method, bounded(lambda tables: upheld(tables, 0))),
        false_fail_rate=_of(method, right and complement(right)),
        flip_rate=_of(method, share(*flipped, options.confidence) if flipped.m else None),
        accuracy=_of(method.also(DECISIVE), _decisive(marks, verdicts_given, options.confidence)),
    )


def _among_experts(
    row: Agreement, criterion: Criterion, marks: Sequence[Mark], confidence: float
) -> Agreement:
    """From the raters' own labels: the final label is better than any one, and would flatter the judge."""
    if not (marks := [mark for mark in marks if len(mark.reference.ratings) > 1]):
        return row
    ranks = ranks_of(criterion)
    size, weights = len(ranks), weights_of(marks)
    weights /= weights.mean()
    # For each item: rater by later rater; alpha's coincidences; and, if it has a verdict, rater by rater
    # again and judge by rater.
    tables = np.zeros((len(marks), 4, size, size))
    for table, mark in zip(tables, marks, strict=True):
        table[:] = _rater_tables(
            [ranks.index(r) for _, r in sorted(mark.reference.ratings.items())], mark.verdict, size
        )
    heavy = unseen_weights(marks, weights, size)
    unseen = np.array([heavy[j] * _rater_tables([a, b], j, size) for j, a, b in np.ndindex(size, size, size)])
    rows = summed(bundles([mark.case_id for mark in marks]), tables * weights[:, None, None, None])
    resample = Resample(rows, unseen, confidence)
    weighting, scale = _scales(criterion)
    method = EXPERTS.also(AS_LABELLED, any(mark.use == Use.BY_LABEL for mark in marks))
    gap = resample.limits(lambda t: kappa_of(t[:, 2], weighting) - kappa_of(t[:, 3], weighting))
    row = replace(
        row,
        expert_kappa=_of(method, resample.limits(lambda t: kappa_of(t[:, 0], weighting))),
        expert_alpha=_of(method, resample.limits(lambda t: alpha_of(t[:, 1], scale))),
        kappa_gap=gap and method.of(gap),
    )
    if criterion.kind == "ordinal":
        return row
    return replace(row, expert_accuracy=_of(method.also(DECISIVE), _decisive(marks, None, confidence)))


def _rater_tables(ratings: Sequence[int], verdict: int | None, size: int) -> Floats:
    given = np.eye(size)[ratings]
    couples = (given.cumsum(axis=0) - given).T @ given
    tables = np.zeros((4, size, size))
    tables[0] = couples / couples.sum()
    tables[1] = (couples + couples.T) / (len(ratings) - 1)
    if verdict is not None:
        tables[2], tables[3, verdict] = tables[0], given.mean(axis=0)
    return tables


def _decisive(
    marks: Sequence[Mark], verdicts: Sequence[Sequence[str | None]] | None, confidence: float
) -> Share | None:
    """How often a verdict and a vote, or else two votes, name the same winner where both name one."""
    counts = np.zeros((len(marks), 2))
    for place, mark in enumerate(marks):
        votes = tuple(mark.reference.ratings.values()) or (mark.reference.label,)
        a, b = votes.count("a"), votes.count("b")
        if verdicts is None:
            counts[place] = (a * (a - 1) + b * (b - 1)) / 2, a * b
        else:
            for_a, for_b = verdicts[place].count("a"), verdicts[place].count("b")
            counts[place] = for_a * a + for_b * b, for_a * b + for_b * a
    mass = counts.sum(axis=1) * weights_of(marks)
    if not (some := mass > 0).any():
        return None
    cases = bundles([mark.case_id for mark in marks])[some]
    agreed = tally(counts[some, 0] / counts[some].sum(axis=1), mass[some], cases, confidence)
    return share(*agreed, confidence)


def _of(method: Method, limits: Share | None) -> Estimate | None:
    return limits and method.of(clipped(*limits, floor=-1))
