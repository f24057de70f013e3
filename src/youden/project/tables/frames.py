"""Tables with typed columns: Parquet files and DataFrames."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from youden.errors import InputError
from youden.project.tables import limits
from youden.project.tables.grids import grid_rows
from youden.project.tables.headers import Header
from youden.project.tables.rows import Origin, Row

if TYPE_CHECKING:
    from pandas import DataFrame, Series


def parquet_rows(path: Path, name: str, header: Header) -> Iterator[Row]:
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            table = pyarrow.parquet.ParquetFile(file)
            facts = table.metadata
            unpacked = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
            if unpacked > limits.FILE_BYTES or facts.num_rows > limits.ROWS:
                raise InputError(
                    f"{name} unpacks to over {limits.FILE_BYTES // limits.MEGA:,} MB or {limits.ROWS:,} "
                    "rows, the limit for one file. Split it."
                )
            body = enumerate(_batched(table), 1)
            yield from grid_rows(Origin(name, "row"), table.schema_arrow.names, body, header)
    except (pyarrow.ArrowException, UnicodeDecodeError, OSError) as error:
        if getattr(error, "filename", None):
            raise
        raise InputError(
            f"{name} cannot be read as Parquet ({str(error).strip()}). Export it again."
        ) from None


def _batched(table: Any) -> Iterator[tuple[object, ...]]:
    for batch in table.iter_batches(batch_size=256, use_threads=False):
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def frame_rows(frame: "DataFrame", name: str, header: Header) -> Iterator[Row]:
    """Rows are counted from 0, as `iloc` counts them."""
    if any(level is not None and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    columns = [_values(series) for _, series in frame.items()]
    return grid_rows(Origin(name, "row"), list(frame.columns), enumerate(zip(*columns, strict=True)), header)


def _values(series: "Series[Any]") -> list[object]:
    """With None for each of pandas' several kinds of gap."""
    gaps = series.isna().tolist()
    return [None if gap else value for value, gap in zip(series.tolist(), gaps, strict=True)]
