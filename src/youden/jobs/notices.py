"""What a run has to tell people."""

from youden.labels.book import LabelBook
from youden.project.project import Project
from youden.project.runs import Run
from youden.records.notices import Notice, Topic
from youden.records.report import Report
from youden.reports.story import conclusion


def notices_of(project: Project, run: Run, report: Report, *, checked_drift: bool) -> list[Notice]:
    """One for each topic that this run can speak to. Its silence on the others is no recovery."""
    story = conclusion(report)
    expired = [f"{s.criterion}: {reason}" for s in report.standings for reason in s.expired]
    waiting = LabelBook.open(project).waiting(list(run.manifest.rubrics))
    states: dict[Topic, tuple[bool, str]] = {
        "calibration-expired": (bool(expired), " ".join(expired) or "The calibration is in force."),
        "labels-waiting": (
            waiting > 0,
            f"{waiting} items are waiting for experts: `youden labels status`."
            if waiting
            else "Nothing is waiting.",
        ),
    }
    if report.regression_alarm is not None:
        raised = [
            f"{alarm.system} is {-100 * alarm.difference.value:.1f} points below {alarm.against} "
            f"on {alarm.criterion}, by the judge's uncorrected verdicts."
            for alarm in report.alarms
            if alarm.raised
        ]
        states["regression-alarm"] = (
            report.regression_alarm,
            " ".join(raised) or "No regression is in sight.",
        )
    if report.gate is not None and report.gate.outcome != "inconclusive":
        states["gate-failed"] = (report.gate.outcome == "fail", story)
    if checked_drift:
        drift = [finding.message for finding in run.manifest.findings if "drift" in finding.code]
        states["drift"] = (run.manifest.drifted, " ".join(drift) or "The judge shows no drift.")
    return [
        Notice(
            topic=topic, evaluation=run.manifest.evaluation, active=active, message=f"{text} (run {run.id})"
        )
        for topic, (active, text) in states.items()
    ]
