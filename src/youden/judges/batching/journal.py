"""The batches that have been sent and not yet collected, one file each.

Neither provider takes an idempotency key. So the intent is written before a batch is created and its id
after, and whoever finds an intent without an id looks for the batch before sending it again.
"""

from hashlib import sha256
from pathlib import Path

from msgspec import Struct

from youden.project.files import FORMAT, read_json, write_json


class Part(Struct, frozen=True):
    """Requests whose replies are read alike."""

    choices: tuple[str, ...]
    keys: list[str]


class Submission(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    token: str
    at: str
    batch: str | None = None
    parts: list[Part]

    @property
    def keys(self) -> list[str]:
        return [key for part in self.parts for key in part.keys]


def custom_id(key: str) -> str:
    return sha256(key.encode()).hexdigest()


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def file(self, submission: Submission) -> Path:
        return self.folder / f"{submission.token}.json"

    def read(self) -> list[Submission]:
        found = []
        for file in self.folder.glob("[!.]*.json"):
            try:
                found.append(read_json(file, Submission))
            except FileNotFoundError:
                continue  # another job has just collected it
        return sorted(found, key=lambda submission: submission.at)

    def write(self, submission: Submission) -> None:
        write_json(self.file(submission), submission)

    def remove(self, submission: Submission) -> None:
        self.file(submission).unlink(missing_ok=True)
