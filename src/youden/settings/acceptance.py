"""When a judge is good enough, and for how long that holds."""

from typing import Annotated

from pydantic import Field

from youden.settings.base import Count, Fraction, Settings

Size = Annotated[int, Field(ge=0)]


class Acceptance(Settings):
    """A rubric's [acceptance] table."""

    max_false_pass: Fraction = 0.20
    min_youden: Fraction = 0.5
    max_kappa_gap: Fraction = 0.05
    max_flips: Fraction = 0.25


class CalibrationSettings(Settings):
    """An evaluation's [calibration] table."""

    max_age_days: Count = 90
    fresh_labels: Count = 20  # a system's labels are as old as the last of its newest so many
    max_mix_shift: Fraction = 0.15  # the share of inputs that would have to move to restore the labelled mix
    check_items: Size = 40  # labelled items judged again, uncached, with each scheduled run; 0 for none
    recheck_items: Count = 1000  # the same, at most, for each judge at a recalibration
    production_items: Size = 300  # production outputs judged beside each monthly draw, for each system
    false_alarms: Annotated[float, Field(gt=0, le=0.5)] = 0.12  # at most, in a year, over all drift tests
