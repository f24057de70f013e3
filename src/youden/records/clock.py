"""The time, in one place, so that a test can let months go by."""

from datetime import UTC, datetime


def now() -> datetime:
    """Call it as `clock.now()`."""
    return datetime.now(UTC)


def stamp() -> str:
    """Now, as stored: ISO 8601 in UTC, which sorts as text."""
    return now().isoformat(timespec="microseconds")
