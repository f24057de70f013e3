"""The conclusion: the decision, the figures behind it, what weakens them, and the next action."""

from msgspec import Struct

from youden.records.figures import GateCheck
from youden.records.report import Report
from youden.reports import numbers, reading
from youden.reports.actions import next_action
from youden.reports.claims import claims, on
from youden.reports.document import Tone, listed, sentence, short

_GATES: dict[str, tuple[str, Tone]] = {
    "pass": ("Gate passed", "good"),
    "fail": ("Gate failed", "bad"),
    "inconclusive": ("Gate inconclusive", "unsure"),
}


class Story(Struct, frozen=True):
    status: str  # in two or three words
    tone: Tone
    headline: str
    detail: str
    action: str


def conclusion(report: Report) -> str:
    story = tell(report)
    return " ".join(filter(None, (story.headline, story.detail, story.action)))


def tell(report: Report) -> Story:
    if untrusted := incomplete(report):
        # Figures from what happened to be graded would be taken for the answer.
        status, tone = "No trustworthy answer", _GATES["inconclusive"][1]
        said = [untrusted]
        if report.gate and report.gate.outcome == "fail":
            tone = "bad"
            said += _gate(report)
    else:
        status, tone = _status(report)
        chance = _chance(report)
        figures = claims(report)
        if report.gate:
            said = [*_gate(report), *figures, *chance]
        elif len(reading.chance_judges(report)) == len(reading.criteria(report)):
            said = [*chance, *figures]
        else:
            said = [*figures, *chance]
        said += _standing(report) + _alarm(report)
    headline, *detail = said or ["There are no figures to report yet."]
    return Story(status, tone, headline, " ".join(detail), next_action(report))


def incomplete(report: Report) -> str | None:
    """Why the run as a whole gives no answer."""
    if report.stopped:
        return f"The run is incomplete, so its figures decide nothing. {sentence(short(report.stopped, 400))}"
    if not report.too_many_ungraded:
        return None
    counts = [(r.ungraded, r.graded, r.criterion, r.system) for r in reading.overall(report.rates)]
    counts += [(r.ungraded, r.graded, r.criterion, r.system) for r in reading.overall(report.levels)]
    counts += [
        (r.ungraded, r.wins + r.losses + r.ties, r.criterion, f"{r.system_a} against {r.system_b}")
        for r in reading.overall(report.win_rates)
    ]
    if not counts:
        return "Too many items have no verdict for the figures to be trusted."
    ungraded, graded, criterion, system = max(counts)
    return (
        "Too many items have no verdict for the figures to be trusted: "
        f"{ungraded:,} of {ungraded + graded:,} for {short(system)}{on(report, criterion)}."
    )


def _status(report: Report) -> tuple[str, Tone]:
    if report.gate:
        return _GATES[report.gate.outcome]
    if report.regression_alarm:
        return "Regression alarm", "bad" if report.exit_code == 1 else "unsure"
    if reading.chance_judges(report) or reading.rejected(report):
        return "Unreliable judge", "unsure"
    if reading.expired(report):
        return "Calibration expired", "unsure"
    rows = [
        *reading.overall(report.rates),
        *reading.overall(report.win_rates),
        *reading.overall(report.levels),
    ]
    corrected = [row.corrected is not None for row in rows]
    if not any(corrected):
        return "Uncorrected", "unsure"
    return "Corrected" if all(corrected) else "Partly corrected", "plain"


def _gate(report: Report) -> list[str]:
    outcome = report.gate.outcome if report.gate else None
    deciding = reading.checks(report, outcome)
    opening = {"pass": "The gate passes", "fail": "The gate fails"}.get(
        outcome or "", "The gate is inconclusive"
    )
    if not deciding:
        return [f"{opening}."]
    if outcome == "pass" and len(deciding) > 1:
        return [f"{opening}: all {len(deciding):,} of its checks are met."]
    said = [f"{opening}: {describe_check(report, deciding[0])}."]
    if len(deciding) > 1:
        state = "fail" if outcome == "fail" else "are inconclusive"
        said.append(f"In all, {len(deciding):,} of its {len(reading.checks(report)):,} checks {state}.")
    return said


def describe_check(report: Report, check: GateCheck) -> str:
    """A clause with the figure, the limit, and how they stand."""
    where = on(report, check.criterion)
    if check.slice is not None:
        where += f' where {short(check.slice_by or "the slice")} is "{short(check.slice)}"'
    system, limit, estimate = short(check.system), numbers.setting(check.limit), check.estimate
    if estimate is None:
        return f"there is no corrected figure to test for {system}{where}"
    unsure = check.outcome == "inconclusive"
    if check.kind == "min_rate":
        pairwise = any(row.criterion == check.criterion for row in report.win_rates)
        figure = numbers.rate(estimate, 0, check.limit)
        subject = f"{system} has a {'win' if pairwise else 'pass'} rate of {figure}{where}"
        if unsure and reading.straddles(check):
            return f"{subject}, which could be on either side of the {limit}% minimum"
        if unsure:
            return f"{subject} against a minimum of {limit}%, but that figure cannot be relied on"
        return f"{subject}, {'above' if check.outcome == 'pass' else 'under'} the {limit}% minimum"
    against = short(check.against or "the baseline")
    if reading.against_run(report, check):
        against = f"run {against}"
    allowed = f"the {limit}-point drop allowed" if check.limit else "the limit of no drop at all"
    if check.outcome == "fail":
        return f"{system} is behind {against} by {numbers.gap(estimate, check.limit)}{where}, past {allowed}"
    if estimate.low >= 0:
        subject = f"{system} is not behind {against}{where}"
    else:
        worst = numbers.distance(estimate.low, 0, check.limit)
        if unsure and reading.straddles(check):
            return f"{system} could be as much as {worst} behind {against}{where}, past {allowed}"
        subject = f"{system} is at most {worst} behind {against}{where}"
    return f"{subject}, but that figure cannot be relied on" if unsure else f"{subject}, within {allowed}"


def _which(report: Report, criteria: list[str]) -> str:
    several = len(reading.criteria(report)) > 1
    return " on " + listed([f'"{short(criterion)}"' for criterion in criteria]) if several else ""


def _chance(report: Report) -> list[str]:
    rows = reading.chance_judges(report)
    if not rows:
        return []
    labels = f"On {numbers.count(rows[0].labels, 'label')}" if len(rows) == 1 else "On the labels so far"
    which = _which(report, [row.criterion for row in rows])
    return [f"{labels}, the judge is no better than chance{which}, so its own rates mean nothing."]


def _standing(report: Report) -> list[str]:
    said = []
    if rejected := reading.rejected(report):
        which = _which(report, [standing.criterion for standing in rejected])
        effect = ", so the gate cannot pass" if report.gate else ""
        said.append(f"The judge was rejected at calibration{which}{effect}.")
    if expired := reading.expired(report):
        which = _which(report, [standing.criterion for standing in expired])
        said.append(f"The calibration has expired{which}. {sentence(short(expired[0].expired[0], 300))}")
    return said


def _alarm(report: Report) -> list[str]:
    if not report.regression_alarm:
        return []
    opening = f"{'Apart from the gate, the' if report.gate else 'The'} regression alarm is raised"
    raised = min((a for a in report.alarms if a.raised), key=lambda a: a.difference.value, default=None)
    if raised is None:
        return [f"{opening}."]
    drop = numbers.distance(raised.difference.value)
    return [
        f"{opening}: the judge puts {short(raised.system)} {drop} under {short(raised.against)}"
        f"{on(report, raised.criterion)}, which is a real drop only if it treats both alike."
    ]
