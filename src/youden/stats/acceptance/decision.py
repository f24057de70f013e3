"""Accept a judge, reject it, or ask for more labels.

Acceptance takes exact one-sided 95% bounds, with every open dispute counted against the judge. Rejection
takes a whole 95% interval on the wrong side, with every dispute counted for it.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from math import ceil, log
from typing import Literal

from youden.records.calibration import Acceptability, Check, Decision, Measure
from youden.records.estimates import Estimate
from youden.records.figures import Agreement
from youden.settings.acceptance import Acceptance
from youden.stats.acceptance.sample import Row
from youden.stats.acceptance.words import explain
from youden.stats.confusion import Confusion, Passed, confusion
from youden.stats.effective import tally
from youden.stats.proportion import Share, share

Scale = Literal["binary", "pairs", "levels"]
# The figures at a confidence, strict or not, from so many times the labels.
Figures = Callable[[float, bool, float], dict[Measure, Share]]

ONE_SIDED = 0.90
MAX_GROWTH = 50


def decide(
    rows: Sequence[Row], scale: Scale, agreement: Agreement, limits: Acceptance, max_ungraded: float = 0.05
) -> Decision:
    """`agreement` gives the kappas of the same items. "levels" is an ordinal criterion with no pass level."""
    graded = [row for row in rows if row.verdict is not None]
    settled = [row for row in graded if row.label is not None]
    checks = _kappa_checks(agreement, limits, scale)
    if scale != "levels":
        checks = [*_error_checks(graded, scale, limits), *checks]
    if scale == "pairs" and graded:
        checks.append(_flip_check(graded, limits))
    trusted = len(rows) - len(graded) <= max_ungraded * len(rows)
    outcome: Acceptability = "not-enough-labels"
    if any(check.outcome == "failed" for check in checks):
        outcome = "rejected"
    elif trusted and all(check.outcome == "clear" for check in checks):
        outcome = "accepted"
    failures = sum(row.label in (("a", "b") if scale == "pairs" else ("fail",)) for row in settled)
    more_failures = more_labels = None
    if outcome == "not-enough-labels" and scale != "levels":
        if not failures:
            more_failures = flawless_failures(limits.max_false_pass)
        elif (more_failures := _more_failures(_figures(settled, scale), failures, limits)) is not None:
            more_labels = ceil(more_failures * len(settled) / failures)
    decision = Decision(
        outcome=outcome,
        message="",
        checks=tuple(checks),
        usual_rule=_usual_rule(checks, agreement, limits),
        labels=len(settled),
        failures=failures,
        disputes=len(graded) - len(settled),
        ungraded=len(rows) - len(graded),
        more_failures=more_failures,
        more_labels=more_labels,
    )
    return explain(decision, pairs=scale == "pairs", trusted=trusted)


def flawless_failures(limit: float) -> int | None:
    """The expert failures that a judge must catch, every one, to put its bound under the limit."""
    if limit <= 0:
        return None
    return ceil(log((1 - ONE_SIDED) / 2) / log(1 - limit)) if limit < 1 else 1


def _error_checks(graded: Sequence[Row], scale: Scale, limits: Acceptance) -> list[Check]:
    shown = _figures([row for row in graded if row.label is not None], scale)(0.95, False, 1)
    worst = _figures(_resolved(graded, kindly=False), scale)(ONE_SIDED, True, 1)
    best = _figures(_resolved(graded, kindly=True), scale)(0.95, False, 1)
    checks = []
    for measure, limit in _limits(limits).items():
        if measure not in shown:
            checks.append(Check(measure=measure, limit=limit, estimate=None, outcome="open"))
            continue
        checks.append(
            Check(
                measure=measure,
                limit=limit,
                estimate=Estimate(*shown[measure], "held-out labels"),
                bound=worst[measure].high if measure == "false_pass_rate" else worst[measure].low,
                outcome=_outcome(measure, limit, worst[measure], best[measure]),
            )
        )
    # A judge that is plainly blind to one system's faults is not saved by the others.
    systems = list(dict.fromkeys(row.system for row in graded))
    for system in systems if len(systems) > 1 else ():
        own = _resolved([row for row in graded if row.system == system], kindly=True)
        for measure, found in _figures(own, scale)(1 - 0.05 / len(systems), False, 1).items():
            if _outcome(measure, limit := _limits(limits)[measure], found, found) == "failed":
                estimate = Estimate(*found, "held-out labels, allowing for the number of systems")
                checks.append(
                    Check(measure=measure, system=system, limit=limit, estimate=estimate, outcome="failed")
                )
    return checks


def _limits(limits: Acceptance) -> dict[Measure, float]:
    return {"false_pass_rate": limits.max_false_pass, "youden": limits.min_youden}


def _outcome(measure: Measure, limit: float, worst: Share, best: Share) -> Literal["clear", "open", "failed"]:
    if measure in ("youden", "kappa"):
        return "failed" if best.high < limit else "clear" if worst.low >= limit else "open"
    return "failed" if best.low > limit else "clear" if worst.high <= limit else "open"


def _resolved(rows: Sequence[Row], *, kindly: bool) -> list[Row]:
    """With each open dispute settled for the judge, or against it."""
    against = {"pass": "fail", "fail": "pass", "a": "b", "b": "a", "tie": "a"}
    return [
        row if row.label else row._replace(label=row.verdict if kindly else against[row.verdict or ""])
        for row in rows
    ]


def _figures(rows: Sequence[Row], scale: Scale) -> Figures:
    rows = [row for row in rows if row.label != "tie"]
    weights, cases = [row.weight for row in rows], [row.case for row in rows]
    # A pair has a J for each side, as if that side's win were a pass. A tie is then half a mistake.
    tables = [
        confusion([row.verdict == side for row in rows], [row.label == side for row in rows], weights, cases)
        for side in (("a", "b") if scale == "pairs" else ("pass",))
    ]
    wrong = tables[0].bad
    if scale == "pairs":
        wrong = Passed(*tally([row.verdict not in (row.label, "tie") for row in rows], weights, cases))

    def at(confidence: float, strict: bool, times: float) -> dict[Measure, Share]:
        found: dict[Measure, Share] = {}
        if wrong.m > 0:
            found["false_pass_rate"] = _grown(wrong, times).limits(confidence, strict)
        if tables[0].has_both_classes:
            grown = [Confusion(_grown(t.good, times), _grown(t.bad, times), t.balance) for t in tables]
            sides = [table.youden(confidence, strict) for table in grown]
            found["youden"] = Share(*(sum(ends) / len(sides) for ends in zip(*sides, strict=True)))
        return found

    return at


def _grown(counted: Passed, times: float) -> Passed:
    return Passed(counted.k * times, counted.m * times, counted.tilt)


def _more_failures(figures: Figures, failures: int, limits: Acceptance) -> int | None:
    """How many would settle both limits, if the judge went on as it has. None if it is too near one."""

    def settled(extra: int) -> bool:
        times = 1 + extra / failures
        worst, best = figures(ONE_SIDED, True, times), figures(0.95, False, times)
        outcomes = [
            _outcome(m, limit, worst[m], best[m]) for m, limit in _limits(limits).items() if m in best
        ]
        return "failed" in outcomes or outcomes == ["clear", "clear"]

    most = max(failures * MAX_GROWTH, 1000)
    return bisect_left(range(most), True, key=settled) if settled(most) else None


def _kappa_checks(agreement: Agreement, limits: Acceptance, scale: Scale) -> list[Check]:
    checks = []
    if scale == "levels":
        kappa, limit = agreement.kappa, limits.min_youden
        found = Share(kappa.value, kappa.low, kappa.high) if kappa else Share(0, -1, 1)
        outcome = _outcome("kappa", limit, found, found)
        bound = kappa.low if kappa else None
        checks.append(Check(measure="kappa", limit=limit, estimate=kappa, bound=bound, outcome=outcome))
    if gap := agreement.kappa_gap:
        checks.append(_point_check("kappa_gap", limits.max_kappa_gap, gap))
    return checks


def _flip_check(graded: Sequence[Row], limits: Acceptance) -> Check:
    flipped, weights, cases = zip(*((row.flipped, row.weight, row.case) for row in graded), strict=True)
    flips = tally(flipped, weights, cases)
    return _point_check("flip_rate", limits.max_flips, Estimate(*share(*flips), "held-out pairs"))


def _point_check(measure: Measure, limit: float, found: Estimate) -> Check:
    """On a usual number of labels, even a flawless judge's interval would not be within such a limit."""
    point, interval = Share(found.value, found.value, found.value), Share(found.value, found.low, found.high)
    outcome = _outcome(measure, limit, point, interval)
    return Check(measure=measure, limit=limit, estimate=found, bound=found.value, outcome=outcome)


def _usual_rule(checks: Sequence[Check], agreement: Agreement, limits: Acceptance) -> bool | None:
    """Point values alone, and the judge's kappa with the settled label, which flatters it."""
    met = []
    for check in checks:
        if check.system is None and check.measure != "kappa_gap":
            if check.estimate is None:
                return None
            point = Share(*[check.estimate.value] * 3)
            met.append(_outcome(check.measure, check.limit, point, point) == "clear")
    if agreement.kappa and agreement.expert_kappa:
        met.append(agreement.expert_kappa.value - agreement.kappa.value <= limits.max_kappa_gap)
    return all(met)
