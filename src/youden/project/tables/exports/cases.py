"""Finding the case's id among the fields that a user gave to another tool."""

from typing import Any

from youden.project.tables.headers import key
from youden.project.tables.rows import Record

_NAMES = ("caseid", "itemid", "sampleid", "id")


def case_id_in(fields: Record) -> Any:
    values = {key(name): value for name, value in fields.items()}
    return next((values[name] for name in _NAMES if values.get(name) not in (None, "")), None)
