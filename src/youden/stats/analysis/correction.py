"""One sample's corrected pass rate, by the estimator that its labels' draw calls for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from youden.settings.statistics import StatisticsSettings
from youden.stats import methods
from youden.stats.analysis.columns import FAIL, PASS, UNGRADED, Codes, Labels, Outputs, Sample, Use
from youden.stats.confusion import Confusion, confusion
from youden.stats.differences import carried_noise
from youden.stats.effective import Tally, kish, tally
from youden.stats.intervals import hull, with_unknown
from youden.stats.methods import Method
from youden.stats.proportion import Share, share, z_score
from youden.stats.stratified import Stratum, post_stratified
from youden.stats.transport import misfits, rogan_gladen, rogan_gladen_bootstrap

ENOUGH_FRESH = 30
FRESH_WORTH = 5  # a fresh label narrows an interval about as much as this many carried ones
STRATUM_LABELS = 8  # a panel's vote count with fewer is merged into the next
MEASURES_ERRORS = (Use.FRESH, Use.EARLIER, Use.BY_LABEL)
DRAW = "`youden labels draw`"


@dataclass(frozen=True)
class Rules:
    """What holds for every sample of one criterion, or of one of its slices."""

    options: StatisticsSettings
    exact: bool = False
    in_slice: bool = False
    shared: Labels | None = None  # every system's labels, where error rates are to be shared


class Corrected(NamedTuple):
    share: Share
    method: Method
    labels: int = 0
    # How far the rate moves with the judge's pass share, in its own standard errors. It gives the
    # correlation between two systems' rates on the same cases.
    loading: float = 0.0
    caution: str | None = None


class Correction(NamedTuple):
    best: Corrected | None
    reason: str | None = None
    carried: Corrected | None = None


def prefers_fresh(fresh: float, carried: float) -> bool:
    """Decided on numbers of labels alone: choosing by what they say would cost coverage."""
    return fresh > 0 and (fresh >= ENOUGH_FRESH or fresh * FRESH_WORTH >= carried)


def judged(outputs: Outputs, options: StatisticsSettings) -> Tally:
    """The judge's passes among the graded outputs."""
    graded = outputs.verdict != UNGRADED
    return tally(outputs.verdict[graded], None, outputs.case[graded], options.confidence)


def errors_of(labels: Labels, options: StatisticsSettings) -> Confusion:
    """For labels that all have a verdict."""
    return confusion(
        labels.verdict == PASS, labels.value, labels.pooled_weights(), labels.case, options.confidence
    )


def correct(sample: Sample, rules: Rules) -> Correction:
    outputs, options = sample.outputs, rules.options
    if not len(outputs):
        return Correction(None, "There are no outputs to correct. Check that this system has some.")
    if rules.exact:
        return _exact(outputs, options)
    fresh = sample.labels.used_as(Use.FRESH)
    pool = sample.labels if rules.shared is None else rules.shared
    method = methods.CARRIED if rules.shared is None else methods.BORROWED
    measured = pool.used_as(*MEASURES_ERRORS).graded()
    if options.estimator == "rogan-gladen-bootstrap":
        classic = _carried(outputs, measured, method, options, bootstrap=True)
        if classic.best:
            return classic
    others = sample.labels.used_as(Use.EARLIER, Use.BY_LABEL).graded()
    direct = from_fresh(outputs, fresh, options) if len(fresh) else None
    rivals = len(others) if rules.shared is None else len(measured) - len(fresh)
    if direct and direct.best and prefers_fresh(kish(fresh.weight), rivals):
        return direct._replace(carried=_carried(outputs, others, methods.CARRIED, options).best)
    if rivals > 0:
        carried = _carried(outputs, measured, method, options)
        return direct if direct and direct.best and not carried.best else carried
    return direct or Correction(None, _why_no_labels(sample.labels, rules.in_slice))


def from_fresh(outputs: Outputs, labels: Labels, options: StatisticsSettings) -> Correction:
    """Post-stratify on today's verdict. Weights carry whatever else the draw was stratified on."""
    of_outputs, of_labels = _strata(outputs, labels)
    count = int(max(of_outputs.max(), of_labels.max(), PASS)) + 1
    sizes, labelled = np.bincount(of_outputs, minlength=count), np.bincount(of_labels, minlength=count)
    if sizes[labelled == 0].sum() > len(outputs) / 2:
        return Correction(
            None,
            f"No labelled output has the verdict that most outputs got. Draw labels at random: {DRAW}.",
        )
    ungraded = int((outputs.verdict == UNGRADED).sum())
    unseen = ungraded if ungraded and not (labels.verdict == UNGRADED).any() else 0
    # Both verdicts keep their stratum even when empty: other cases might get the one that none got here.
    kept = [s for s in range(count) if (sizes[s] or s <= PASS) and (labelled[s] or s <= PASS or not unseen)]
    if ungraded == len(outputs):
        kept = [s for s in kept if sizes[s]]
    rows = [of_labels == stratum for stratum in kept]
    cases = judged(outputs, options).m + ungraded - unseen

    def estimate(given: Labels) -> Share:
        strata = [
            Stratum(int(sizes[s]), *tally(given.value[r], given.weight[r], given.case[r], options.confidence))
            for s, r in zip(kept, rows, strict=True)
        ]
        known = post_stratified(strata, options.confidence, options.strict, cases=cases)
        return with_unknown(known, unseen / len(outputs), options.confidence)

    rate = hull(estimate(labels), map(estimate, labels.resolutions()))
    method = methods.BY_VOTES if outputs.votes.any() else methods.STRATIFIED
    method = methods.LABELS_ALONE if ungraded == len(outputs) else method
    method = method.also(methods.DISPUTES, bool(labels.disputed.any())).also(methods.UNGRADED, unseen > 0)
    passed, failed = (labels.where(labels.verdict == verdict) for verdict in (PASS, FAIL))
    loading, caution = 0.0, None
    if len(passed) and len(failed):
        slope = np.average(passed.value, weights=passed.weight) - np.average(
            failed.value, weights=failed.weight
        )
        loading = float(slope) * 2 * z_score(options.confidence) / (rate.high - rate.low)
    for verdict, word in ((PASS, "passed"), (FAIL, "failed")):
        if sizes[verdict] and not labelled[verdict]:
            caution = f"no output that the judge {word} has a label, which widens the interval"
    return Correction(Corrected(rate, method, len(labels), loading, caution))


def _strata(outputs: Outputs, labels: Labels) -> tuple[Codes, Codes]:
    """Fail is 0 and pass is 1. Ungraded outputs, and a panel's further vote counts, follow."""
    of_outputs, of_labels = outputs.verdict.copy(), labels.verdict.copy()
    free = PASS + 1
    for verdict in (FAIL, PASS, UNGRADED):
        in_outputs, in_labels = outputs.verdict == verdict, labels.verdict == verdict
        if verdict == UNGRADED:
            of_outputs[in_outputs] = of_labels[in_labels] = free
            free += 1
        votes = labels.votes[in_labels]
        start = 0
        for cut in np.unique(votes)[1:]:
            if min(((votes >= start) & (votes < cut)).sum(), (votes >= cut).sum()) >= STRATUM_LABELS:
                of_outputs[in_outputs & (outputs.votes >= cut)] = free
                of_labels[in_labels & (labels.votes >= cut)] = free
                start, free = cut, free + 1
    return of_outputs, of_labels


def _exact(outputs: Outputs, options: StatisticsSettings) -> Correction:
    passes = judged(outputs, options)
    if not passes.m:
        return Correction(None, "The check graded no output. See why each is ungraded, then run again.")
    ungraded = float((outputs.verdict == UNGRADED).mean())
    rate = with_unknown(share(*passes, options.confidence, options.strict), ungraded, options.confidence)
    return Correction(Corrected(rate, methods.EXACT.also(methods.UNGRADED, ungraded > 0)))


def _carried(
    outputs: Outputs, labels: Labels, method: Method, options: StatisticsSettings, *, bootstrap: bool = False
) -> Correction:
    if not len(labels):
        return Correction(None)
    confidence, passes, errors = options.confidence, judged(outputs, options), errors_of(labels, options)

    def estimate(given: Confusion) -> Share | None:
        if bootstrap:
            return rogan_gladen_bootstrap(passes, given, confidence)
        return rogan_gladen(passes, given, confidence, options.strict)

    if (centre := estimate(errors)) is None:
        return Correction(None, _why_not_carried(passes, errors))
    seen, good, bad = share(*passes), errors.good.limits(), errors.bad.limits()
    caution = None
    if not bad.value <= seen.value <= good.value:
        caution = (
            f"the judge passed {seen.value:.0%}, but by its labels it would pass {bad.value:.0%} if all "
            f"outputs were bad and {good.value:.0%} if all were good"
        )
        if misfits(passes, errors):
            return Correction(None, f"The labels do not fit this run: {caution}. Label this run: {DRAW}.")
    settled = (estimate(errors_of(each, options)) or Share(0.5, 0, 1) for each in labels.resolutions())
    ungraded = float((outputs.verdict == UNGRADED).mean())
    rate = with_unknown(hull(centre, settled), ungraded, confidence)
    method = method.also(methods.DISPUTES, bool(labels.disputed.any())).also(methods.UNGRADED, ungraded > 0)
    if bootstrap:
        method = methods.bootstrapped(method)
    loading = 1 / carried_noise(passes, errors, centre.value)
    return Correction(Corrected(rate, method, len(labels.distinct()), loading, caution))


def _why_not_carried(passes: Tally, errors: Confusion) -> str:
    if not passes.m:
        return f"The judge graded nothing. Run again, or label this run: {DRAW}."
    if not errors.has_both_classes:
        word, rate = ("failed", "false-pass") if errors.good.m else ("passed", "false-fail")
        return f"Experts {word} no labelled output, so the {rate} rate is unknown. Label this run: {DRAW}."
    return (
        "On the labelled outputs the judge is no better than chance, so its verdicts cannot be corrected. "
        f"Improve the judge, or label this run: {DRAW}."
    )


def _why_no_labels(labels: Labels, in_slice: bool) -> str:
    if len(labels.used_as(Use.UNKNOWN)):
        return (
            "How the labelled outputs were chosen is unknown, so they may not be typical. "
            f"Say how with `--drawn`, or draw labels at random: {DRAW}."
        )
    if len(labels.used_as(Use.EARLIER, Use.BY_LABEL)):
        return (
            f"The labels are no random sample of these outputs, and have no verdicts. Label this run: {DRAW}."
        )
    if len(labels):
        return f"The only labels are dev items or known failures, which are not typical. Draw others: {DRAW}."
    if in_slice:
        return f"This slice has no labels, and the judge may err differently on it. Label some: {DRAW}."
    return (
        f"There are no expert labels for this system. Draw some with {DRAW}, or use `youden labels import`."
    )
