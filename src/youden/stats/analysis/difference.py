"""The difference between two systems' pass rates, on the cases that both have."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from youden.stats import methods
from youden.stats.analysis.columns import UNGRADED, Codes, Labels, Mask, Outputs, Sample, Use
from youden.stats.analysis.correction import (
    DRAW,
    MEASURES_ERRORS,
    Corrected,
    Correction,
    Rules,
    correct,
    errors_of,
    from_fresh,
    prefers_fresh,
)
from youden.stats.differences import raw_difference, shared_difference
from youden.stats.effective import Floats, kish, tally
from youden.stats.intervals import clipped, hull, propagate, subtract, with_unknown
from youden.stats.proportion import Share, share
from youden.stats.signed import signed_mean, signed_stratum

PAIRED_SHARE = 0.6  # of the labels, above which pairing gains more than the unpaired ones would add
FEW_CHANGED = 0.05  # a share of changed outputs small enough to bound the difference with no labels
CHANGED_LABELS = 10  # the fewest, on each system's changed outputs, to correct those on their own
_NO_VERDICT = 2  # the stratum of pairs with an ungraded side


class _Pairs(NamedTuple):
    """Rows of two tables that have the same case and run."""

    key: Codes
    case: Codes
    first: Codes
    second: Codes
    stratum: Codes
    identical: Mask


def _pairs(first: Outputs | Labels, second: Outputs | Labels) -> _Pairs:
    key, i, j = np.intersect1d(first.key, second.key, return_indices=True)
    a, b = first.verdict[i], second.verdict[j]
    stratum = np.where((a == UNGRADED) | (b == UNGRADED), _NO_VERDICT, b - a)
    return _Pairs(key, first.case[i], i, j, stratum, (first.text[i] == second.text[j]) & (first.text[i] != 0))


def _case_means(outputs: Outputs) -> tuple[Codes, Floats]:
    graded = outputs.verdict != UNGRADED
    cases, place = np.unique(outputs.case[graded], return_inverse=True)
    return cases, np.bincount(place, outputs.verdict[graded]) / np.bincount(place)


class Contrast:
    """System minus baseline."""

    def __init__(self, baseline: Sample, system: Sample, rules: Rules) -> None:
        self._rules, self._confidence, self._strict = rules, rules.options.confidence, rules.options.strict
        own = [np.unique(sample.outputs.case) for sample in (baseline, system)]
        common = np.intersect1d(own[0], own[1], assume_unique=True)
        self._a, self._b = _within(baseline, own[0], common), _within(system, own[1], common)
        (of_a, means_a), (of_b, means_b) = _case_means(self._a.outputs), _case_means(self._b.outputs)
        _, i, j = np.intersect1d(of_a, of_b, assume_unique=True, return_indices=True)
        self._means = means_a[i], means_b[j]
        self._pairs = pairs = _pairs(self._a.outputs, self._b.outputs)
        self.common = len(common)
        self.cases = len(i)  # graded for both
        self.baseline_cases, self.system_cases = map(len, own)
        self.identical = len(np.setdiff1d(pairs.case[pairs.identical], pairs.case[~pairs.identical]))
        self.raw = raw_difference(means_b[j] - means_a[i], self._confidence) if len(i) else None

    def corrected(self) -> Correction:
        if not self.common:
            return Correction(None, "The two systems have no case in common. Run both on the same cases.")
        if self._rules.exact:
            return self._exact()
        if self._changed and self._changed.value == 0:
            return self._unchanged(self._changed)
        found = self._from_pairs() or self._from_shared_rates() or self._apart_on_changed() or self._apart()
        if found.best is None and self._changed and self._changed.value <= FEW_CHANGED:
            return self._unchanged(self._changed)
        return found

    @cached_property
    def _changed(self) -> Share | None:
        """The share of outputs that differ, where some do not and every output has a partner."""
        pairs = self._pairs
        if not pairs.identical.any() or len(pairs.key) < max(len(self._a.outputs), len(self._b.outputs)):
            return None
        return share(
            *tally(~pairs.identical, None, pairs.case, self._confidence), self._confidence, self._strict
        )

    def _unchanged(self, changed: Share) -> Correction:
        pairs = self._pairs
        gain = pairs.stratum[~pairs.identical & (pairs.stratum != _NO_VERDICT)].sum() / len(pairs.key)
        return Correction(Corrected(clipped(float(gain), -changed.high, changed.high, -1), methods.UNCHANGED))

    def _allowing_for_ungraded(self, difference: Share, method: methods.Method, labels: int) -> Correction:
        lost = 1 - self.cases / self.common
        lost = max(lost, *(float((s.outputs.verdict == UNGRADED).mean()) for s in (self._a, self._b)))
        whole = with_unknown(difference, lost, self._confidence, -1)
        return Correction(Corrected(whole, method.also(methods.UNGRADED, lost > 0), labels))

    def _exact(self) -> Correction:
        if self.raw is None:
            return Correction(None, "No case was graded for both systems. See why each is ungraded.")
        return self._allowing_for_ungraded(self.raw, methods.EXACT, 0)

    def _from_pairs(self) -> Correction | None:
        """Signed strata, if enough of the labels are on both outputs of the same cases."""
        pairs = self._pairs
        a, b = self._a.labels.used_as(Use.FRESH), self._b.labels.used_as(Use.FRESH)
        labelled = _pairs(a, b)
        # A label outside the sample shows by its own text whether its pair is identical.
        sampled = np.isin(labelled.key, pairs.key)
        same = np.where(sampled, np.isin(labelled.key, pairs.key[pairs.identical]), labelled.identical)
        useful = ~(same & pairs.identical.any())
        if (
            not len(pairs.key)
            or not useful.any()
            or not self._pairing_pays(len(labelled.key), len(a), len(b))
        ):
            return None
        a, b = a.where(labelled.first[useful]), b.where(labelled.second[useful])
        weights, of_labels = np.maximum(a.weight, b.weight), labelled.stratum[useful]
        of_outputs = pairs.stratum[~pairs.identical]
        unseen = 0 if (of_labels == _NO_VERDICT).any() else int((of_outputs == _NO_VERDICT).sum())
        strata = (-1, 0, 1) if unseen else (-1, 0, 1, _NO_VERDICT)
        parts = [(int((of_outputs == stratum).sum()), of_labels == stratum) for stratum in strata]
        identical, cases = (
            int(pairs.identical.sum()),
            self._independent_pairs() * (1 - unseen / len(pairs.key)),
        )

        def estimate(scores: Floats) -> Share:
            filled = [signed_stratum(n, scores[r], weights[r], a.case[r], self._confidence) for n, r in parts]
            known = signed_mean(filled, self._confidence, self._strict, identical=identical, cases=cases)
            return with_unknown(known, unseen / len(pairs.key), self._confidence, -1)

        disputed = bool(a.disputed.any() or b.disputed.any())
        settled = (
            estimate(np.where(b.disputed, way, b.value) - np.where(a.disputed, 1 - way, a.value))
            for way in ((0, 1) if disputed else ())
        )
        method = methods.SIGNED if self.cases else methods.SIGNED_ALONE
        method = method.also(methods.IDENTICAL, identical > 0).also(methods.DISPUTES, disputed)
        method = method.also(methods.UNGRADED, unseen > 0)
        return Correction(Corrected(hull(estimate(b.value - a.value), settled), method, len(a) + len(b)))

    def _pairing_pays(self, pairs: int, first: int, second: int) -> bool:
        """By numbers of labels alone. Two unpaired sets are worth their harmonic mean."""
        carried = min(len(s.labels.used_as(Use.EARLIER, Use.BY_LABEL)) for s in (self._a, self._b))
        return pairs >= PAIRED_SHARE * 2 * first * second / (first + second) and prefers_fresh(pairs, carried)

    def _independent_pairs(self) -> float:
        pairs = self._pairs
        graded = pairs.stratum != _NO_VERDICT
        gains = np.where(graded, pairs.stratum, 0)
        return min(tally(gains == sign, None, pairs.case, self._confidence).m for sign in (-1, 1))

    def _from_shared_rates(self) -> Correction | None:
        if self._rules.shared is None or (raw := self.raw) is None:
            return None
        labels = self._rules.shared.used_as(*MEASURES_ERRORS).graded()

        def estimate(given: Labels) -> Share | None:
            return shared_difference(
                raw, errors_of(given, self._rules.options), self._confidence, self._strict
            )

        if not len(labels) or (centre := estimate(labels)) is None:
            return None
        whole = hull(centre, (estimate(each) or Share(0, -1, 1) for each in labels.resolutions()))
        method = methods.BORROWED.also(methods.DISPUTES, bool(labels.disputed.any()))
        return self._allowing_for_ungraded(whole, method, len(labels.distinct()))

    def _apart_on_changed(self) -> Correction | None:
        """Each system's rate on the changed cases alone, if their labels will give the narrower interval."""
        if (changed := self._changed) is None:
            return None
        keys = self._pairs.key[~self._pairs.identical]
        rates = []
        for sample in (self._a, self._b):
            fresh = sample.labels.used_as(Use.FRESH)
            inside = fresh.where(np.isin(fresh.key, keys))
            if len(inside) < CHANGED_LABELS or kish(inside.weight) < changed.value**2 * kish(fresh.weight):
                return None
            outputs = sample.outputs.where(np.isin(sample.outputs.key, keys))
            if (rate := from_fresh(outputs, inside, self._rules.options).best) is None:
                return None
            rates.append(rate)
        a, b = rates
        whole = propagate(lambda part, gain: part * gain, changed, subtract(b.share, a.share), floor=-1)
        method = methods.separately(a.method, b.method).also(methods.IDENTICAL)
        return Correction(Corrected(whole, method, a.labels + b.labels))

    def _apart(self) -> Correction:
        rules = replace(
            self._rules, shared=None, options=self._rules.options.model_copy(update={"estimator": "auto"})
        )
        rates = []
        for sample in (self._a, self._b):
            found = correct(sample, rules)
            if found.best is None:
                reason = found.reason or f"Label it: {DRAW}."
                return Correction(None, f"{sample.system} has no corrected rate of its own. {reason}")
            rates.append(found.best)
        a, b = rates
        covariance = float(np.cov(*self._means)[0, 1]) / self.cases if self.cases > 1 else 0.0
        difference = subtract(b.share, a.share, min(max(covariance * a.loading * b.loading, -1.0), 0.95))
        method = methods.separately(a.method, b.method)
        if changed := self._changed:
            value, low, high = (min(max(x, -changed.high), changed.high) for x in difference)
            value = min(max(value, -changed.value), changed.value)
            difference = (
                clipped(value, low, high, -1) if high > low else Share(value, -changed.high, changed.high)
            )
            method = method.also(methods.IDENTICAL)
        return Correction(Corrected(difference, method, a.labels + b.labels))


def _within(sample: Sample, own: Codes, common: Codes) -> Sample:
    """Without the cases that the other system lacks. Their labels still measure the judge's error rates."""
    if len(own) == len(common):
        return sample
    lost, labels = np.setdiff1d(own, common, assume_unique=True), sample.labels
    use = np.where((labels.use == Use.FRESH) & np.isin(labels.case, lost), Use.EARLIER, labels.use)
    outputs = sample.outputs.where(np.isin(sample.outputs.case, common))
    return Sample(sample.system, outputs, replace(labels, use=use))
