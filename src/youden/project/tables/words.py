"""The words that verdicts and labels are written in."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from youden.project.tables.cells import fold, unpointed
from youden.records.items import Kind

if TYPE_CHECKING:
    from youden.rubrics.rubric import Rubric

_BINARY = {
    **dict.fromkeys(("pass", "passed", "yes", "y", "true", "1", "correct"), "pass"),
    **dict.fromkeys(("fail", "failed", "no", "n", "false", "0", "incorrect"), "fail"),
}
# Not "first" or "1": those name a slot, and which system stood in it is not known.
_PAIRWISE = {
    **dict.fromkeys(("a", "system_a", "model_a"), "a"),
    **dict.fromkeys(("b", "system_b", "model_b"), "b"),
    **dict.fromkeys(("tie", "draw", "equal", "tie_(bothbad)"), "tie"),
}
# How programs write a value that is missing. A level may still have such a name.
GAPS = frozenset({"", "ungraded", "nan", "na", "n/a", "null", "none", "<na>"})
_NUMBER = re.compile(r"-?[0-9]{1,9}")


def _key(word: str) -> str:
    return unpointed(fold(word))


@dataclass(frozen=True)
class Scale:
    """The values that one criterion's verdicts and labels can take."""

    kind: Kind
    classes: tuple[str, ...]

    @classmethod
    def of(cls, rubric: "Rubric") -> "Scale":
        return cls(rubric.kind, rubric.classes)

    def read(self, word: str) -> str | None:
        """The class that a word stands for, or None if it is not one of them."""
        return self._words.get(word) or self._words.get(_key(word))

    @cached_property
    def _words(self) -> dict[str, str]:
        if self.kind == "ordinal":
            return {_key(level): level for level in self.classes} | {level: level for level in self.classes}
        return _PAIRWISE if self.kind == "pairwise" else _BINARY


BINARY = Scale("pointwise", ("pass", "fail"))
PAIRWISE = Scale("pairwise", ("a", "b", "tie"))


def scale_for(words: Iterable[str]) -> Scale:
    """Whole numbers that span three to five levels are ordinal. All else is taken for pass and fail."""
    keys = set(map(_key, words)) - GAPS
    values = [int(key) for key in keys if _NUMBER.fullmatch(key)]
    if values and len(values) == len(keys) and 3 <= max(values) - min(values) + 1 <= 5:
        return Scale("ordinal", tuple(str(level) for level in range(min(values), max(values) + 1)))
    return BINARY
