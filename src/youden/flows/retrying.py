"""Tries again a request that the Prefect server turned away because its database was busy.

On SQLite, a request that reads and then writes is rolled back if anything else wrote in between, and is
answered 503. Prefect's Python client then sends it again, but a script or a Run button has no such habit.
"""

import asyncio
import random

from prefect.server.api.server import is_client_retryable_exception
from starlette.types import ASGIApp, Message, Receive, Scope, Send

RETRIES = 12
FIRST_PAUSE_SECONDS = 0.05
LONGEST_PAUSE_SECONDS = 1.0


class Retrying:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = _Replay(receive)
        for retry in range(RETRIES):
            if await self._answered(dict(scope), request.from_the_start(), send):
                return None
            await asyncio.sleep(random.uniform(0, min(FIRST_PAUSE_SECONDS * 2**retry, LONGEST_PAUSE_SECONDS)))
        return await self._app(scope, request.from_the_start(), send)

    async def _answered(self, scope: Scope, receive: Receive, send: Send) -> bool:
        """Prefect sends its 503 and then raises the cause, so a 503 is held until the cause is known."""
        held: list[Message] = []

        async def send_or_hold(message: Message) -> None:
            if held or message.get("status") == 503:
                held.append(message)
            else:
                await send(message)

        try:
            await self._app(scope, receive, send_or_hold)
        except Exception as error:
            if not (held and is_client_retryable_exception(error)):
                raise
            held.clear()
            return False
        finally:
            for message in held:
                await send(message)
        return True


class _Replay:
    """Keeps only what the server has read, so a request that it refuses unread takes no memory."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._read: list[Message] = []

    def from_the_start(self) -> Receive:
        again = self._read[::-1]

        async def receive() -> Message:
            if again:
                return again.pop()
            self._read.append(await self._receive())
            return self._read[-1]

        return receive
