"""An ordinal criterion as a binary one: `pass_level` and the levels above it pass."""

from msgspec.structs import replace

from youden.records.references import Reference
from youden.records.verdicts import Grade
from youden.stats.analysis.study import Criterion

Words = dict[str | None, str | None]


def collapsed(criterion: Criterion) -> Criterion:
    words = _words(criterion)
    return replace(
        criterion,
        kind="pointwise",
        classes=("pass", "fail"),
        pass_level=None,
        grades=[_collapsed_grade(grade, words) for grade in criterion.grades],
        references=[collapsed_reference(reference, criterion) for reference in criterion.references],
    )


def collapsed_reference(reference: Reference, criterion: Criterion) -> Reference:
    """Raters who differ on the level, on one side of the line, have no dispute about passing."""
    words = _words(criterion)
    ratings = {rater: words[level] or "" for rater, level in reference.ratings.items()}
    label = words[reference.label]
    if label is None and len(agreed := set(ratings.values())) == 1:
        [label] = agreed
    grades = tuple(_collapsed_grade(grade, words) for grade in reference.grades)
    return replace(reference, label=label, ratings=ratings, grades=grades)


def _words(criterion: Criterion) -> Words:
    line = criterion.classes.index(criterion.pass_level)
    return {None: None} | {
        level: "pass" if rank >= line else "fail" for rank, level in enumerate(criterion.classes)
    }


def _collapsed_grade(grade: Grade, words: Words) -> Grade:
    return replace(grade, verdict=words[grade.verdict], votes=tuple(words[vote] for vote in grade.votes))
