"""When a judge is good enough, and for how long that holds."""

from youden.settings.base import Count, Fraction, Settings


class Acceptance(Settings):
    """A rubric's [acceptance] table."""

    max_false_pass: Fraction = 0.20
    min_youden: Fraction = 0.5
    max_kappa_gap: Fraction = 0.05
    max_flips: Fraction = 0.25


class CalibrationSettings(Settings):
    """An evaluation's [calibration] table."""

    max_age_days: Count = 90
    check_items: int = 40  # labelled items judged again, uncached, with each scheduled run; 0 for none
