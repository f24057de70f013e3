"""The one reader of users' tables."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from youden.errors import InputError
from youden.project.tables import limits
from youden.project.tables.cells import text
from youden.project.tables.delimited import delimited_rows
from youden.project.tables.exports import label_studio
from youden.project.tables.frames import frame_rows, parquet_rows
from youden.project.tables.headers import Header
from youden.project.tables.jsonfiles import json_records, record_rows
from youden.project.tables.rows import Role, Row
from youden.project.tables.workbooks import workbook_rows

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = "str | os.PathLike[str] | DataFrame"

_CONVERT = {
    ".eval": "is a packed Inspect AI log. Run `inspect log convert --to json --output-dir DIR FILE` first",
    ".xls": "is an old Excel workbook. Save it as .xlsx",
    ".ods": "is an OpenDocument sheet. Save it as .xlsx",
    ".numbers": "is a Numbers document. Export it as .xlsx",
    ".gz": "is packed. Unpack it",
    ".zip": "is packed. Unpack it",
}


def read_table(
    source: Source,
    *,
    required: Sequence[str] = (),
    optional: Iterable[str] = (),
    columns: Mapping[str, str] | None = None,
    name: str | None = None,
    role: Role | None = None,
    growing: bool = False,
) -> Iterator[Row]:
    """A file's or a DataFrame's rows, one at a time, with every cell as text.

    Columns in `required` and `optional` are spelt as given there, and all others in lower case with
    underscores. `columns` gives the file's name for one of ours, and `name` is what messages call the file.
    With a `role`, other tools' exports are read too. A `growing` log may end in half a line.
    """
    header = Header(required, optional, columns)
    name = name_of(source, name)
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "iloc") or not hasattr(source, "columns"):
            raise InputError(
                f"{name} is a {type(source).__name__}. Give a pandas DataFrame or a file's path."
            )
        yield from frame_rows(source, name, header)
        return
    try:
        for row in _file_rows(Path(source), name, header, role, growing):
            if row.number > limits.ROWS:
                raise InputError(f"{name} has over {limits.ROWS:,} rows, the limit for one file. Split it.")
            yield row
    except OSError as error:
        raise InputError(
            f"{name} cannot be read: {error.strerror or error}. Check the path and its permissions."
        ) from None


def name_of(source: Source, name: str | None = None, frame: str = "The DataFrame") -> str:
    """What messages call a table."""
    return text(name or (os.fspath(source) if isinstance(source, str | os.PathLike) else frame))


def _file_rows(path: Path, name: str, header: Header, role: Role | None, growing: bool) -> Iterator[Row]:
    size = path.stat().st_size
    if not path.is_file():
        raise InputError(f"{name} is {'a folder' if path.is_dir() else 'not a regular file'}. Name a file.")
    if size == 0:
        raise InputError(f"{name} is empty. Export it again.")
    if size > limits.FILE_BYTES:
        raise InputError(
            f"{name} is over {limits.FILE_BYTES // limits.MEGA:,} MB, the limit for one file. Split it."
        )
    match ending := path.suffix.lower():
        case ".jsonl" | ".ndjson" | ".json":
            return record_rows(json_records(path, name, header, role, growing), header)
        case ".csv" | ".tsv" | ".txt":
            if role == "labels" and (records := label_studio.csv_records(path, name, header)):
                return record_rows(records, header)
            return delimited_rows(path, name, header)
        case ".xlsx" | ".xlsm":
            return workbook_rows(path, name, header)
        case ".parquet" | ".pq":
            return parquet_rows(path, name, header)
    unknown = (
        "is of no kind that Youden reads. Give it the ending .jsonl, .json, .csv, .tsv, .xlsx or .parquet"
    )
    raise InputError(f"{name} {_CONVERT.get(ending, unknown)}.")
