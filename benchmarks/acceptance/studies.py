"""Simulated calibrations of a judge whose true error rates are known."""

from collections import Counter

import numpy as np

from youden.records.figures import Agreement
from youden.settings.acceptance import Acceptance
from youden.stats.acceptance.decision import decide
from youden.stats.acceptance.sample import Row

GOOD, SENSITIVITY = 0.7, 0.97
DESIGNS = ("random", "by verdict", "by label", "two systems alike", "hard items disputed")


def outcomes(design, labels, false_pass, studies, seed=0):
    """The share of studies with each outcome, at the default limits. There is one rater, so no kappa gap."""
    random = np.random.default_rng(seed)
    empty = Agreement(system=None, criterion="correct")
    decided = (
        decide(_rows(design, labels, false_pass, random), "binary", empty, Acceptance())
        for _ in range(studies)
    )
    counted = Counter(decision.outcome for decision in decided)
    return {outcome: counted[outcome] / studies for outcome in ("accepted", "not-enough-labels", "rejected")}


def _rows(design, labels, false_pass, random):
    good = random.random(20 * labels) < GOOD
    passed = random.random(len(good)) < np.where(good, SENSITIVITY, false_pass)
    strata = [(np.arange(len(good)), labels)]
    if design == "by verdict":
        strata = [(np.flatnonzero(side), labels // 2) for side in (passed, ~passed)]
    elif design == "by label":
        strata = [(np.flatnonzero(side), labels // 2) for side in (good, ~good)]
    rows = [
        Row(
            _word(passed[case]),
            _word(good[case]),
            len(own) if design == "by verdict" else 1.0,
            str(case),
            "a",
        )
        for own, size in strata
        for case in own[:size]
    ]
    if design == "two systems alike":
        return [row._replace(system=system) for row in rows[::2] for system in "ab"]
    if design == "hard items disputed":
        return [r._replace(label=None) if r.verdict != r.label and random.random() < 0.5 else r for r in rows]
    return rows


def _word(passed):
    return "pass" if passed else "fail"
