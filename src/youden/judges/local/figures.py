"""Finding numbers and dates in prose. Each function gives every reading, with the text that it came from."""

import re
from contextlib import suppress
from datetime import date
from decimal import Decimal

from dateutil.parser import parse

_NUMBER = re.compile(
    r"(?<![\w.])(?P<sign>[-−])?[$€£]?"
    r"(?P<digits>(?:(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3}(?!\d))?)"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
_DATE = re.compile(
    r"(?<!\d)(?:\d{4}[-/]\d{1,2}[-/]\d{1,2}|(?P<either>\d{1,2}[-/.]\d{1,2}[-/.]\d{4})"
    rf"|{_DAY} (?:of )?{_MONTH},? \d{{4}}|\b{_MONTH} {_DAY},? \d{{4}})(?!\d)",
    re.IGNORECASE,
)


def numbers_in(text: str) -> dict[Decimal, str]:
    """As English writes them: 1,234.5."""
    return {
        Decimal(found["digits"].replace(",", "")) * (-1 if found["sign"] else 1): found[0]
        for found in _NUMBER.finditer(text)
    }


def dates_in(text: str, day_first: bool | None) -> dict[date, str]:
    """Whole dates only. Without `day_first`, 01/02/2026 has two readings."""
    dates = {}
    for found in _DATE.finditer(text):
        ways = (False, True) if day_first is None else (day_first,)
        for way in ways if found["either"] else (False,):
            with suppress(ValueError):
                dates[parse(found[0], dayfirst=way).date()] = found[0]
    return dates
