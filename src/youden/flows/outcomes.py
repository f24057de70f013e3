"""The state that a flow run ends in, and what a script gets back from it."""

from dataclasses import dataclass
from typing import Any

import msgspec
from prefect.client.schemas.objects import State
from prefect.states import Completed, Failed

from youden.errors import Exit
from youden.jobs.host import Job
from youden.records.report import Report
from youden.records.text import plain

# The state's name and message, for the jobs whose result is no report.
_ENDINGS: dict[tuple[Job, int], tuple[str, str]] = {
    ("calibrate", Exit.FAILED): ("Rejected", "The judge is rejected."),
    ("calibrate", Exit.NO_ANSWER): ("Inconclusive", "The labels neither accept nor reject the judge."),
    ("recalibrate", Exit.FAILED): ("Drift", "The judge has drifted."),
}
_INCOMPLETE = ("Incomplete", "The job could not be finished. Its summary says why.")


@dataclass(frozen=True)
class Summary:
    """The result of a calibration, a recalibration or the probes."""

    _record: Any

    @property
    def exit_code(self) -> int:
        return int(self._record.exit_code)

    def to_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        tables: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(self._record))
        return tables


class NotPassedError(Exception):
    """The job ran, and its command would have exited 1 or 3. `result` is what it would have returned."""

    def __init__(self, message: str, result: Any = None, exit_code: int = Exit.FAILED) -> None:
        super().__init__(message)
        self.result = result
        self.exit_code = exit_code


def final_state(job: Job, record: Any) -> State[Any]:
    result: Any
    if isinstance(record, Report):
        from youden.reports.result import Result

        result = Result(record)
        name, message = _name_of(record), plain(result.conclusion)
    elif record.exit_code == Exit.FINE:
        return Completed(data=Summary(record))
    else:
        result, (name, message) = Summary(record), _ENDINGS.get((job, record.exit_code), _INCOMPLETE)
    if record.exit_code == Exit.FINE:
        return Completed(name=name, message=message, data=result)
    return Failed(name=name, message=message, data=NotPassedError(message, result, int(record.exit_code)))


def _name_of(report: Report) -> str:
    gate = report.gate.outcome if report.gate else None
    if report.exit_code == Exit.NO_ANSWER:
        return "Inconclusive" if gate == "inconclusive" and not report.stopped else "Incomplete"
    if gate == "fail":
        return "GateFailed"
    if report.regression_alarm:
        return "RegressionAlarm"
    return "Completed" if report.exit_code == Exit.FINE else "Drift"
