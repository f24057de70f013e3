"""Youden's estimators, for plain counts. They read no file and call no judge.

The names below are public. The modules of this package are not.
"""

from youden.records.estimates import Estimate
from youden.stats.alpha import krippendorff_alpha
from youden.stats.counts import carried_rate, paired_difference, same_run_rate
from youden.stats.ordinal import weighted_kappa
from youden.stats.strengths import bradley_terry

__all__ = [
    "Estimate",
    "bradley_terry",
    "carried_rate",
    "krippendorff_alpha",
    "paired_difference",
    "same_run_rate",
    "weighted_kappa",
]
