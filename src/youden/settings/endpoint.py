"""A model behind an API: a judge, or a system that generates outputs."""

from typing import Any, Literal

from youden.settings.base import Count, Settings, Text


class Endpoint(Settings):
    provider: Literal["openai", "anthropic"]
    model: Text
    base_url: Text | None = None
    api_key_env: Text | None = None
    concurrency: Count = 16
    parameters: dict[str, Any] = {}


class ModelJudgeSettings(Endpoint):
    format: Literal[1] = 1
    revision: int = 0
    allow_alias: bool = False
    family: Text | None = None


class Budget(Settings):
    calls: Count | None = None
    dollars: float | None = None
