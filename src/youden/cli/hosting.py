"""Running a job for a command: in this process or as a Prefect flow, with its progress on stderr."""

import asyncio
import sys
import time
from importlib import import_module
from typing import TYPE_CHECKING, Any, Literal, Self

from youden.cli.console import note
from youden.jobs.host import Host
from youden.project.project import Project

if TYPE_CHECKING:
    from rich.progress import Progress

Job = Literal["evaluate", "calibrate", "recalibrate", "probe"]

BAR_SECONDS = 0.2
LINE_SECONDS = 10.0  # in a log, where a bar cannot be redrawn


class TerminalHost(Host):
    """Shows progress as a bar on a terminal, and as an occasional line anywhere else."""

    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._on_terminal = sys.stderr.isatty()
        self._due = 0.0 if self._on_terminal else time.monotonic() + LINE_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._clear()

    def progress(self, done: int, total: int) -> None:
        if done >= total:
            self._clear()
        elif (now := time.monotonic()) >= self._due:
            self._due = now + (BAR_SECONDS if self._on_terminal else LINE_SECONDS)
            if self._on_terminal:
                self._draw(done, total)
            else:
                note(f"{done:,} of {total:,} done.")

    def say(self, message: str) -> None:
        self._clear()
        note(message)

    def _draw(self, done: int, total: int) -> None:
        if self._bar is None:
            from rich import progress
            from rich.console import Console

            self._bar = progress.Progress(
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TimeRemainingColumn(),
                console=Console(stderr=True),
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._bar.add_task("", completed=done, total=total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done, total=total, refresh=True)

    def _clear(self) -> None:
        if self._bar is not None:
            self._bar.stop()
            self._bar = None


def run_job(job: Job, prefect: bool | None, evaluation: str | None, **options: Any) -> Any:
    """The job's result. With `prefect` None, it is a flow run if a Prefect server is configured."""
    project = Project.open()
    with TerminalHost() as host:
        work = getattr(import_module(f"youden.jobs.{job}"), job)
        return asyncio.run(work(project, host, evaluation, **options))
