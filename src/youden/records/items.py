"""What is judged: a system's output, and the item made of one output or a pair."""

from collections.abc import Iterable
from typing import Any, Literal, TypeVar

from msgspec import Struct

from youden.records.hashing import digest

Kind = Literal["pointwise", "pairwise", "ordinal"]
Order = Literal["ab", "ba", "both"]

NO_SLICE = "(none)"  # the slice of a row that has no value in the column


class Output(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """One system's answer to one case. `run` tells repeated answers apart, and is empty if there is one."""

    case_id: str
    system: str
    input: str
    output: str
    run: str = ""
    columns: dict[str, str] = {}  # every other column that has a value: reference, context, slices...

    def column(self, name: str) -> str:
        """Any column's text, empty where the row has none."""
        if name in ("case_id", "system", "input", "output", "run"):
            value: str = getattr(self, name)
            return value
        return self.columns.get(name, "")

    def slice(self, column: str) -> str:
        return self.column(column).strip() or NO_SLICE

    def fingerprint(self) -> str:
        """Tells this output from any other of its system."""
        get = self.columns.get
        return digest(
            self.case_id, self.run, self.input, self.output, get("reference", ""), get("context", "")
        )


class Item(Struct, frozen=True, omit_defaults=True, gc=False):
    """One output, or two systems' outputs for the same case and run."""

    a: Output
    b: Output | None = None

    @property
    def systems(self) -> tuple[str, ...]:
        return (self.a.system,) if self.b is None else (self.a.system, self.b.system)

    def texts(self, order: Order | None = None) -> tuple[str, ...]:
        """The outputs in the order shown."""
        if self.b is None:
            return (self.a.output,)
        return (self.b.output, self.a.output) if order == "ba" else (self.a.output, self.b.output)


Word = TypeVar("Word", bound=str | None)
_TURNED: dict[Any, Any] = {"a": "b", "b": "a", "ab": "ba", "ba": "ab"}


def turned(word: Word) -> Word:
    """A pair's verdict, label or order, once a and b have changed places."""
    other: Word = _TURNED.get(word, word)
    return other


def population(fingerprints: Iterable[str]) -> str:
    """Names the whole set of a system's outputs, before sampling and in any row order.

    Labels are a random sample of the set they were drawn from and of no other, not even one that shares
    most of its rows: the outputs that a team changes are often the ones that experts failed.
    """
    return digest(sorted(fingerprints))
