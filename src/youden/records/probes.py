"""What an experiment on the judge found."""

from msgspec import Struct

from youden.records.estimates import Estimate, Finding
from youden.records.judging import Calls, Cost


class Probe(Struct, frozen=True, kw_only=True):
    name: str
    criterion: str
    effect: Estimate | None  # None if the probe does not apply; the message then says why
    flagged: bool
    message: str  # what was measured, and what to do
    items: int = 0
    flips: Estimate | None = None  # position: the share of pairs whose two orders disagree
    flips_warning: str | None = None
    judge_version: str = ""
    rubric_version: str = ""
    probed_at: str = ""

    def findings(self) -> list[Finding]:
        found = {self.name: self.message if self.flagged else None, "flips": self.flips_warning}
        return [Finding(f"probe-{code}", f"{self.criterion}: {text}") for code, text in found.items() if text]


class Probing(Struct, frozen=True, kw_only=True):
    """What `youden probe` reports."""

    format: int = 1
    evaluation: str
    probes: list[Probe]
    findings: list[Finding]
    calls: Calls
    cost: Cost | None
    stopped: str | None
    exit_code: int
