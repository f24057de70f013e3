"""The strata of samples that were drawn by verdict elsewhere, taken from a run that has judged them.

They then stay as they are, whatever judge comes later: they stand for how the sample was drawn.
"""

from collections.abc import Mapping

from msgspec.structs import replace

from youden.labels.draws import Draw, Sample, subject, unit, unit_of
from youden.labels.store import Store
from youden.labels.strata import frame_by_verdict, marks_of, subject_of
from youden.project.runs import Run
from youden.records.items import Item
from youden.rubrics.rubric import Rubric


def fix_strata(store: Store, run: Run) -> None:
    if run.manifest.stopped:
        return
    judges = {criterion.name: criterion.judge for criterion in run.manifest.criteria}
    populations = {(system.name, system.population) for system in run.manifest.systems}
    for draw in store.draws():
        judged = {name for name, source in draw.systems.items() if (name, source.population) in populations}
        for rubric in run.rubrics:
            samples = {
                index: sample
                for index, sample in enumerate(draw.samples)
                if (sample.criterion, sample.drawn) == (rubric.name, "by-verdict")
                and judged.issuperset(sample.entries[0].item.systems)
            }
            if (judge := judges[rubric.name]) and any(sample.frame is None for sample in samples.values()):
                _fix(store, run, draw, rubric, samples, judge.version)


def _fix(
    store: Store, run: Run, draw: Draw, rubric: Rubric, samples: Mapping[int, Sample], judge: str
) -> None:
    """An import has one sample for each system or pair."""
    items = [entry.item for sample in samples.values() for entry in sample.entries]
    # The run has also judged the labelled items outside its sample, with those of earlier outputs among them.
    texts = {
        (subject(item), unit(item), rubric.item_hash(either))
        for item in items
        for either in (item, Item(item.b, item.a) if item.b else item)
    }
    beside = marks_of(
        verdict
        for verdict in run.labelled_verdicts()
        if verdict.criterion == rubric.name
        and (subject_of(verdict), unit_of(verdict.case_id, verdict.run), verdict.item) in texts
    )
    sampled = marks_of(grade for grade in run.grades() if grade.criterion == rubric.name)
    marks = {who: beside.get(who, {}) | own for who, own in sampled.items()}
    labelled = {subject(s.entries[0].item): {unit(e.item) for e in s.entries} for s in samples.values()}
    for index, sample in samples.items():
        who = subject(sample.entries[0].item)
        if sample.frame is None and labelled[who] <= marks.get(who, {}).keys():
            size = min(system.available for system in run.manifest.systems if system.name in who)
            frame = frame_by_verdict(who, marks, sampled[who].keys(), labelled, size)
            store.add_strata(draw, index, replace(frame, judge=judge))
