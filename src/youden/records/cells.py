"""Other people's text, made safe for a CSV file that a spreadsheet will open."""

import re

from youden.records.text import plain

# A spreadsheet that expects semicolons or tabs starts a cell after each of those and after a line break,
# whatever the quoting.
_FORMULA = re.compile(r'^(?=\s*[-+=@＝＋－＠])|(?<=[;\t\n])(?=[ "]*(?:[=@]|[-+]\S))')
_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")


def inert(text: str) -> str:
    """With an apostrophe wherever a formula could begin."""
    return text if _NUMBER.fullmatch(text) else _FORMULA.sub("'", plain(text))
