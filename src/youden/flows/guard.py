"""Keeps other web pages away from a server that only a browser's own rules would otherwise protect."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_LOOPBACK = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?")


class Guard:
    """With `any_host`, a password stands in for the check on the server's name."""

    def __init__(self, app: ASGIApp, *, any_host: bool) -> None:
        self._app = app
        self._any_host = any_host

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_unframed(message: Message) -> None:
            if message["type"] == "http.response.start":
                # In a frame, another page could lead the user's click to the Run button.
                MutableHeaders(scope=message)["X-Frame-Options"] = "DENY"
            await send(message)

        if scope["type"] == "lifespan" or not (refusal := self._refusal(Headers(scope=scope))):
            await self._app(scope, receive, send_unframed)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await PlainTextResponse(refusal, status_code=403)(scope, receive, send)

    def _refusal(self, headers: Headers) -> str | None:
        host = headers.get("host", "").lower()
        # A page can have its own name resolve to this machine, and is then of the same origin.
        if not self._any_host and not _LOOPBACK.fullmatch(host):
            return "Without PREFECT_SERVER_API_AUTH_STRING, this server answers only to localhost."
        # CORS only hides the answer. A browser names the page's origin in every POST and WebSocket.
        if (origin := headers.get("origin")) and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return "This server takes no request from another site's page."
        return None
