"""Finding a table's header, and giving its columns Youden's names for them."""

from collections.abc import Iterable, Mapping, Sequence

from youden.errors import InputError
from youden.project.tables import limits
from youden.project.tables.cells import fold, listed, text
from youden.project.tables.rows import add


class MissingColumnError(InputError):
    pass


def key(name: object) -> str:
    """Equal for `case_id`, `Case ID` and `caseId`."""
    return fold(text(name)).replace("_", "")


class Header:
    """The columns that a reader looks for. `mapping` gives the file's name for one of ours."""

    def __init__(
        self, required: Sequence[str], optional: Iterable[str], mapping: Mapping[str, str] | None = None
    ) -> None:
        self.required = required
        self._known = {key(name): name for name in (*optional, *required)}
        self.mapping = {self._known.get(key(ours), ours): theirs for ours, theirs in (mapping or {}).items()}
        self._sought = {key(self.mapping.get(name, name)) for name in (*self._known.values(), *self.mapping)}

    def score(self, cells: Iterable[object]) -> int:
        """How many of the columns looked for are named in this row."""
        return len(self._sought.intersection(key(cell) for cell in cells if _could_be_a_name(cell)))

    def best(self, rows: Sequence[Sequence[object]]) -> tuple[int, int]:
        """The header's score and index: the first row to name most columns, else the first wide one."""
        ranks = [
            (self.score(row), sum(bool(text(cell).strip()) for cell in row) > 1, -index)
            for index, row in enumerate(rows)
        ]
        score, _, index = max(ranks, default=(0, False, 0))
        return score, -index

    def names(self, theirs: Sequence[object], where: str) -> dict[str, int]:
        """Each column's name and position. One that has no name, or that a mapping replaces, is left out."""
        if len(theirs) > limits.COLUMNS:
            raise InputError(
                f"{where} has over {limits.COLUMNS:,} columns, the limit. Remove those not needed."
            )
        keys = [key(name) for name in theirs]
        found: dict[str, int] = {}
        for index, (name, squashed) in enumerate(zip(theirs, keys, strict=True)):
            if squashed in self._sought and keys.index(squashed) != index:
                raise InputError(
                    f"{where} has two columns called `{text(name).strip()}`. Remove or rename one of them."
                )
            mapped = [ours for ours, source in self.mapping.items() if key(source) == squashed]
            own = self._known.get(squashed) or fold(text(name))
            for ours in mapped:
                found[ours] = index
            if own and not mapped and own not in self.mapping:
                found.setdefault(own, index)
        return found

    def check(self, ours: Iterable[str], theirs: Iterable[object], where: str) -> None:
        """Refuse a table that lacks a required or a mapped column."""
        present = set(ours)
        for name in (*self.mapping, *self.required):
            if name in present:
                continue
            has = listed(filter(None, (text(cell).strip() for cell in theirs)), 12)
            if name in self.mapping:
                raise MissingColumnError(
                    f"{where} has no column `{self.mapping[name]}` to read as `{name}`, only {has}. "
                    "Correct the column mapping."
                )
            raise MissingColumnError(f"{where} has no column `{name}`, only {has}. {add(name)}")


def _could_be_a_name(cell: object) -> bool:
    return isinstance(cell, str) and len(cell) <= 200
