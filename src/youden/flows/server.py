"""Prefect's own server, behind a guard: as it comes, any web page that its user opens could start a run."""

import socket

import uvicorn
from prefect.server.api.server import create_app
from prefect.settings import get_current_settings

from youden.flows.guard import Guard
from youden.flows.retrying import Retrying


def serve_api(listener: socket.socket) -> None:
    """Serve the API, the scheduler and the UI until SIGTERM."""
    api = get_current_settings().server.api
    config = uvicorn.Config(
        Guard(Retrying(create_app(final=True)), any_host=api.auth_string is not None),
        lifespan="on",
        log_level="warning",
        timeout_keep_alive=api.keepalive_timeout,
        timeout_graceful_shutdown=3,  # an open UI keeps its sockets for ever
    )
    uvicorn.Server(config).run(sockets=[listener])
