"""Turn-taking between processes. The system frees these locks when their holder dies, however it dies."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from filelock import FileLock, Timeout

from youden.project.project import Project
from youden.records.hashing import digest


@asynccontextmanager
async def turn(project: Project, evaluation: str, on_wait: Callable[[str], None]) -> AsyncIterator[None]:
    """Wait until no other job of this evaluation is running: the later one then finds its verdicts cached."""
    project.state_folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(project.state_folder / f"{digest(evaluation)}.lock", blocking=False, thread_local=False)
    told = False
    while True:
        try:
            lock.acquire()
            break
        except Timeout:
            if not told:
                on_wait(f"Waiting for another job of {evaluation} to finish.")
                told = True
            await asyncio.sleep(0.2)
    try:
        yield
    finally:
        lock.release()
