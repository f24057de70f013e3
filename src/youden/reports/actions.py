"""The one thing to do next. Outside a project there are no project commands to name."""

import re

from youden.records.report import Report
from youden.records.text import counted
from youden.reports import reading
from youden.reports.claims import where
from youden.reports.document import listed, sentence, short

_FIRST_DRAW = 100


def next_action(report: Report) -> str:
    for step in (_finish, _heed_gate, _mend_judge, _confirm_alarm, _settle_gate, _correct, _settle):
        if action := step(report):
            return action
    if report.run is None:
        return "Check the assumptions under the figures before you act on them."
    if report.levels and not report.rates and not report.win_rates:
        return "To compare systems or set a gate on these levels, give the rubric a `pass_level`."
    table = f"[evaluations.{_name(report) or 'NAME'}.gate]"
    return f"To turn this into a decision, set limits under `{table}` in youden.toml."


def _name(report: Report) -> str:
    """The evaluation's name, unless it would need quoting in a shell."""
    name = report.evaluation or ""
    return name if re.fullmatch(r"\w[\w.-]{0,59}", name) else ""


def _command(report: Report, words: str, options: str = "") -> str:
    return f"`{' '.join(filter(None, ('youden', words, _name(report), options)))}`"


def _draw(report: Report, opening: str, count: int) -> str:
    if report.run is None:
        return f"{opening}: draw them at random, add them to the labels and correct again."
    return f"{opening}: {_command(report, 'labels draw', f'--count {count}')}."


def _finish(report: Report) -> str | None:
    if report.stopped:
        return f"Remove the cause and finish it with {_command(report, 'run')}: no verdict is paid for twice."
    if not report.too_many_ungraded:
        return None
    if report.run is None:
        return "Grade the items that have no verdict, then correct again."
    return f"See why in the item list of report.html, remove the cause, then {_command(report, 'run')} again."


def _heed_gate(report: Report) -> str | None:
    if failed := reading.checks(report, "fail"):
        systems = listed(list(dict.fromkeys(short(check.system) for check in failed)))
        return f"Do not ship {systems} as it is. Start with the failures listed in report.html."
    return None


def _mend_judge(report: Report) -> str | None:
    if reading.chance_judges(report) or reading.rejected(report):
        if report.run is None:
            return "Use a better judge or a clearer rubric; until then, go by the labels alone."
        return (
            "Change the judge or the rubric's `guidance`, then calibrate again. "
            f"To see where it goes wrong: {_command(report, 'calibrate', '--dev')}."
        )
    if report.drifted:
        return f"See how the judge has changed, and measure it anew: {_command(report, 'recalibrate')}."
    if reading.expired(report):
        return (
            f"Renew the calibration: have experts label a fresh draw ({_command(report, 'labels draw')}), "
            f"then {_command(report, 'calibrate')}."
        )
    return None


def _confirm_alarm(report: Report) -> str | None:
    if not report.regression_alarm:
        return None
    if any(c.winner == c.baseline for c in reading.contests(report)):
        return _read_failures(report)
    return _draw(report, "Before shipping, check the drop with fresh expert labels", _FIRST_DRAW)


def _settle_gate(report: Report) -> str | None:
    if report.gate is None:
        return None
    if report.gate.outcome == "pass":
        return "Ship, if the gate's limits are all that the release needs."
    open_checks = reading.checks(report, "inconclusive")
    # What more labels or cases cannot mend comes first, or they would be bought in vain.
    for finding in report.findings:
        if finding.code in ("gate-empty", "gate-unknown-slice"):
            return short(finding.message, 400)
    for check in open_checks:
        if check.more_labels or check.more_cases:
            continue
        if check.estimate is None and not reading.has_labels(report, check.criterion):
            return _first_draw(report)
        return sentence(short(check.reason or "See the gate's checks for what each one lacks", 400))
    if not open_checks:
        return "See the findings for what keeps the gate from passing."
    check = max(open_checks, key=lambda check: (check.more_cases or 0, check.more_labels or 0))
    labels = max(other.more_labels or 0 for other in open_checks if other.slice == check.slice)
    wanted = [counted(n, f"more {noun}") for n, noun in ((check.more_cases, "case"), (labels, "label")) if n]
    opening = f"About {listed(wanted)}{where(check)} would probably settle it"
    if check.more_cases:
        return f"{opening}: add cases or raise `sample`, then {_command(report, 'run')}."
    if check.slice is not None:
        return f"{opening}: {_command(report, 'labels draw')} spreads its draw over all the slices."
    return _draw(report, opening, labels)


def _first_draw(report: Report) -> str:
    opening = f"For corrected figures, have experts label about {_FIRST_DRAW} outputs"
    return _draw(report, opening, _FIRST_DRAW)


def _correct(report: Report) -> str | None:
    missing = [
        (row.criterion, row.reason)
        for rows in (reading.overall(report.rates), reading.contests(report), reading.overall(report.levels))
        for row in rows
        if row.corrected is None
    ]
    if not missing or _behind(report):
        return None
    for criterion, reason in missing:
        if reason and reading.has_labels(report, criterion):
            return sentence(short(reason, 400))
    return _first_draw(report)


def _settle(report: Report) -> str | None:
    if _behind(report):
        return _read_failures(report)
    unsettled = [c for c in reading.contests(report) if c.corrected and not c.winner and not c.identical]
    if counts := [contest.more_labels for contest in unsettled if contest.more_labels]:
        what = "it" if len(reading.contests(report)) == 1 else "the clearest open comparison"
        opening = f"About {counted(min(counts), 'more label')} would probably settle {what}"
        return _draw(report, opening, min(counts))
    if unsettled:
        plan = "`youden plan`" if report.run is None else _command(report, "plan")
        return f"If a gap of that size matters, {plan} shows how many cases and labels it takes to see it."
    return None


def _behind(report: Report) -> list[str]:
    """The systems that are reliably behind the baseline."""
    baseline = report.systems[0].name if report.systems else None
    lost = (c for c in reading.contests(report) if c.winner == c.baseline and baseline in (None, c.baseline))
    return list(dict.fromkeys(short(contest.system) for contest in lost))


def _read_failures(report: Report) -> str:
    pointer = "" if report.run is None else ": report.html lists the failures"
    return f"Find out what goes wrong in {listed(_behind(report))} before shipping{pointer}."
