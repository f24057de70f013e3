"""What a report's rows amount to: who is ahead, and how far the judge can be trusted."""

from collections.abc import Iterable
from math import inf
from typing import Protocol, TypeVar

from msgspec import Struct

from youden.records.estimates import Estimate
from youden.records.figures import Agreement, GateCheck
from youden.records.pairs import Ranking
from youden.records.report import Report
from youden.records.standing import Standing

_WORST_FIRST = ("fail", "inconclusive", "pass")
_NEAR_CHANCE = 0.25
_FAIR_LABELS = 20


class Sliced(Protocol):
    @property
    def criterion(self) -> str: ...
    @property
    def slice(self) -> str | None: ...
    @property
    def slice_by(self) -> str | None: ...


Row = TypeVar("Row", bound=Sliced)


class Contest(Struct, frozen=True, kw_only=True):
    """A system against another on one criterion, by a difference of rates or by a win rate."""

    criterion: str
    baseline: str
    system: str
    pairwise: bool  # the estimates are then the baseline's win rate
    raw: Estimate | None
    corrected: Estimate | None
    reason: str | None
    more_labels: int | None
    identical: bool = False  # every output of the two is the same text

    @property
    def even(self) -> float:
        return 0.5 if self.pairwise else 0

    def leader(self, estimate: Estimate | None) -> str | None:
        """The system that is ahead, if the whole interval says so."""
        if estimate is None or estimate.low <= self.even <= estimate.high:
            return None
        return self.baseline if (estimate.low > self.even) == self.pairwise else self.system

    @property
    def winner(self) -> str | None:
        return self.leader(self.corrected)

    @property
    def favourite(self) -> str | None:
        """Of the judge alone."""
        return self.leader(self.raw)

    def other(self, system: str) -> str:
        return self.baseline if system == self.system else self.system


def overall(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if row.slice is None]


def sliced(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if row.slice is not None]


def contests(report: Report) -> list[Contest]:
    differences = [
        Contest(
            criterion=row.criterion,
            baseline=row.baseline,
            system=row.system,
            pairwise=False,
            raw=row.raw,
            corrected=row.corrected,
            reason=row.reason,
            more_labels=row.more_labels,
            identical=0 < row.cases == row.identical,
        )
        for row in overall(report.differences)
    ]
    return differences + [
        Contest(
            criterion=row.criterion,
            baseline=row.system_a,
            system=row.system_b,
            pairwise=True,
            raw=row.raw,
            corrected=row.corrected,
            reason=row.reason,
            more_labels=row.more_labels,
        )
        for row in overall(report.win_rates)
    ]


def criteria(report: Report) -> list[str]:
    rows: list[Sliced] = [*report.rates, *report.win_rates, *report.levels]
    return list(dict.fromkeys([*(c.name for c in report.criteria), *(row.criterion for row in rows)]))


def has_labels(report: Report, criterion: str | None = None) -> bool:
    return any(row.labels for row in report.agreement if criterion in (None, row.criterion))


def chance_judges(report: Report) -> list[Agreement]:
    """For each criterion whose judge does not beat chance on any system, its row with the most labels."""
    rows: dict[str, list[tuple[Agreement, Estimate]]] = {}
    for row in overall(report.agreement):
        if row.member is None and (skill := row.youden or row.kappa):
            rows.setdefault(row.criterion, []).append((row, skill))
    # A good judge with few labels has an interval that reaches zero too, but not a figure that is near it.
    largest = (
        max((row for row, _ in measured), key=lambda row: row.labels)
        for measured in rows.values()
        if all(skill.low <= 0 and skill.value < _NEAR_CHANCE for _, skill in measured)
    )
    return [row for row in largest if row.labels >= _FAIR_LABELS]


def rejected(report: Report) -> list[Standing]:
    return [standing for standing in report.standings if standing.status == "rejected"]


def expired(report: Report) -> list[Standing]:
    return [standing for standing in report.standings if standing.expired]


def checks(report: Report, outcome: str | None = None) -> list[GateCheck]:
    """The gate's checks: the worst first, and those on all cases before those on a slice."""
    found = [check for check in report.gate.checks if outcome in (None, check.outcome)] if report.gate else []
    return sorted(found, key=lambda check: (_WORST_FIRST.index(check.outcome), check.slice is not None))


def floor(check: GateCheck) -> float:
    """The lowest figure that the check allows."""
    return check.limit if check.kind == "min_rate" else -check.limit


def straddles(check: GateCheck) -> bool:
    return check.estimate is not None and check.estimate.low < floor(check) <= check.estimate.high


def against_run(report: Report, check: GateCheck) -> bool:
    """Whether the check compares with an earlier run, and not with another system."""
    return bool(report.systems) and check.against not in (None, *(system.name for system in report.systems))


def ranked(report: Report) -> list[Ranking]:
    """Criterion by criterion, the strongest first."""
    order = {criterion: index for index, criterion in enumerate(criteria(report))}

    def key(row: Ranking) -> tuple[int, float]:
        strength = row.corrected or row.raw
        return order.get(row.criterion, 0), -strength.value if strength else inf

    return sorted(report.rankings, key=key)
