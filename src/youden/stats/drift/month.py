"""A month's pass rate, twice: from its own labels, and from the error rates of the labels before them."""

from collections.abc import Sequence

from youden.records.estimates import Estimate
from youden.stats import methods
from youden.stats.acceptance.sample import Row
from youden.stats.confusion import confusion
from youden.stats.effective import Tally, tally
from youden.stats.intervals import hull
from youden.stats.proportion import Share, share
from youden.stats.stratified import Stratum, post_stratified
from youden.stats.transport import rogan_gladen


def month_rates(
    own: Sequence[Row], older: Sequence[Row], judged: Tally | None, confidence: float
) -> tuple[Estimate | None, Estimate | None, Estimate | None]:
    """Raw, from `own` and from `older`. Without `judged`, only the labelled outputs have verdicts."""
    own = [row for row in own if row.verdict]
    if not own:
        return None, None, None
    passes = judged or _tally(own, [row.verdict == "pass" for row in own])

    def from_own(dispute: float) -> Share:
        def passed(rows: Sequence[Row]) -> Tally:
            return _tally(rows, [dispute if row.label is None else row.label == "pass" for row in rows])

        if judged is None:
            return share(*passed(own), confidence)
        sizes = {"pass": judged.k, "fail": judged.m - judged.k}
        strata = [Stratum(size, *passed([r for r in own if r.verdict == v])) for v, size in sizes.items()]
        return post_stratified(strata, confidence)

    known = [row for row in older if row.verdict and row.label]
    errors = confusion(
        [row.verdict == "pass" for row in known],
        [row.label == "pass" for row in known],
        [row.weight for row in known],
        [row.case for row in known],
    )
    carried = rogan_gladen(passes, errors, confidence)
    method = methods.STRATIFIED if judged else methods.LABELS_ALONE
    return (
        methods.JUDGE.of(share(*passes, confidence)),
        method.of(hull(from_own(0.5), map(from_own, (0.0, 1.0)))),
        methods.CARRIED.of(carried) if carried else None,
    )


def _tally(rows: Sequence[Row], hits: Sequence[float]) -> Tally:
    return tally(hits, [row.weight for row in rows], [row.case for row in rows])
