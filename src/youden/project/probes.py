"""Probe results, kept beside the calibrations."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from youden.project.files import FORMAT, read_json, write_json
from youden.project.project import Project
from youden.records import clock
from youden.records.hashing import digest
from youden.records.probes import Probe
from youden.records.report import CriterionSummary


class _Record(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    probes: list[Probe]


def store_probes(project: Project, probes: Sequence[Probe]) -> None:
    name = f"{clock.now():%Y%m%d-%H%M%S-%f}-{digest(probes)[:6]}.json"
    write_json(project.calibrations_folder / "probes" / name, _Record(probes=list(probes)))


def stored_probes(project: Project, criteria: Iterable[CriterionSummary]) -> list[Probe]:
    """The latest result of each probe, for just these versions of judge and rubric."""
    wanted = {(c.name, c.judge.version, c.rubric_version) for c in criteria if c.judge}
    latest = {
        (probe.criterion, probe.name): probe
        for file in sorted((project.calibrations_folder / "probes").glob("*.json"))
        for probe in read_json(file, _Record).probes
        if (probe.criterion, probe.judge_version, probe.rubric_version) in wanted
    }
    return list(latest.values())
