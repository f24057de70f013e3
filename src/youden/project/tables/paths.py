"""The files that a setting's path or glob stands for."""

import glob
import os
from pathlib import Path

from youden.errors import InputError


def find_files(root: Path, pattern: str, where: str) -> dict[str, Path]:
    """In order, by the names that messages call them. `where` is the setting that holds the pattern."""
    expanded = os.path.expanduser(pattern)  # noqa: PTH111 - pathlib's raises for a name such as ~draft.csv
    if "\0" not in expanded and (root / expanded).is_file():
        return {pattern: root / expanded}
    # With root_dir, brackets in the project's own path are not taken for a pattern.
    names = [] if "\0" in expanded else glob.glob(expanded, root_dir=root, recursive=True)  # noqa: PTH207
    # Excel keeps a lock file, ~$NAME, beside a workbook that is open.
    found = {name: root / name for name in sorted(names) if not Path(name).name.startswith("~$")}
    if files := {name: path for name, path in found.items() if path.is_file()}:
        return files
    if list(found) == [expanded]:
        raise InputError(
            f'{where} is {pattern!r}, a folder. Name its files, as in "{Path(pattern) / "*.jsonl"}".'
        )
    raise InputError(
        f"{where} is {pattern!r}, but there is no such file. Correct the path: it starts from {root}."
    )
