"""A user's Python function, named in TOML as "file.py:function" or "package.module:function"."""

import ast
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from youden.errors import InputError
from youden.project.project import Project
from youden.records.hashing import digest


def load(project: Project, target: str, where: str) -> tuple[Callable[..., Any], str]:
    """The function, and a hash of its module's code. Comments and layout are no part of the hash."""
    source, _, name = target.rpartition(":")
    if not source:
        raise InputError(f'{where}: {target!r} names no function. Write it as "file.py:function".')
    if str(project.root) not in sys.path:
        sys.path.append(str(project.root))
    file = project.root / (source if source.endswith(".py") else source.replace(".", "/") + ".py")
    if source.endswith(".py") and not file.is_file():
        raise InputError(f"{where}: there is no {source}. Give its path from the project's folder.")
    try:
        module = _run_file(file) if file.is_file() else import_module(source)
    except Exception as error:
        raise InputError(f"{where}: importing {source} raised {error!r}. Fix that first.") from None
    if not callable(function := getattr(module, name, None)):
        raise InputError(f"{where}: {source} has no function {name!r}. Correct the name.")
    return function, digest(name, _code(Path(module.__file__ or "")))


def _run_file(file: Path) -> ModuleType:
    # From the source and not from bytecode, whose staleness test misses an edit within the same second.
    module = ModuleType(f"youden_user_{digest(str(file))}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    exec(compile(file.read_bytes(), file, "exec"), module.__dict__)
    return module


def _code(file: Path) -> str:
    return ast.unparse(ast.parse(file.read_bytes())) if file.suffix == ".py" else ""
