"""What an experiment on the judge found."""

from msgspec import Struct

from youden.records.estimates import Estimate


class Probe(Struct, frozen=True, kw_only=True):
    name: str
    criterion: str
    effect: Estimate | None  # None if the probe does not apply; the message then says why
    flagged: bool
    message: str  # what was measured, and what to do
    items: int = 0
    judge_version: str = ""
    rubric_version: str = ""
    probed_at: str = ""
