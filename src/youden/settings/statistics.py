"""An evaluation's choices about its statistics and its gate."""

from typing import Annotated, Literal

from pydantic import Field

from youden.settings.base import Fraction, Settings, Text


class StatisticsSettings(Settings):
    confidence: Annotated[float, Field(ge=0.5, lt=1)] = 0.95
    estimator: Literal["auto", "rogan-gladen-bootstrap"] = "auto"
    strict: bool = False  # Clopper-Pearson limits
    shared_error_rates: bool = False
    max_ungraded: Fraction = 0.05


class Limits(Settings):
    min_rate: Fraction | None = None
    max_drop: Fraction | None = None


class CriterionGate(Limits):
    each_slice: bool | None = None  # hold every slice to the overall limits; a criterion follows the gate
    slices: dict[str, Limits] = {}  # by value, or by "column=value"


class GateSettings(CriterionGate):
    against: Text = "baseline"  # or "previous", or a run's id
    criteria: dict[str, CriterionGate] = {}
