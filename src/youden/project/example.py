"""The project that `youden init` writes: the same files as at the root of Youden's repository."""

import shutil
from pathlib import Path

from youden.errors import InputError

_PACKAGE = Path(__file__).parents[1]
_STARTERS = (
    "cache/.gitignore",
    "stats/.gitignore",
    "stats/labels/.gitattributes",
    "rubrics/*.toml",
    "flows/*.py",
    "judges/*.toml",
)
_EXAMPLE = ("youden.toml", "judges/stand*", "data/*", "stats/labels/**/*.json*")

_EMPTY = """\
format = 1

[systems.baseline]
outputs = "data/outputs.jsonl"  # columns: case_id, input, output, and whatever the rubrics need

[evaluations.nightly]
judge = "claude"        # or "gpt" or "local": see judges/
rubrics = ["correct"]   # see rubrics/
systems = ["baseline"]  # the first is the baseline
"""


def write_project(folder: Path, *, empty: bool) -> None:
    """Write all of it or, if a file of that name is there already, nothing."""
    # A wheel carries a copy. An editable install has the repository itself.
    source = _PACKAGE / "example" if (_PACKAGE / "example").is_dir() else _PACKAGE.parents[1]
    starters, example = _files(source, _STARTERS), _files(source, _EXAMPLE)
    names = starters - example if empty else starters | example
    for name in (Path("youden.toml"), *sorted(names)):
        if (folder / name).exists() or (folder / name).is_symlink():
            raise InputError(
                f"{folder / name} exists, so nothing was written. Name a new folder: `youden init DIR`."
            )
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, folder / name)
    if empty:
        (folder / "data").mkdir(exist_ok=True)
        (folder / "youden.toml").write_text(_EMPTY, encoding="utf-8")


def _files(source: Path, patterns: tuple[str, ...]) -> set[Path]:
    return {
        path.relative_to(source) for pattern in patterns for path in source.glob(pattern) if path.is_file()
    }
