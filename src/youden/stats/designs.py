"""The cheapest mix of cases and labels that meets a target, and where the next dollar does most."""

from itertools import product
from math import ceil, sqrt

import numpy as np
from scipy.special import ndtri

from youden.records.plans import Assumptions, Design, Effort, Labels, NextEffort, Step, Target
from youden.stats.planning import (
    FEWEST_LABELS,
    MOST,
    POWER,
    Setting,
    fewest,
    round_up,
    split_labels,
    width_for,
    width_with,
)
from youden.stats.proportion import z_score
from youden.stats.signed import SignedStratum, signed_mean

_CASE_COUNTS = sorted({round_up(count) for count in np.geomspace(50, MOST, 60)})
_IN_HAND = (1000, 75, 25)  # cases, good labels and bad labels, where none are given


def design(target: Target, given: Assumptions, kind: Labels) -> Design:
    """With the given number of cases if that can meet the target, else with the number that costs least."""
    carried = kind == "carried"
    if carried and _setting(given).youden <= 0:
        return Design(
            design=kind, reason="The judge is no better than chance, so its errors cannot be undone."
        )

    def with_cases(cases: int, reason: str | None = None) -> Design | None:
        labels = fewest(
            lambda count: _achieved(target, given, cases, count, carried) <= target.size,
            MOST if carried else cases,
        )
        if labels is None:
            return None
        labels = max(labels, FEWEST_LABELS if carried else min(FEWEST_LABELS, cases))
        bad = round(split_labels(labels, cases, _setting(given), carried=carried)[1])
        calls, total = cases * given.calls_per_case, labels * given.labelled_per_case
        call_dollars, label_dollars = calls * given.call_cost, total * given.label_cost
        return Design(
            design=kind,
            cases=cases,
            labels=labels,
            good_labels=labels - bad,
            bad_labels=bad,
            total_labels=total,
            calls=calls,
            call_dollars=round(call_dollars, 2),
            label_dollars=round(label_dollars, 2),
            dollars=round(call_dollars + label_dollars, 2),
            reason=reason,
        )

    if given.cases and (found := with_cases(given.cases)):
        return found
    reason = f"No number of labels is enough with {given.cases:,} cases." if given.cases else None
    options = [found for cases in _CASE_COUNTS if (found := with_cases(cases, reason))]
    if not options:
        return Design(design=kind, reason=f"It would take over {MOST:,} cases or labels. Loosen the target.")
    # Many more cases for a trifling saving is a poor trade: cases must be found, and runs take time.
    cheapest = min(option.dollars or 0 for option in options)
    return next(option for option in options if (option.dollars or 0) <= 1.05 * cheapest)


def next_effort(given: Assumptions) -> NextEffort | None:
    """None for a judge no better than chance, whose errors no effort can undo."""
    setting = _setting(given)
    if setting.youden <= 0:
        return None
    held = (given.cases, given.good_labels, given.bad_labels)
    cases, good, bad = (
        usual if count is None else count for count, usual in zip(held, _IN_HAND, strict=True)
    )
    label_cost = given.label_cost * given.labelled_per_case
    labels = round_up(max((good + bad) / 4, 10))
    dollars = labels * label_cost
    case_cost = given.call_cost * given.calls_per_case
    # Where calls are all but free, the limit is how many cases can be found.
    more_cases = min(ceil(dollars / case_cost), 9 * cases) if case_cost else 9 * cases

    def width(cases: int, good: int, bad: int) -> float:
        return width_with(cases, good, bad, setting, carried=True, confidence=given.confidence)

    options: list[tuple[Effort, int, float]] = [
        ("bad labels", labels, width(cases, good, bad + labels)),
        ("good labels", labels, width(cases, good + labels, bad)),
        ("cases", more_cases, width(cases + more_cases, good, bad)),
    ]
    steps = [Step(effort=effort, count=count, width=after) for effort, count, after in options]
    steps.sort(key=lambda step: step.width)
    return NextEffort(
        cases=cases,
        good_labels=good,
        bad_labels=bad,
        width=width(cases, good, bad),
        dollars=round(dollars, 2),
        best=steps[0].effort,
        steps=tuple(steps),
    )


def _setting(given: Assumptions) -> Setting:
    return Setting(given.rate, given.sensitivity, given.specificity)


def _achieved(target: Target, given: Assumptions, cases: int, labels: int, carried: bool) -> float:
    """The width that these counts give, or the difference that they detect."""
    setting, confidence = _setting(given), given.confidence
    if target.kind == "width":
        return width_for(labels, cases, setting, carried=carried, confidence=confidence)
    # A drop, unless the rate leaves no room for one. The two systems' faults are taken to be unrelated.
    change = -target.size if given.rate > target.size else min(target.size, 1 - given.rate)
    both = (setting, setting._replace(rate=given.rate + change))
    if carried:
        widths = [width_for(labels, cases, one, carried=True, confidence=confidence) for one in both]
        reach = sqrt(sum(width**2 for width in widths)) / 2
    else:
        limits = signed_mean(_expected_strata(*both, cases, labels), confidence)
        reach = max(limits.below, limits.above)
    return reach * (1 + float(ndtri(POWER)) / z_score(confidence))


def _expected_strata(first: Setting, second: Setting, cases: int, labels: int) -> list[SignedStratum]:
    """Cases labelled at random, by the judge's gain and then the experts'."""
    chance = np.zeros((3, 3))
    for (good_a, pass_a, one), (good_b, pass_b, other) in product(_fates(first), _fates(second)):
        chance[1 + pass_b - pass_a, 1 + good_b - good_a] += one * other
    return [
        SignedStratum(cases * row.sum(), labels * row[2], labels * row[0], labels * row.sum())
        for row in chance
        if row.sum()
    ]


def _fates(setting: Setting) -> list[tuple[int, int, float]]:
    """Whether experts pass an output, whether the judge does, and the chance of that."""
    p, s, f = setting.rate, setting.sensitivity, 1 - setting.specificity
    return [(1, 1, p * s), (1, 0, p * (1 - s)), (0, 1, (1 - p) * f), (0, 0, (1 - p) * (1 - f))]
