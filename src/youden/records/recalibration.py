"""What the monthly job found."""

from typing import Literal

from msgspec import Struct

from youden.records.estimates import Estimate, Finding
from youden.records.figures import Agreement
from youden.records.judging import Calls, Cost
from youden.records.standing import Standing


class Drift(Struct, frozen=True, kw_only=True):
    """A change in how often the judge agrees with one class of expert label."""

    source: Literal["judge", "labels"]  # the same items judged again, or fresh labels against older ones
    label: str
    criteria: tuple[str, ...]
    systems: tuple[str, ...]
    items: int
    before: float
    after: float
    p_value: float
    judge: str | None = None


class Recheck(Struct, frozen=True, kw_only=True):
    """One judge on labelled items that it has judged before."""

    judge: str
    version: str
    compared: int  # items with a verdict from before and one from now
    changed: int
    first_seen: int = 0  # judged for the first time, so that there was nothing to compare
    ungraded: int = 0
    drifted: bool = False


class Batch(Struct, frozen=True, kw_only=True):
    """The judge on the production outputs that one draw came from, kept for when its labels arrive."""

    population: str
    system: str
    criterion: str
    judge_version: str
    rubric_version: str
    passed: int
    graded: int


class Month(Struct, frozen=True, kw_only=True):
    """One system and criterion."""

    system: str
    criterion: str
    judge_version: str
    rubric_version: str
    system_version: str | None = None
    pooled: Agreement  # on all the labels in force
    fresh: Agreement | None = None  # on those that arrived since the last recalibration
    raw: Estimate | None = None  # of the outputs that the newest labels were drawn from
    own: Estimate | None = None  # corrected by those labels, which holds even if the judge has drifted
    carried: Estimate | None = None  # corrected by the labels before them


class Recalibration(Struct, frozen=True, kw_only=True):
    """What `youden recalibrate` prints, and stores."""

    format: int = 1
    id: str
    at: str  # ISO 8601, UTC
    evaluation: str
    drifted: bool
    drifts: list[Drift] = []
    rechecks: list[Recheck] = []
    months: list[Month] = []
    standings: list[Standing] = []
    drawn: int = 0  # production items put before the experts
    batches: list[Batch] = []
    waiting: int = 0
    calls: Calls
    cost: Cost
    stopped: str | None = None
    findings: list[Finding] = []
    exit_code: int
