"""Lists, as messages give them."""

from collections.abc import Iterable


def some(names: Iterable[str], most: int = 5) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    return ", ".join(distinct[:most]) + more
