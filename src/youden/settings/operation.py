"""How an evaluation runs unattended."""

from youden.settings.base import Settings


class NotifySettings(Settings):
    blocks: list[str] = []


class DaskSettings(Settings):
    address: str | None = None
    workers: int = 2
