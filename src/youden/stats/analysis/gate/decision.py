"""The gate: pass, fail or inconclusive, from corrected intervals alone."""

from collections.abc import Callable

from msgspec.structs import replace

from youden.records.estimates import Estimate, Finding
from youden.records.figures import Figures, Gate, GateCheck, Outcome
from youden.stats.analysis.columns import Use, use_of
from youden.stats.analysis.gate.checks import list_checks
from youden.stats.analysis.gate.evidence import Evidence, gather
from youden.stats.analysis.study import Criterion, Study
from youden.stats.methods import DISPUTES
from youden.stats.planning import fresh_labels_to_settle, growth_to_settle, labels_to_settle, round_up

# A study this many times as large is no advice to give.
MAX_GROWTH = 100


def decide(study: Study, figures_at: Callable[[float], Figures]) -> tuple[Gate, list[Finding]]:
    """`figures_at(confidence)` analyses the study without its gate.

    The chance of an error is split evenly among the checks, so that all their intervals hold together.
    """
    confidence = study.options.confidence
    checks, findings = list_checks(study, study.gate, figures_at(confidence)) if study.gate else ([], [])
    if not checks:
        message = (
            "The gate checks nothing, so it cannot pass. Give it a `min_rate` or a `max_drop` that applies."
        )
        return Gate(outcome="inconclusive", confidence=confidence, checks=()), [
            *findings,
            Finding("gate-empty", message),
        ]
    if (count := sum(check.reason is None for check in checks)) > 1:
        confidence = 1 - (1 - confidence) / count
    criteria = {criterion.name: criterion for criterion in study.criteria}
    decided = tuple(
        check if check.reason else _decided(check, evidence, criteria[check.criterion], confidence)
        for check, evidence in zip(
            checks, gather(study, figures_at(confidence), checks, confidence), strict=True
        )
    )
    findings += [
        Finding("gate-ungraded", f"The gate's `{c.kind}` passes for {c.system} on {c.criterion}. {c.reason}")
        for c in decided
        if c.outcome == "pass" and c.reason and c.slice is None
    ]
    outcomes = {check.outcome for check in decided}
    unsure = "inconclusive" in outcomes or any(finding.code == "gate-unknown-slice" for finding in findings)
    outcome: Outcome = "fail" if "fail" in outcomes else "inconclusive" if unsure else "pass"
    return Gate(outcome=outcome, confidence=confidence, checks=decided), findings


def _decided(check: GateCheck, evidence: Evidence, criterion: Criterion, confidence: float) -> GateCheck:
    if (estimate := evidence.corrected) is None:
        return replace(check, reason=evidence.reason or "There is no corrected figure. Label some outputs.")
    check = replace(check, estimate=estimate)
    bar = check.limit if check.kind == "min_rate" else -check.limit
    ungraded = f"the ungraded items ({evidence.ungraded:.1%})"
    if estimate.high < bar:
        doubt = evidence.with_ungraded(estimate.high, 1.0) >= bar
        remark = f"It might not fail if {ungraded} all went its way." if doubt else None
        return replace(check, outcome="fail", reason=remark)
    if estimate.low < bar:
        check = _with_advice(check, evidence, estimate, bar, criterion, confidence)
        return replace(check, reason=" ".join(filter(None, (check.reason, criterion.blocked))))
    if criterion.blocked:
        return replace(check, reason=criterion.blocked)
    mend = "Run again to grade them, or mend what stops the judge."
    if evidence.with_ungraded(estimate.value, evidence.least) < bar:
        return replace(check, reason=f"It would fail if {ungraded} all went against it. {mend}")
    if evidence.with_ungraded(estimate.low, evidence.least) < bar:
        remark = f"It might not pass if {ungraded} all went against it, and the truth lay at its low limit."
        return replace(check, outcome="pass", reason=f"{remark} {mend}")
    return replace(check, outcome="pass")


def _with_advice(
    check: GateCheck,
    evidence: Evidence,
    estimate: Estimate,
    bar: float,
    criterion: Criterion,
    confidence: float,
) -> GateCheck:
    """What would be likely to settle a check whose interval holds its limit."""
    opening = "The interval holds the limit."
    if estimate.value > bar and evidence.ungraded < 1:
        # A pass must also outlast the worst case of the ungraded items.
        bar = (bar - evidence.ungraded * evidence.least) / (1 - evidence.ungraded)
        if estimate.value <= bar:
            advice = "No labels would make it pass until the ungraded items are graded. Run again."
            return replace(check, reason=f"{opening} {advice}")
    labels, cases = _needed(evidence, estimate, bar, criterion, confidence)
    labels *= evidence.labels_per_case
    if not labels and not cases:
        cause = "the earlier run's interval is too wide" if evidence.fixed else "the estimate is too near it"
        advice = f"No practical number of labels or cases would settle it: {cause}."
    else:
        wants = [f"{n:,} more {noun}{'s' * (n > 1)}" for n, noun in ((cases, "case"), (labels, "label")) if n]
        where = "" if check.slice is None else " in this slice"
        advice = f"About {' and '.join(wants)}{where} would be likely to settle it."
    if DISPUTES in (estimate.assumption or ""):
        advice += " Adjudicate the open disputes first: that may be enough."
    return replace(check, reason=f"{opening} {advice}", more_labels=labels or None, more_cases=cases or None)


def _needed(
    evidence: Evidence, estimate: Estimate, bar: float, criterion: Criterion, confidence: float
) -> tuple[int, int]:
    """More labels and more cases. Labels alone are preferred, since they need no new run."""
    labels, cases = evidence.labels, evidence.cases
    if evidence.raw and not criterion.exact and not criterion.experts_only:
        if _has_fresh_labels(criterion, evidence.systems):
            more = labels_to_settle(estimate, bar, labels, cases, evidence.raw, confidence)
        else:
            more = fresh_labels_to_settle(estimate, bar, cases, evidence.raw, confidence)
        if more:
            return more, 0
    growth = growth_to_settle(estimate, bar, evidence.fixed, confidence)
    if growth > MAX_GROWTH:
        return 0, 0
    return (
        0 if criterion.exact else round_up(labels * (growth - 1)),
        0 if criterion.experts_only else round_up(cases * (growth - 1)),
    )


def _has_fresh_labels(criterion: Criterion, systems: tuple[str, ...]) -> bool:
    drawn = (r for r in criterion.references if use_of(r) == Use.FRESH)
    return set(systems) <= {system for r in drawn for system in (r.system, r.system_b)}
