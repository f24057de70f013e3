"""What a release stored opens whole. The projects' outputs and labels are generated."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.evaluations import table


@pytest.fixture
def stored(folder):
    shutil.copytree(Path(__file__).parent / "stored" / "format-1", folder.root, dirs_exist_ok=True)
    # Nothing listens at the judge's address, so no test may go on unless the cache answers for it.
    assert folder.youden("run", "--dry-run", "--json").json["calls"] == {"made": 0, "cached": 36}
    [file] = folder.root.glob("stats/runs/*/report.json")
    return json.loads(file.read_text(encoding="utf-8"))


def facts(report):
    """Without the intervals, which a better estimator may move."""
    return (
        [(r["system"], r["graded"], r["raw"]["value"], bool(r["corrected"])) for r in report["rates"]],
        [(r["wins"], r["losses"], r["ties"]) for r in report["win_rates"]],
        [(r["system"], r["criterion"], r["labels"]) for r in report["agreement"]],
        [(c["rubric_version"], c["judge"]["version"]) for c in report["criteria"]],
        [probe["name"] for probe in report["probes"]],
        report["gate"]["outcome"],
    )


def test_a_stored_run_is_rebuilt_and_exported(folder, stored):
    rebuilt = folder.youden("report", "--json").json
    assert facts(rebuilt) == facts(stored)
    assert rebuilt["standings"][0]["calibration"] == stored["standings"][0]["calibration"] is not None
    assert len(rebuilt["trends"]) == len(stored["trends"])
    assert folder.youden("export", "--output", "verdicts.csv").code == 0
    assert len(table(folder.root / "verdicts.csv")) >= 30


def test_a_new_run_uses_the_stored_verdicts_and_labels(folder, stored):
    report = folder.youden("run", "--json").json
    assert (report["calls"]["made"], facts(report)) == (0, facts(stored))


def test_the_draws_are_as_they_were_left(folder, stored):
    draws = folder.youden("labels", "status", "--json").json["draws"]
    assert {(d["criterion"], d["state"], d["labelled"]) for d in draws} == {
        ("good", "done", 8),
        ("better", "open", 0),
        ("level", "closed", 0),
    }
