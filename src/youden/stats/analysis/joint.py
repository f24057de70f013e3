"""The share of outputs that pass every criterion."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from youden.records.figures import JointRate
from youden.records.references import Reference
from youden.records.verdicts import Grade
from youden.stats import methods
from youden.stats.analysis.columns import UNGRADED, Coder, Sample, Use, grades_of, use_of
from youden.stats.analysis.correction import DRAW, Rules, correct, judged
from youden.stats.analysis.pointwise import estimate_of
from youden.stats.analysis.study import Criterion, Study
from youden.stats.proportion import share

DRAWN_TOGETHER = 0.6  # below this overlap, outputs were labelled on several criteria only by coincidence
_NO_LABELS = (
    f"Too few outputs of this run have labels on every criterion. Label the same ones on all: {DRAW}."
)

Key = tuple[str, str, str]


def joint_rates(study: Study) -> list[JointRate]:
    """Over the criteria that have a judge and a pass mark; and, if experts alone decide others, over all."""
    every = [criterion for criterion in study.criteria if _passing(criterion)]
    judged_ones = [criterion for criterion in every if not criterion.experts_only]
    groups = [judged_ones] if len(judged_ones) == len(every) else [judged_ones, every]
    return [row for group in groups if len(group) > 1 for row in _rows(study, group)]


def _passing(criterion: Criterion) -> tuple[str, ...]:
    if criterion.kind == "ordinal" and criterion.pass_level is not None:
        return criterion.classes[criterion.classes.index(criterion.pass_level) :]
    return ("pass",) if criterion.kind == "pointwise" else ()


def _rows(study: Study, criteria: Sequence[Criterion]) -> Iterator[JointRate]:
    judged_ones = [criterion for criterion in criteria if not criterion.experts_only]
    grades = _joint_grades(judged_ones) if judged_ones else grades_of(study, criteria[0])
    coder = Coder(structs.replace(study, units={}, slice_columns=()), grades, _joint_references(criteria))
    outputs, labels, count = coder.outputs(), coder.labels(), len(study.systems)
    options, all_judged = study.options, len(judged_ones) == len(criteria)
    rules = Rules(options, exact=all(criterion.exact for criterion in criteria))
    parts = study.systems, outputs.split(outputs.system, count), labels.split(labels.system, count)
    for sample in (Sample(*each) for each in zip(*parts, strict=True)):
        graded = int((sample.outputs.verdict != UNGRADED).sum())
        raw = share(*judged(sample.outputs, options), options.confidence, options.strict)
        best, reason, _ = correct(sample, rules)
        yield JointRate(
            system=sample.system,
            criteria=tuple(criterion.name for criterion in criteria),
            graded=graded,
            raw=methods.JUDGE.of(raw) if graded and all_judged else None,
            corrected=estimate_of(best),
            reason=reason if len(sample.labels) or rules.exact else _NO_LABELS,
        )


def _all_pass(answers: Sequence[bool | None]) -> str | None:
    return None if None in answers else "pass" if all(answers) else "fail"


def _passes(answer: str | None, passing: tuple[str, ...]) -> bool | None:
    return None if answer is None else answer in passing


def _joint_grades(criteria: Sequence[Criterion]) -> list[Grade]:
    """An output that any criterion left ungraded is ungraded: counting only its fails would bias the rate."""
    answers: dict[Key, list[bool | None]] = {}
    for place, criterion in enumerate(criteria):
        passing = _passing(criterion)
        for g in criterion.grades:
            row = answers.setdefault((g.system, g.case_id, g.run), [None] * len(criteria))
            row[place] = _passes(g.verdict, passing)
    return [
        Grade(criterion="", system=system, case_id=case, run=run, verdict=_all_pass(row))
        for (system, case, run), row in answers.items()
    ]


def _joint_references(criteria: Sequence[Criterion]) -> list[Reference]:
    """Outputs of this run that were drawn for every criterion that needs experts."""
    labelled = [
        (criterion, {(r.system, r.case_id, r.run): r for r in criterion.references if use_of(r) == Use.FRESH})
        for criterion in criteria
        if not criterion.exact
    ]
    if not labelled:
        return []
    keys = set.intersection(*(set(drawn) for _, drawn in labelled))
    if not keys or len(keys) < DRAWN_TOGETHER * min(len(drawn) for _, drawn in labelled):
        return []
    in_run = {
        criterion.name: {key: g for g in criterion.grades if (key := (g.system, g.case_id, g.run)) in keys}
        for criterion in criteria
    }
    joint = []
    for key in keys:
        own = {criterion.name: drawn[key] for criterion, drawn in labelled}
        verdicts, labels = [], []
        for criterion in criteria:
            reference, passing = own.get(criterion.name), _passing(criterion)
            grade = reference.grades[0] if reference and reference.grades else in_run[criterion.name].get(key)
            if not criterion.experts_only:
                if grade is None:
                    break  # outside the sample, where this criterion's judge was not asked
                verdicts.append(_passes(grade.verdict, passing))
            labels.append(_passes(reference.label, passing) if reference else verdicts[-1])
        else:
            joint.append(_joint_reference(list(own.values()), verdicts, labels))
    return joint


def _joint_reference(
    parts: Sequence[Reference], verdicts: Sequence[bool | None], labels: Sequence[bool | None]
) -> Reference:
    first = parts[0]
    verdict = _all_pass(verdicts) if verdicts else None
    return structs.replace(
        first,
        label="fail" if False in labels else _all_pass(labels),
        ratings={},
        weight=max(part.weight for part in parts),
        grades=(Grade(criterion="", system=first.system, case_id=first.case_id, verdict=verdict),),
    )
