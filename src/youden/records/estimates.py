"""The two things that every part of a report is made of."""

from typing import Literal

from msgspec import Struct


class Estimate(Struct, frozen=True):
    """A figure with its interval, the method behind it, and what that method takes on trust."""

    value: float
    low: float
    high: float
    method: str
    assumption: str | None = None


class Finding(Struct, frozen=True):
    """Something the reader should know, in a sentence or two that end with what to do."""

    code: str
    message: str
    level: Literal["note", "warning"] = "warning"
