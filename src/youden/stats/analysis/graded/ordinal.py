"""The rows and findings of one ordinal criterion."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from youden.records.estimates import Finding
from youden.records.figures import Agreement, Figures, LevelShare
from youden.stats import methods
from youden.stats.analysis.cautions import about_ungraded
from youden.stats.analysis.columns import grades_of
from youden.stats.analysis.graded import findings as graded_findings
from youden.stats.analysis.graded.agreement import measure
from youden.stats.analysis.graded.collapse import collapsed
from youden.stats.analysis.graded.correction import Judged, correct, raw_shares
from youden.stats.analysis.graded.marks import Mark, by_slice, evidence, marks_of, open_disputes, slices_of
from youden.stats.analysis.pointwise import pointwise_figures
from youden.stats.analysis.study import Criterion, Study


class _Output(Struct, frozen=True, gc=False):
    system: str
    case_id: str
    rank: int | None
    slices: Mapping[str, str]


def ordinal_figures(study: Study, criterion: Criterion) -> Figures:
    """With a `pass_level`, also the rates and differences of the binary criterion that it makes."""
    rank: dict[str | None, int] = {name: place for place, name in enumerate(criterion.classes)}
    grades = sorted(grades_of(study, criterion), key=lambda g: (g.case_id, g.run, g.verdict or ""))
    outputs = [
        _Output(g.system, g.case_id, rank.get(g.verdict), slices_of(study, g.system, g.case_id, g.run))
        for g in grades
    ]
    in_run = {(g.system, g.case_id, g.run): (g,) for g in criterion.grades} if criterion.references else {}
    references = [
        r if r.grades or not r.current else replace(r, grades=in_run.get((r.system, r.case_id, r.run), ()))
        for r in criterion.references
        if r.system in study.systems
    ]
    marks = marks_of(criterion, references, study)

    figures = _rows(study, criterion, outputs, marks)
    slices = {column: dict(sorted(by_slice(outputs, column).items())) for column in study.slice_columns}
    if criterion.pass_level is None:
        figures.findings += _findings(study, criterion, figures, marks)
        figures.findings += graded_findings.weak_slices(criterion.name, slices, marks)
        figures.too_many_ungraded = any(finding.code == "too-many-ungraded" for finding in figures.findings)
    else:
        binary = pointwise_figures(study, collapsed(criterion))
        binary.agreement = [row for row in binary.agreement if row.member is not None]
        figures.extend(binary)
    for column, groups in slices.items():
        labelled = by_slice(marks, column)
        for value, inside in groups.items():
            figures.extend(_rows(study, criterion, inside, labelled[value], value, column))
    return figures


def _rows(
    study: Study,
    criterion: Criterion,
    outputs: Sequence[_Output],
    marks: Sequence[Mark],
    slice: str | None = None,
    by: str | None = None,
) -> Figures:
    of_system: dict[str, list[_Output]] = defaultdict(list)
    for output in outputs:
        of_system[output.system].append(output)
    figures = Figures()
    groups: dict[str | None, Sequence[Mark]] = {}
    for system in study.systems:
        groups[system] = [mark for mark in marks if mark.reference.system == system]
        blank = LevelShare(
            system=system,
            criterion=criterion.name,
            level="",
            slice=slice,
            slice_by=by,
            graded=0,
            ungraded=0,
            raw=None,
            corrected=None,
        )
        figures.levels += _levels(study, criterion, blank, of_system[system], groups[system])
    if evidence(marks):
        for name, group in (*groups.items(), (None, marks)):
            row = Agreement(system=name, criterion=criterion.name, slice=slice, slice_by=by)
            figures.agreement.append(measure(row, criterion, group, study.options))
    return figures


def _levels(
    study: Study, criterion: Criterion, blank: LevelShare, outputs: Sequence[_Output], marks: Sequence[Mark]
) -> Iterator[LevelShare]:
    graded = [output for output in outputs if output.rank is not None]
    judged = Judged(
        np.array([output.rank for output in graded], dtype=np.intp),
        np.unique([output.case_id for output in graded], return_inverse=True)[1],
        0 if criterion.experts_only else len(outputs) - len(graded),
    )
    raw = raw_shares(criterion, judged, study.options)
    corrected = correct(criterion, judged, marks, study.options, blank.slice is not None)
    for rank, level in enumerate(criterion.classes):
        yield replace(
            blank,
            level=level,
            graded=len(graded),
            ungraded=judged.ungraded,
            raw=methods.JUDGE.of(raw[rank]) if graded else None,
            corrected=corrected.method.of(corrected.shares[rank]) if corrected.shares else None,
            reason=corrected.reason,
        )


def _findings(
    study: Study, criterion: Criterion, figures: Figures, marks: Sequence[Mark]
) -> Iterator[Finding]:
    for row in figures.levels:
        if row.level == criterion.classes[0] and row.ungraded:
            total = row.graded + row.ungraded
            opening = (
                f"On `{row.criterion}`, {row.ungraded:,} of {row.system}'s {total:,} outputs are ungraded. "
                f"With them, any level's raw share could move by up to {100 * row.ungraded / total:.1f} "
                "points."
            )
            yield about_ungraded(opening, row.ungraded, total, study.options.max_ungraded)
    for pooled in figures.agreement[-1:]:
        yield from graded_findings.strength(pooled, pairwise=False)
    yield from graded_findings.disputes(criterion.name, open_disputes(marks))
