"""What a reader should know about a pairwise criterion's win rates."""

from collections.abc import Iterator, Mapping, Sequence

from youden.records.estimates import Estimate, Finding
from youden.records.pairs import WinRate
from youden.stats.analysis.cautions import MISQUOTES, about_ungraded
from youden.stats.analysis.comparisons import Comparison, Pair
from youden.stats.analysis.graded import findings as graded_findings
from youden.stats.analysis.study import Study
from youden.stats.effective import tally
from youden.stats.proportion import share

MANY_FLIPS = 0.25
SLOT_BIAS = 0.05  # a first-slot share this far from one half is worth a word


def is_over(row: WinRate, study: Study) -> bool:
    return row.ungraded / max(_total(row), 1) > study.options.max_ungraded


def findings(
    study: Study, criterion: str, rows: Sequence[WinRate], compared: Mapping[Pair, Sequence[Comparison]]
) -> Iterator[Finding]:
    comparisons = [comparison for pair in sorted(compared) for comparison in compared[pair]]
    if one_order := sum(comparison.one_order for comparison in comparisons):
        yield Finding(
            "one-order",
            f"On `{criterion}`, {one_order:,} of {len(comparisons):,} pairs were judged in one order only. A "
            "judge can favour a slot, so these count as ungraded, not as wins. Add the other order's "
            "verdicts or, if each verdict already merges two, set `order` to both.",
        )
    for row in rows:
        if row.ungraded > sum(c.one_order for c in compared.get((row.system_a, row.system_b), ())):
            opening = (
                f"On `{criterion}`, {row.ungraded:,} of {_total(row):,} pairs of {row.system_a} and "
                f"{row.system_b} are ungraded. With them, {row.system_a}'s raw win rate could be from "
                f"{row.worst_case:.1%} to {row.best_case:.1%}."
            )
            yield about_ungraded(opening, row.ungraded, _total(row), study.options.max_ungraded)
        yield from _changed_winner(row)
    yield from _position(criterion, comparisons, study.options.confidence)
    yield from graded_findings.disputes(criterion, sum(row.disputes for row in rows))
    quotes, missing = sum(c.quotes for c in comparisons), sum(c.misquotes for c in comparisons)
    if missing > MISQUOTES * quotes:
        yield Finding(
            "quotes-missing",
            f"On `{criterion}`, {missing / quotes:.0%} of the judge's quotes are in neither output. "
            "Read some of its explanations before trusting them.",
        )


def _position(criterion: str, comparisons: Sequence[Comparison], confidence: float) -> Iterator[Finding]:
    """Flips and slot bias are told apart: a noisy judge with no favourite slot flips too."""
    if picked := [comparison for comparison in comparisons if comparison.picks]:
        shares, picks, cases = zip(
            *((c.first_picks / c.picks, c.picks, c.case_id) for c in picked), strict=True
        )
        first = share(*tally(shares, picks, cases, confidence), confidence)
        if abs(first.value - 0.5) >= SLOT_BIAS and not first.low <= 0.5 <= first.high:
            yield Finding(
                "position-bias",
                f"On `{criterion}`, the judge picks the first slot {first.value:.1%} of the time. Judging "
                "both orders cancels that, but turns close pairs into ties. Try another judge if there are "
                "too many.",
                "note",
            )
    if known := [comparison for comparison in comparisons if comparison.flipped is not None]:
        flips = share(
            *tally([bool(c.flipped) for c in known], None, [c.case_id for c in known], confidence), confidence
        )
        if flips.low > MANY_FLIPS:
            yield Finding(
                "order-flips",
                f"On `{criterion}`, the judge changes its verdict with the order on {flips.value:.1%} of "
                "pairs, which count as ties. It cannot tell these pairs apart: sharpen the question, or "
                "try another judge.",
            )


def _changed_winner(row: WinRate) -> Iterator[Finding]:
    if row.raw is None or not (side := _side(row.raw)):
        return
    winner, loser = (row.system_a, row.system_b)[::side]

    def told(estimate: Estimate) -> str:
        value, *ends = (0.5 + side * (x - 0.5) for x in (estimate.value, estimate.low, estimate.high))
        return f"{value:.1%} ({min(ends):.1%} to {max(ends):.1%})"

    opening = (
        f"On `{row.criterion}`, the judge has {winner} beating {loser}, with a win rate of {told(row.raw)}."
    )
    if row.corrected and _side(row.corrected) == -side:
        yield Finding(
            "winner-reversed", f"{opening} Corrected, it loses: {told(row.corrected)}. Go by that figure."
        )
    elif row.corrected and not _side(row.corrected):
        settle = f"About {row.more_labels:,} more labels would settle it" if row.more_labels else "Label more"
        yield Finding(
            "winner-removed",
            f"{opening} Corrected, there is no reliable winner: {told(row.corrected)}. {settle}: `youden "
            "labels draw`.",
        )
    equal = row.length_controlled
    if equal and _side(equal) != side and not equal.low <= row.raw.value <= equal.high:
        yield Finding(
            "length-explains-win",
            f"{opening} At equal length it would be {told(equal)}. Check whether length should count.",
        )


def _side(estimate: Estimate) -> int:
    return (estimate.low > 0.5) - (estimate.high < 0.5)


def _total(row: WinRate) -> int:
    return row.wins + row.losses + row.ties + row.ungraded
