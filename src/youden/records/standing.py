"""How far a judge can be trusted today, and how figures have moved over time."""

from typing import Literal

from msgspec import Struct

from youden.records.estimates import Estimate

Status = Literal["accepted", "rejected", "not-enough-labels", "uncalibrated", "exact", "experts"]


class Standing(Struct, frozen=True, kw_only=True):
    criterion: str
    judge: str | None  # None for a criterion left to experts
    status: Status
    message: str = ""
    calibration: str | None = None  # the record's id
    age_days: int | None = None
    expired: tuple[str, ...] = ()  # a sentence for each reason


class Alarm(Struct, frozen=True, kw_only=True):
    """One comparison behind the regression alarm."""

    system: str
    criterion: str
    against: str  # the baseline system, or "recent runs"
    nights: int
    difference: Estimate
    raised: bool


class TrendPoint(Struct, frozen=True, kw_only=True):
    """One system and criterion at an earlier run or monthly recalibration, or at this one."""

    source: Literal["run", "recalibration"]
    id: str
    at: str  # ISO 8601, UTC
    system: str | None
    criterion: str
    raw: Estimate | None = None
    corrected: Estimate | None = None
    kappa: Estimate | None = None
    false_pass_rate: Estimate | None = None
    changed: tuple[str, ...] = ()  # which versions differ from the point before: judge, rubric, system
