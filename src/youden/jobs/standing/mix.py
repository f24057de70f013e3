"""A run's inputs, held against the inputs of the labels that are carried over to it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import islice

from youden.labels.book import LabelBook
from youden.project.project import Project
from youden.project.runs import Run
from youden.records.items import NO_SLICE
from youden.records.references import Reference
from youden.rubrics.rubric import Rubric
from youden.stats.acceptance.sample import pooled_weights
from youden.stats.drift.mix import Case, Shift, real_shift, shifts

# A run's outputs are stored in random order, and this many outweigh any set of labels.
MAX_OUTPUTS = 10_000


class RunMix:
    """A `MixTest`. It reads nothing until it is called."""

    def __init__(self, project: Project, run: Run) -> None:
        self._project = project
        self._run = run
        self._lengths: dict[str, dict[str, int]] = {}

    def __call__(
        self, rubric: Rubric, carried: Sequence[Reference]
    ) -> tuple[Sequence[Reference], str | None]:
        settings = self._run.settings.calibration
        shift = real_shift(self._shifts(rubric, carried), settings.max_mix_shift)
        if shift is None:
            return carried, None
        sets = defaultdict(list)
        for reference in carried:
            sets[reference.population].append(reference)
        # A small set shows no shift for lack of power, so it must also be plainly nearer than the whole.
        kept = [
            reference
            for own in sets.values()
            if real_shift(found := self._shifts(rubric, own), settings.max_mix_shift) is None
            and all(other.size < shift.size / 2 for other in found if other.column == shift.column)
            for reference in own
        ]
        return kept if len(kept) >= settings.fresh_labels else [], self._describe(shift)

    def _shifts(self, rubric: Rubric, references: Sequence[Reference]) -> list[Shift]:
        columns, lengths = self._run.settings.slices, self._input_lengths(rubric)
        labelled = {
            (reference.population, reference.case_id): Case(
                tuple(reference.slices.get(column, "").strip() or NO_SLICE for column in columns),
                lengths[reference.item],
                weight,
                reference.label if reference.drawn == "by-label" else None,
            )
            for reference, weight in zip(references, pooled_weights(references), strict=True)
            if reference.item in lengths
        }
        found = shifts(list(labelled.values()), list(self._cases[references[0].system].values()))
        # A column that the labelled items never had says nothing about their inputs.
        return [
            shift
            for shift in found
            if shift.column is None
            or any(case.slices[shift.column] != NO_SLICE for case in labelled.values())
        ]

    def _describe(self, shift: Shift) -> str:
        if shift.column is None:
            return (
                f"The input mix has shifted in length: the median was {shift.before:,.0f} characters "
                f"and is now {shift.after:,.0f}."
            )
        return (
            f"The input mix has shifted: {self._run.settings.slices[shift.column]} was {shift.value!r} for "
            f"{shift.before:.0%} of them and is so for {shift.after:.0%} of this run."
        )

    def _input_lengths(self, rubric: Rubric) -> dict[str, int]:
        if rubric.name not in self._lengths:
            entries = self._book.references(rubric, self._run.manifest.systems).entries
            self._lengths[rubric.name] = {reference.item: len(item.a.input) for item, reference in entries}
        return self._lengths[rubric.name]

    @cached_property
    def _book(self) -> LabelBook:
        return LabelBook.open(self._project)

    @cached_property
    def _cases(self) -> dict[str, dict[str, Case]]:
        cases: dict[str, dict[str, Case]] = defaultdict(dict)
        for output in islice(self._run.outputs(), MAX_OUTPUTS):
            values = tuple(output.slice(column) for column in self._run.settings.slices)
            cases[output.system][output.case_id] = Case(values, len(output.input))
        return cases
