"""The rows and findings of one binary criterion."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from youden.records.estimates import Estimate, Finding
from youden.records.figures import Agreement, Difference, Figures, Rate
from youden.stats import methods
from youden.stats.analysis import audit, cautions
from youden.stats.analysis.agreement import as_member, evidence, measured
from youden.stats.analysis.columns import PASS, UNGRADED, Coder, Labels, Outputs, Sample, grades_of
from youden.stats.analysis.correction import DRAW, Corrected, Rules, correct, judged
from youden.stats.analysis.difference import Contrast
from youden.stats.analysis.study import Criterion, Study
from youden.stats.planning import labels_to_settle
from youden.stats.proportion import share


def pointwise_figures(study: Study, criterion: Criterion) -> Figures:
    coder = Coder(study, grades_of(study, criterion), criterion.references)
    outputs = coder.outputs()
    labels = coder.labels(len(criterion.members), need_grades=not criterion.experts_only)
    labels = labels.where(labels.system >= 0)
    name, options = criterion.name, study.options
    unequal = list(audit.unequal_treatment(name, study.systems, labels, options))
    rows = _Rows(study, criterion, sharing=options.shared_error_rates and not unequal)

    figures = rows.of(outputs, labels)
    figures.findings += unequal
    if unequal and options.shared_error_rates:
        message = f"On `{name}`, each system keeps its own error rates, since the judge treats them unalike."
        figures.findings.append(Finding("error-rates-not-shared", f"{message} Label each one: {DRAW}."))
    figures.findings += _findings(study, criterion, figures, labels)
    figures.too_many_ungraded = any(cautions.is_over(rate, options.max_ungraded) for rate in figures.rates)

    slices = {column: list(values) for column, values in coder.slices.items()}
    for place, (column, values) in enumerate(slices.items()):
        of_outputs = outputs.split(outputs.slices[:, place], len(values))
        of_labels = labels.split(labels.slices[:, place], len(values))
        for value, inside, labelled in zip(values, of_outputs, of_labels, strict=True):
            figures.extend(rows.of(inside, labelled, value, column))
    figures.findings += audit.weak_slices(name, slices, labels, options)
    return figures


def _findings(study: Study, criterion: Criterion, figures: Figures, labels: Labels) -> Iterator[Finding]:
    name = criterion.name
    for difference in figures.differences:
        yield from cautions.about_difference(difference)
    yield from audit.strength(name, [row for row in figures.agreement if row.member is None])
    yield from audit.shared_errors(name, criterion.members, labels)
    yield from cautions.ungraded(figures.rates, study.options.max_ungraded)
    yield from cautions.disputes(name, figures.rates)
    yield from cautions.misquotes(name, figures.rates)


class _Rows:
    """Makes the rows of all cases, or of one slice."""

    def __init__(self, study: Study, criterion: Criterion, *, sharing: bool) -> None:
        self._systems, self._criterion, self._sharing = study.systems, criterion, sharing
        self._rules = Rules(study.options, criterion.exact)

    def of(
        self, outputs: Outputs, labels: Labels, slice: str | None = None, by: str | None = None
    ) -> Figures:
        rules = replace(self._rules, in_slice=by is not None, shared=labels if self._sharing else None)
        count = len(self._systems)
        parts = self._systems, outputs.split(outputs.system, count), labels.split(labels.system, count)
        samples = [Sample(*each) for each in zip(*parts, strict=True)]
        figures = Figures()
        for sample in samples:
            rate, caution = self._rate(sample, rules, slice, by)
            figures.rates.append(rate)
            if caution and by is None:
                message = (
                    f"On `{rate.criterion}`, for {rate.system}, {caution}. Label more of this run: {DRAW}."
                )
                figures.findings.append(Finding("thin-calibration", message))
        figures.differences += (
            self._difference(samples[0], other, rules, slice, by) for other in samples[1:]
        )
        figures.agreement += self._agreement(samples, labels, figures.rates)
        return figures

    def _rate(
        self, sample: Sample, rules: Rules, slice: str | None, by: str | None
    ) -> tuple[Rate, str | None]:
        outputs, options = sample.outputs, rules.options
        total = 0 if self._criterion.experts_only else len(outputs)
        graded, passes = int((outputs.verdict != UNGRADED).sum()), int((outputs.verdict == PASS).sum())
        quoted = outputs.quote[outputs.quote >= 0]
        best, reason, carried = correct(sample, rules)
        raw = share(*judged(outputs, options), options.confidence, options.strict)
        rate = Rate(
            system=sample.system,
            criterion=self._criterion.name,
            slice=slice,
            slice_by=by,
            graded=graded,
            ungraded=total - graded,
            raw=methods.JUDGE.of(raw) if graded else None,
            corrected=estimate_of(best),
            reason=reason,
            labels=best.labels if best else 0,
            disputes=int(evidence(sample.labels).distinct().disputed.sum()),
            carried=estimate_of(carried),
            worst_case=passes / total if total else None,
            best_case=(passes + total - graded) / total if total else None,
            quotes_missing=float((quoted == 0).mean()) if len(quoted) else None,
        )
        return rate, best.caution if best else None

    def _difference(
        self, baseline: Sample, system: Sample, rules: Rules, slice: str | None, by: str | None
    ) -> Difference:
        contrast = Contrast(baseline, system, rules)
        best, reason, _ = contrast.corrected()
        raw, corrected = methods.JUDGE_PAIRED.of(contrast.raw) if contrast.raw else None, estimate_of(best)
        more = None
        if best and best.labels and corrected and corrected.low <= 0 <= corrected.high:
            more = labels_to_settle(
                corrected, 0.0, best.labels, contrast.common, raw, rules.options.confidence
            )
        cases = contrast.common if self._criterion.experts_only else contrast.cases
        return Difference(
            baseline=baseline.system,
            system=system.system,
            criterion=self._criterion.name,
            slice=slice,
            slice_by=by,
            raw=raw,
            corrected=corrected,
            reason=reason,
            cases=cases,
            identical=contrast.identical,
            baseline_lost=contrast.baseline_cases - cases,
            system_lost=contrast.system_cases - cases,
            more_labels=more,
        )

    def _agreement(
        self, samples: Sequence[Sample], pooled: Labels, rates: Sequence[Rate]
    ) -> Iterator[Agreement]:
        known = [rate.corrected.value if rate.corrected else None for rate in rates]
        values = [value for value in known if value is not None]
        groups: list[tuple[str | None, Labels, float | None]] = [
            (sample.system, sample.labels, value) for sample, value in zip(samples, known, strict=True)
        ]
        groups.append((None, pooled, sum(values) / len(values) if values else None))
        slice, by, options = rates[0].slice, rates[0].slice_by, self._rules.options
        for system, labels, rate in groups if len(evidence(pooled)) else ():
            row = Agreement(system=system, criterion=self._criterion.name, slice=slice, slice_by=by)
            yield measured(row, labels, options, rate)
        for place, member in enumerate(
            self._criterion.members if by is None and len(evidence(pooled)) else ()
        ):
            for system, labels, rate in groups:
                row = Agreement(system=system, criterion=self._criterion.name, member=member)
                yield measured(row, as_member(labels, place), options, rate)


def estimate_of(corrected: Corrected | None) -> Estimate | None:
    return corrected.method.of(corrected.share) if corrected else None
