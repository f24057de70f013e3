"""Generated outputs, kept as they arrive until the run that they are for is stored whole."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

import msgspec

from youden.project.files import FORMAT
from youden.project.project import Project
from youden.records import clock
from youden.records.hashing import digest


class Entry(msgspec.Struct, frozen=True, kw_only=True, gc=False):
    format: int = FORMAT
    key: str  # covers the system's recipe, the case and the run
    at: datetime
    output: str
    columns: dict[str, str] = {}  # what a function gave beside its output


def journal_file(project: Project, evaluation: str, system: str, *, probe: bool = False) -> Path:
    """Probes store no run. They keep their own journal, which no run can take for an unfinished one."""
    return project.state_folder / "generated" / f"{digest(evaluation, system, probe)}.jsonl"


def entries_since(file: Path, since: datetime) -> dict[str, Entry]:
    """By key. Once its first entry is too old the whole journal is, so that two nights never mix."""
    entries: dict[str, Entry] = {}
    decode = msgspec.json.Decoder(Entry).decode
    with suppress(FileNotFoundError), file.open("rb") as lines:
        for line in lines:
            try:
                entry = decode(line)
            except ValueError:  # the line that a crash cut short
                continue
            if not entries and not since < entry.at <= clock.now():
                break
            entries[entry.key] = entry
    return entries


class Journal:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def add(self, key: str, output: str, columns: dict[str, str]) -> None:
        entry = Entry(key=key, at=clock.now(), output=output, columns=columns)
        self._file.write(msgspec.json.encode(entry) + b"\n")
        self._file.flush()


@contextmanager
def open_journal(file: Path, *, resume: bool) -> Iterator[Journal]:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab" if resume else "wb") as opened:
        if resume:
            opened.write(b"\n")  # ends a line that was cut short
        yield Journal(opened)
