"""The same window of calls, spread over other machines."""

from collections.abc import Callable

from youden.errors import InputError
from youden.judges.calling.backlog import Backlog, Job, Meter, T
from youden.judges.calling.messages import Reply, Request
from youden.judges.calling.target import Target
from youden.judges.remote import Chunk, Remote

_ROUNDS_PER_CHUNK = 4  # more would waste less time at each chunk's end, and lose more with a worker
_TRIAL_ITEMS = 3


class Spreader(Backlog[T]):
    def __init__(
        self,
        target: Target,
        request_of: Callable[[T], Request],
        on_reply: Callable[[T, Reply], None],
        meter: Meter,
        remote: Remote,
        *,
        worked_before: bool,
    ) -> None:
        super().__init__(target, request_of, on_reply, meter)
        self._remote = remote
        self._slots = max(1, min(remote.slots, target.endpoint.concurrency))
        self._share = target.share(self._slots)
        self._worked_before = worked_before
        self._on_trial = True

    def _dispatch(self) -> None:
        size = _TRIAL_ITEMS if self._on_trial else _ROUNDS_PER_CHUNK * self._share.endpoint.concurrency
        while len(self._tasks) < (1 if self._on_trial else self._slots):
            jobs: list[Job[T]] = []
            while len(jobs) < size and (job := self._next()):
                jobs.append(job)
            if not jobs:
                return
            self._spawn(self._send(jobs))

    async def _send(self, jobs: list[Job[T]]) -> None:
        requests = [job.request for job in jobs if job.request]
        worked = await self._remote.run(Chunk(self._share, requests, self._on_trial, self._worked_before))
        answered = any(reply.reason is None for reply in worked.replies)
        self._on_trial = False
        self._worked_before |= answered
        if worked.error:
            self.fail(InputError(f"On a worker: {worked.error}"))
        elif worked.stopped:
            self._stop(worked.stopped)
        for job, reply in zip(jobs, worked.replies, strict=True):
            self._finish(job, reply)
