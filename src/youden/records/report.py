"""A run's report: `report.json`, field for field."""

from msgspec import Struct, field

from youden.records.figures import Figures
from youden.records.items import Kind
from youden.records.judging import Calls, Cost, JudgeIdentity
from youden.records.probes import Probe
from youden.records.standing import Alarm, Standing, TrendPoint


class CriterionSummary(Struct, frozen=True, kw_only=True):
    name: str
    kind: Kind
    question: str | None = None
    rubric_version: str | None = None
    judge: JudgeIdentity | None = None
    answered_by: dict[str, int] = {}  # verdicts by the model that really gave them


class SystemSummary(Struct, frozen=True, kw_only=True):
    name: str
    version: str | None = None
    population: str = ""  # records.items.population of all its outputs
    available: int = 0  # outputs, before sampling
    sampled: int = 0
    failed_generations: int = 0


class Report(Figures, kw_only=True):
    format: int = 1
    run: str | None = None  # None outside a project
    evaluation: str | None = None
    started_at: str | None = None
    confidence: float = 0.95
    systems: list[SystemSummary] = []  # the first is the baseline
    criteria: list[CriterionSummary] = []
    calls: Calls = field(default_factory=Calls)
    cost: Cost | None = None
    stopped: str | None = None  # why the run is incomplete
    standings: list[Standing] = []
    probes: list[Probe] = []
    regression_alarm: bool | None = None
    alarms: list[Alarm] = []
    trends: list[TrendPoint] = []
    exit_code: int = 0
