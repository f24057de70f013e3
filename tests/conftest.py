import os

import pytest

from tests.support.projects import Folder

os.environ["DO_NOT_TRACK"] = "1"
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# A developer's own keys, gateways and servers must never be reached from a test.
# And the width of their terminal must not wrap what a test reads.
for name in list(os.environ):
    if name.startswith(("OPENAI_", "ANTHROPIC_", "PREFECT_", "COLUMNS")):
        del os.environ[name]


@pytest.fixture(autouse=True)
def _own_prefect_home(tmp_path_factory, monkeypatch):
    if "PREFECT_HOME" not in os.environ:
        monkeypatch.setenv("PREFECT_HOME", str(tmp_path_factory.getbasetemp() / "prefect"))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty folder to build a project in, made the working directory."""
    root = tmp_path / "project"
    root.mkdir()
    monkeypatch.chdir(root)
    return Folder(root)
