"""Which labels still speak for a system's outputs.

Labels drawn from the very outputs being reported on always do. Labels carried over from other outputs lapse.
Lapsed labels are dropped where others can take their place. Where none can, they stay, so that the report
still has its figure, and the calibration has expired.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from youden.project.calibrations import breaks
from youden.project.project import Project
from youden.records.estimates import Finding
from youden.records.references import Reference
from youden.records.report import SystemSummary
from youden.rubrics.rubric import Rubric
from youden.settings.project import EvaluationSettings
from youden.stats.acceptance.sample import counts, subject

DRAW = "Label some of the present outputs: `youden labels draw`."

# Of one system's carried labels, those from inputs like the present ones; and what differs, if anything.
MixTest = Callable[[Rubric, Sequence[Reference]], tuple[Sequence[Reference], str | None]]


@dataclass(frozen=True)
class Scene:
    """The outputs that a judge's standing is asked for, and when."""

    project: Project
    evaluation: str
    settings: EvaluationSettings
    systems: Sequence[SystemSummary]
    at: str
    mix: MixTest | None = None

    @property
    def versions(self) -> dict[str, str | None]:
        return {system.name: system.version for system in self.systems}

    def days_since(self, stamp: str) -> int:
        return max((datetime.fromisoformat(self.at) - datetime.fromisoformat(stamp)).days, 0)


@dataclass
class Fit:
    references: list[Reference] = field(default_factory=list)
    expired: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    @property
    def counted(self) -> list[Reference]:
        return list(filter(counts, self.references))


def fit_labels(scene: Scene, rubric: Rubric, references: Sequence[Reference]) -> Fit:
    fit = Fit()
    dropped: set[int] = set()
    for name, own in by_subject(list(filter(counts, references))).items():
        carried = [reference for reference in own if not reference.current]
        has_current = len(carried) < len(own)
        for test in (_since_drift, _of_this_version, _young, _of_this_mix):
            if not carried:
                break
            kept, cause = test(scene, rubric, carried)
            if cause is None:
                continue
            if kept or has_current:
                dropped |= set(map(id, carried)) - set(map(id, kept))
                message = f"{rubric.name}: {len(carried) - len(kept)} labels of {name} are left out. {cause}"
                fit.findings.append(Finding("labels-lapsed", message, "note"))
                carried = list(kept)
            else:
                fit.expired.append(f"The labels of {name} no longer apply. {cause} {DRAW}")
    fit.references = [reference for reference in references if id(reference) not in dropped]
    return fit


def by_subject(references: Sequence[Reference]) -> dict[str, list[Reference]]:
    grouped = defaultdict(list)
    for reference in references:
        grouped[subject(reference)].append(reference)
    return grouped


def labelled_versions(reference: Reference) -> Mapping[str, str | None]:
    versions = {reference.system: reference.system_version}
    return versions | {reference.system_b: reference.system_b_version} if reference.system_b else versions


def date_of(scene: Scene, references: Sequence[Reference]) -> str:
    """A handful of new labels does not make the rest young: it takes `fresh_labels` of them."""
    newest = sorted((reference.labelled_at or scene.at for reference in references), reverse=True)
    return newest[: scene.settings.calibration.fresh_labels][-1]


def version_name(version: str | None) -> str:
    return "an unnamed version" if version is None else f"version {version}"


def _since_drift(
    scene: Scene, rubric: Rubric, carried: Sequence[Reference]
) -> tuple[Sequence[Reference], str | None]:
    name = subject(carried[0])
    starts = [
        found.start
        for found in breaks(scene.project, rubric.name)
        if found.criterion_hash == rubric.criterion_hash and found.system == name and found.start <= scene.at
    ]
    start = max(starts, default="")
    kept = [reference for reference in carried if reference.labelled_at >= start]
    cause = f"They date from before {start[:10]}, and the judge's errors on later labels have drifted."
    return kept, cause if len(kept) < len(carried) else None


def _of_this_version(
    scene: Scene, rubric: Rubric, carried: Sequence[Reference]
) -> tuple[Sequence[Reference], str | None]:
    present = scene.versions
    kept = [r for r in carried if labelled_versions(r).items() <= present.items()]
    for reference in reversed(carried):
        for system, version in labelled_versions(reference).items():
            if version != present[system]:
                old, new = version_name(version), version_name(present[system])
                return kept, f"They are of {old} of {system}, and this is {new}."
    return kept, None


def _young(
    scene: Scene, rubric: Rubric, carried: Sequence[Reference]
) -> tuple[Sequence[Reference], str | None]:
    age, limit = scene.days_since(date_of(scene, carried)), scene.settings.calibration.max_age_days
    if age <= limit:
        return carried, None
    return [], f"They are from earlier outputs, and their age of {age} days is over the limit of {limit}."


def _of_this_mix(
    scene: Scene, rubric: Rubric, carried: Sequence[Reference]
) -> tuple[Sequence[Reference], str | None]:
    return scene.mix(rubric, carried) if scene.mix else (carried, None)
