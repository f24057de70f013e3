"""The fields that a user gave to another tool, and which come back in its export."""

from collections.abc import Sequence
from typing import Any

from youden.project.tables.headers import key
from youden.project.tables.rows import Record

CASE_ID = ("case_id", "item_id", "sample_id", "id")


def first_of(fields: Record, names: Sequence[str]) -> Any:
    """The value of the first of these fields that has one, however its name is typed."""
    values = {key(name): value for name, value in fields.items()}
    return next((value for name in names if (value := values.get(key(name))) not in (None, "")), None)


def overlaid(fields: Record, ours: Record) -> Record:
    """`ours` takes the place of fields with the same names, however those are typed."""
    taken = set(map(key, ours))
    return {name: value for name, value in fields.items() if key(name) not in taken} | ours
