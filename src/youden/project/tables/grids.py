"""Rows of cells under a header: what every kind of table comes down to."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from youden.errors import InputError
from youden.project.tables.cells import NestingError, text
from youden.project.tables.headers import Header
from youden.project.tables.rows import Origin, Row


class Layout:
    """Which of a row's values goes under which name."""

    def __init__(self, header: Header, titles: Sequence[object], where: str) -> None:
        found = header.names(titles, where)
        self.names = tuple(found)
        positions = list(found.values())
        self._positions = None if positions == list(range(len(positions))) else positions

    def row(self, origin: Origin, number: int, values: Iterable[object]) -> Row | None:
        """None for an empty row."""
        if self._positions is not None:
            values = map(list(values).__getitem__, self._positions)
        cells: dict[str, Any] = dict(zip(self.names, values, strict=False))
        empty = True
        for name, value in cells.items():
            if type(value) is not str or not value.isascii():
                try:
                    cells[name] = value = cell(name, value)
                except NestingError as error:
                    raise InputError(f"{origin.place(number)}: {error}.") from None
            if empty and value and not value.isspace():
                empty = False
        return None if empty else Row(origin, number, cells)


def grid_rows(
    origin: Origin, titles: Sequence[object], body: Iterable[tuple[int, Sequence[object]]], header: Header
) -> Iterator[Row]:
    """`body` has a cell for each title. Empty rows, and the header again in joined files, are passed over."""
    layout = Layout(header, titles, origin.file)
    header.check(layout.names, titles, origin.file)
    for number, values in body:
        if values != titles and (row := layout.row(origin, number, values)) is not None:
            yield row


def cell(name: str, value: object) -> str:
    # An output that is a list is structured data, and is judged as the JSON that it is.
    return text(value, passages=name != "output")
