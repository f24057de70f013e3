"""A text file's lines, within the limits."""

from collections.abc import Iterator
from pathlib import Path

from youden.errors import InputError
from youden.project.tables import limits


def lines(path: Path, name: str) -> Iterator[str]:
    """With their line ends as they are, since those inside a quoted field belong to its text."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            number = 0
            while line := file.readline(limits.LINE_CHARACTERS + 1):
                number += 1
                if len(line) > limits.LINE_CHARACTERS:
                    raise InputError(
                        f"{name}, line {number} is over the limit of {limits.LINE_CHARACTERS:,} characters. "
                        "Give each row a line of its own."
                    )
                yield line
    except UnicodeDecodeError:
        raise _not_utf8(path, name) from None


def whole(path: Path, name: str) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise _not_utf8(path, name) from None


def _not_utf8(path: Path, name: str) -> InputError:
    with path.open(encoding="utf-8", errors="replace") as file:
        number = next((number for number, line in enumerate(file, 1) if "\ufffd" in line), 1)
    return InputError(
        f'{name}, line {number} is not UTF-8 text. Save it again as UTF-8 (in Excel, "CSV UTF-8" or .xlsx).'
    )
