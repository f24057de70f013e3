"""A judge that has drifted is a new judge under an old name, so its version moves on.

The cache is keyed by version: no verdict from before the drift is then found again.
"""

from pathlib import Path

from msgspec import Struct

from youden.project.files import FORMAT, write_json
from youden.project.project import Project
from youden.records import clock
from youden.records.hashing import digest


class Retirement(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    version: str
    at: str
    reason: str


def current_version(project: Project, version: str) -> str:
    """The version in force for a judge whose content hash is `version`."""
    while _file(project, version).exists():
        version = digest(version, "drifted")
    return version


def retire(project: Project, version: str, reason: str) -> None:
    write_json(_file(project, version), Retirement(version=version, at=clock.stamp(), reason=reason))


def _file(project: Project, version: str) -> Path:
    return project.calibrations_folder / "drifted" / f"{version}.json"
