"""Excel workbooks."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from youden.errors import InputError
from youden.project.tables import limits
from youden.project.tables.cells import listed
from youden.project.tables.grids import grid_rows
from youden.project.tables.headers import Header
from youden.project.tables.rows import Origin, Row

_LAST_ROW = 1_048_576  # Excel's own limit
_ERRORS = frozenset({"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"})


def workbook_rows(path: Path, name: str, header: Header) -> Iterator[Row]:
    """The rows of the one sheet that has the columns looked for."""
    import openpyxl

    with _as_input_error(name), path.open("rb") as file:
        with zipfile.ZipFile(file) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        if unpacked > limits.UNPACKED_XLSX_BYTES:
            raise InputError(
                f"{name} unpacks to over {limits.UNPACKED_XLSX_BYTES // limits.MEGA} MB, the limit for a "
                "workbook. Save it as CSV."
            )
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles that it drops
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            sheet, start = _table(book.worksheets, name, header)
            where = name if len(book.worksheets) == 1 else f"{name}, sheet {sheet.title}"
            origin = Origin(where, "row")
            _, titles = next(islice(_rows(sheet, origin), start, None))
            while titles and titles[-1] is None:
                titles.pop()
            body = islice(_rows(sheet, origin, len(titles) or 1), start + 1, None)
            yield from grid_rows(origin, titles, body, header)


def _table(sheets: list[Any], name: str, header: Header) -> tuple[Any, int]:
    """The sheet that holds the table, and the index of its header row."""
    found = []
    for sheet in sheets:
        sheet.reset_dimensions()  # the size that a sheet declares is often wrong
        top = list(islice(sheet.iter_rows(values_only=True), limits.TITLE_ROWS + 1))
        if any(any(row) for row in top):
            score, start = header.best(top)
            found.append(((score, sheet.sheet_state == "visible"), sheet, start))
    if not found:
        raise InputError(f"{name} is empty. Export it again.")
    rank, sheet, start = max(found, key=lambda entry: entry[0])
    rivals = [other.title for other_rank, other, _ in found if other_rank == rank]
    if len(rivals) > 1 and rank[0] >= max(len(header.required), 1):
        raise InputError(
            f"{name} has such a table on several sheets: {listed(rivals)}. Put the rows on one sheet, or "
            "save the sheet that you mean as a file of its own."
        )
    return sheet, start


def _rows(sheet: Any, origin: Origin, width: int | None = None) -> Iterator[tuple[int, list[object]]]:
    from openpyxl.utils.escape import unescape

    for number, row in enumerate(sheet.iter_rows(max_col=width), 1):
        if number > _LAST_ROW:
            raise InputError(f"{origin.file} has more rows than Excel allows. Save it as CSV.")
        values = [cell.value for cell in row]
        for index, value in enumerate(values):
            if value in _ERRORS and width and row[index].data_type == "e":
                raise InputError(
                    f"{origin.place(number)}: cell {row[index].coordinate} shows the error {value}. "
                    "Correct its formula, or clear it."
                )
            if isinstance(value, str):
                values[index] = unescape(value)  # Excel stores a carriage return as _x000D_
            elif type(value) is int and set(shown := row[index].number_format) == {"0"}:
                values[index] = str(value).zfill(len(shown))  # 7 shown as 007
        yield number, values


@contextmanager
def _as_input_error(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    # openpyxl has no error type of its own for a damaged file.
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        SyntaxError,
        TypeError,
        ValueError,
        RuntimeError,
    ):
        raise InputError(
            f"{name} cannot be read as an Excel workbook. Save it again as .xlsx, without a password."
        ) from None
