"""The host that makes a job's stages Prefect tasks, and its progress and summary artifacts."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any, TypeVar
from uuid import UUID

import httpx
from prefect import get_run_logger, task
from prefect.artifacts import acreate_markdown_artifact, acreate_progress_artifact, aupdate_progress_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State
from prefect.context import AsyncClientContext
from prefect.events import emit_event
from prefect.states import Failed

from youden.errors import InputError, YoudenError
from youden.flows.names import project_name, slug
from youden.flows.notifications import deliver
from youden.jobs.host import Host
from youden.jobs.telling import pass_on
from youden.project.project import Evaluation, Project
from youden.records.notices import Notice
from youden.records.text import plain

if TYPE_CHECKING:
    from youden.judges.remote import Remote

T = TypeVar("T")

PROGRESS_SECONDS = 3.0


@task(name="stage", task_run_name="{name}", cache_policy=NO_CACHE, persist_result=False, retries=0)
async def _stage(name: str, work: Callable[[], Awaitable[None]]) -> State[Any] | None:
    try:
        await work()
    except YoudenError as error:
        return Failed(message=plain(str(error)), data=error)  # raised, it would be logged with a traceback
    return None


class PrefectHost(Host):
    """`watcher` is shown the progress and the messages too."""

    def __init__(self, project: Project, watcher: Host) -> None:
        self._project = project
        self._watcher = watcher
        self._log = get_run_logger()
        self._counts: tuple[int, int] | None = None
        self._shown: tuple[int, int] | None = None
        self._bar: UUID | None = None

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        # One client for all: a task that finds none builds its own, TLS context and all, on the calls' loop.
        async with AsyncClientContext.get_or_create():
            updates = asyncio.create_task(self._keep_showing_progress())
            try:
                yield
            finally:
                updates.cancel()
                with suppress(asyncio.CancelledError):
                    await updates
            await self._show_progress()

    async def stage(self, name: str, work: Callable[[], Awaitable[T]]) -> T:
        # The result goes round Prefect, which would walk through every verdict and keep them all.
        results: list[T] = []

        async def keep() -> None:
            results.append(await work())

        running: Any = _stage(plain(name), keep, return_state=True)  # Prefect types it as not async
        await (await running).aresult()
        return results.pop()

    def progress(self, done: int, total: int) -> None:
        self._counts = (done, total)
        self._watcher.progress(done, total)

    def say(self, message: str) -> None:
        self._log.info("%s", plain(message))
        self._watcher.say(message)

    async def publish(self, key: str, markdown: str) -> None:
        try:
            await acreate_markdown_artifact(markdown, key=f"{project_name(self._project)}-{slug(key)}")
        except httpx.HTTPError:
            self._warn("The Prefect server did not take the summary. It is in the project's stats folder.")

    async def tell(self, project: Project, evaluation: Evaluation, notices: Sequence[Notice]) -> None:
        changes = await pass_on(project, evaluation, notices, deliver, self._warn)
        name = project_name(project)
        for notice in notices:
            if notice.active or notice in changes:
                emit_event(
                    f"youden.{notice.topic}" if notice.active else f"youden.cleared.{notice.topic}",
                    resource={
                        "prefect.resource.id": f"youden.{name}.{slug(evaluation.name)}",
                        "prefect.resource.name": plain(evaluation.name),
                    },
                    payload={"message": plain(notice.message), "changed": notice in changes},
                )

    def remote(self, evaluation: Evaluation) -> AbstractAsyncContextManager["Remote | None"]:
        if evaluation.settings.dask is None:
            return nullcontext()
        try:
            from youden.flows.cluster import open_cluster
        except ModuleNotFoundError as error:
            if error.name not in ("prefect_dask", "distributed", "dask"):
                raise
            raise InputError(
                f"youden.toml: `evaluations.{evaluation.name}.dask` needs Dask. "
                'Run `pip install "youden[dask]"`, or remove that table.'
            ) from None
        return open_cluster(evaluation.settings.dask, self.say)

    def _warn(self, message: str) -> None:
        self._log.warning("%s", plain(message))
        self._watcher.say(message)

    async def _keep_showing_progress(self) -> None:
        while True:
            await asyncio.sleep(PROGRESS_SECONDS)
            await self._show_progress()

    async def _show_progress(self) -> None:
        if (counts := self._counts) is None or counts == self._shown:
            return
        done, total = counts
        percent = min(100.0, 100 * done / total) if total else 100.0
        text = f"{done:,} of {total:,} done"
        with suppress(httpx.HTTPError):  # a server that is restarting misses an update, and no more
            if self._bar is None:
                self._bar = await acreate_progress_artifact(percent, description=text)
            else:
                await aupdate_progress_artifact(self._bar, percent, description=text)
            self._shown = counts
