"""Rows of cells under a header: what CSV files, sheets, Parquet files and DataFrames have in common."""

from collections.abc import Iterable, Iterator, Sequence

from youden.errors import InputError
from youden.project.tables.cells import NestingError, text
from youden.project.tables.headers import Header
from youden.project.tables.rows import Origin, Row


def grid_rows(
    origin: Origin, titles: Sequence[object], body: Iterable[tuple[int, Sequence[object]]], header: Header
) -> Iterator[Row]:
    """`body` has a cell for each title. Empty rows, and the header again in joined files, are passed over."""
    names = header.names(titles, origin.file)
    header.check(dict(names), titles, origin.file)
    for number, values in body:
        if values == titles:
            continue
        try:
            cells = {name: cell(name, values[index]) for name, index in names}
        except NestingError as error:
            raise InputError(f"{origin.place(number)}: {error}.") from None
        if any(map(str.strip, cells.values())):
            yield Row(origin, number, cells)


def cell(name: str, value: object) -> str:
    if type(value) is str and value.isascii():
        return value
    # An output that is a list is structured data, and is judged as the JSON that it is.
    return text(value, passages=name != "output")
