"""Checking that a judge's quote is in the text that it judged. No schema can make a quote real."""

import re
import unicodedata
from collections.abc import Sequence

_ELLIPSIS = re.compile(r"\[?\.{3,}\]?")
# Models retype quotes and dashes, and drop Markdown's emphasis.
_RETYPED = str.maketrans("‘’“”–—−", "''\"\"---", "*_`")
_WRAPPING = " \"'.,;:"


def quote_found(evidence: str, texts: Sequence[str]) -> bool | None:
    """None if nothing is quoted. Case, spacing and typography may differ, and "..." may stand for a gap."""
    quote = evidence.strip()
    if not quote:
        return None
    if any(quote in text for text in texts):
        return True
    pieces = [piece for part in _ELLIPSIS.split(_loose(quote)) if (piece := part.strip(_WRAPPING))]
    if not pieces:
        return None
    return any(_in_order(pieces, _loose(text)) for text in texts)


def _loose(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).translate(_RETYPED).casefold().split())


def _in_order(pieces: list[str], text: str) -> bool:
    at = 0
    for piece in pieces:
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece)
    return True
