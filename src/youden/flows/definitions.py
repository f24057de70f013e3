"""The flows. Their parameters are stored by the server and shown in its UI, so they are names, never keys."""

from pathlib import Path
from typing import Annotated, Any

from prefect import Flow, flow
from pydantic import Field

from youden.flows.running import run_job
from youden.jobs.host import Job

Count = Annotated[int, Field(ge=1)]


@flow(name="evaluate", persist_result=False)
def evaluate(
    evaluation: str | None = None,
    project: str | Path = ".",
    judge: str | None = None,
    sample: Count | None = None,
    batch: bool | None = None,
    scheduled: bool = False,
) -> Any:
    """Sample outputs, judge them, and report pass rates corrected for the judge's errors.

    Args:
        evaluation: Which evaluation of youden.toml to run.
        project: The folder that holds youden.toml.
        judge: A judge to use in place of the evaluation's own.
        sample: How many cases to judge, in place of the evaluation's own number.
        batch: Use the batch API: half the price, and up to a day. Left alone, the evaluation decides.
        scheduled: Check the judge for drift first, as a scheduled run does.
    """
    return run_job(
        "evaluate", evaluation, project, judge=judge, sample=sample, batch=batch, scheduled=scheduled
    )


@flow(name="calibrate", persist_result=False)
def calibrate(
    evaluation: str | None = None,
    project: str | Path = ".",
    judges: list[str] | None = None,
    dev: bool = False,
) -> Any:
    """Measure the judge against the experts' labels, and accept or reject it.

    Args:
        evaluation: Which evaluation of youden.toml to calibrate.
        project: The folder that holds youden.toml.
        judges: Judges to compare on the same labels, in place of the evaluation's own.
        dev: Use the dev labels and list the disagreements, leaving the held-out labels unseen.
    """
    return run_job("calibrate", evaluation, project, judges=tuple(judges or ()), dev=dev)


@flow(name="recalibrate", persist_result=False)
def recalibrate(evaluation: str | None = None, project: str | Path = ".") -> Any:
    """Check the judge for drift, score the new labels, and draw fresh items for the experts.

    Args:
        evaluation: Which evaluation of youden.toml to recalibrate.
        project: The folder that holds youden.toml.
    """
    return run_job("recalibrate", evaluation, project)


@flow(name="probe", persist_result=False)
def probe(
    evaluation: str | None = None,
    project: str | Path = ".",
    judge: str | None = None,
    only: list[str] | None = None,
    items: Count = 200,
    against: str | None = None,
) -> Any:
    """Test the judge for bias: position, length, self-preference, injection and repeatability.

    Args:
        evaluation: Which evaluation of youden.toml to probe.
        project: The folder that holds youden.toml.
        judge: A judge to probe in place of the evaluation's own.
        only: The probes to run. Without it, all of them.
        items: How many items each probe uses.
        against: A second judge, of another family, to measure self-preference against.
    """
    return run_job(
        "probe", evaluation, project, judge=judge, only=tuple(only or ()), items=items, against=against
    )


FLOWS: dict[Job, Flow[..., Any]] = {
    "evaluate": evaluate,
    "calibrate": calibrate,
    "recalibrate": recalibrate,
    "probe": probe,
}
