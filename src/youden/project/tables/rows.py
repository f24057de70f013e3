"""A row of a user's table, with its place in the file."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from youden.errors import InputError
from youden.project.tables.cells import listed, tidy

# What a table is read for. Another tool's export holds more than one of them.
Role = Literal["outputs", "labels", "verdicts"]
Record = dict[str, Any]

# A cell that only an export's rows have: why the system gave no output.
FAILURE = "failed_generation"


class Origin(Struct, frozen=True):
    file: str
    unit: str  # what its rows are counted in: line, row, record, sample...
    tool: str | None = None  # the tool whose export it is, and which made up its names

    def place(self, number: int) -> str:
        return f"{self.file}, {self.unit} {number}"


class Records(Struct, frozen=True):
    """A file's rows as they were decoded: numbered, under the file's own column names."""

    origin: Origin
    numbered: Iterator[tuple[int, Record]]


class Row(Struct, frozen=True, gc=False):
    origin: Origin
    number: int
    cells: dict[str, str]  # untrimmed; a null is empty, and a key that a JSON record lacks is absent

    @property
    def place(self) -> str:
        return self.origin.place(self.number)

    def name(self, column: str) -> str:
        """An id or a name; empty if the row has none."""
        return tidy(self.cells.get(column, ""))

    def need(self, column: str) -> str:
        """An id or a name that every row must have."""
        if name := tidy(self.cells.get(column, "")):
            return name
        raise self.lacks(column)

    def lacks(self, column: str, why: str = "") -> InputError:
        if column in self.cells:
            return InputError(f"{self.place}: `{column}` is empty{why}. Fill it in, or remove the row.")
        return InputError(
            f"{self.place}: there is no `{column}`{why}, only {listed(self.cells, 12)}. {add(column)}"
        )


def add(column: str) -> str:
    """The fix for a missing column."""
    return (
        f'Add the column, or say which one it is: columns = {{ {column} = "NAME" }} in TOML, '
        f"--column {column}=NAME in a command."
    )
