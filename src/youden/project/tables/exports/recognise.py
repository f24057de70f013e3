"""Telling which tool wrote a JSON document."""

from collections.abc import Iterator
from typing import Any

from youden.errors import InputError
from youden.project.tables.exports import inspect_ai, label_studio, promptfoo
from youden.project.tables.headers import Header
from youden.project.tables.rows import Origin, Record, Records, Role


def export_records(document: Any, name: str, role: Role | None, header: Header) -> Records | None:
    """The rows that an export holds for this role, or None if it is no export."""
    if role is None:
        return None
    if inspect_ai.wrote(document):
        origin, roles = Origin(name, "sample", "Inspect AI"), ("outputs", "verdicts")
        numbered = inspect_ai.records(document, origin, role)
    elif promptfoo.wrote(document):
        origin, roles = Origin(name, "result", "promptfoo"), ("outputs", "verdicts")
        numbered = promptfoo.records(document, role)
    elif label_studio.wrote(document):
        origin, roles = Origin(name, "record", label_studio.TOOL), ("labels", "labels")
        numbered = label_studio.records(document, origin, header)
    else:
        return None
    if role not in roles:
        held = " and ".join(dict.fromkeys(roles))
        raise InputError(
            f"{name} is from {origin.tool} and holds {held}, not {role}. Check which file is which."
        )
    return Records(origin, _checked(numbered, origin))


def _checked(numbered: Iterator[tuple[int, Record]], origin: Origin) -> Iterator[tuple[int, Record]]:
    """Another tool's layout is not ours to validate, but a surprise in it is still bad input."""
    number = 0
    try:
        for number, record in numbered:
            yield number, record
    except InputError:
        raise
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        where = f"{origin.file}, after {origin.unit} {number}," if number else origin.file
        raise InputError(
            f"{where} is not laid out as {origin.tool} writes it ({type(error).__name__}: {error}). "
            "Export it again, or save its rows as CSV."
        ) from None
