import csv

import pandas as pd
import pytest

from tests.support.reports import judged_project, output, stored_run, verdict
from youden.reports.export import export

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", "  =1", "a;=1+1;", 'a\n"=1', "a\t-B2", "＝1"]


def rows_of(path, delimiter=","):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=delimiter))


@pytest.fixture
def run(tmp_path):
    outputs = [output(text, text, text, input=text, **{"=topic": text}) for text in FORMULAS]
    verdicts = [verdict(text, "-1", text, evidence=text, explanation=f"{text}\x1b[0m") for text in FORMULAS]
    return stored_run(tmp_path, outputs, verdicts, slices=["=topic"])


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_no_csv_cell_starts_a_formula_however_a_spreadsheet_splits_it(run, tmp_path, delimiter):
    assert export(run, tmp_path / "v.csv", text=True) == len(FORMULAS)
    cells = [cell for row in rows_of(tmp_path / "v.csv", delimiter) for cell in row]
    assert {cell for cell in cells if cell.strip().startswith(tuple("=+-@＝"))} <= {"-1"}
    assert not any("\x1b" in cell for cell in cells)


def test_parquet_keeps_every_text_exactly(run, tmp_path):
    export(run, tmp_path / "v.parquet", text=True)
    frame = pd.read_parquet(tmp_path / "v.parquet")
    for column in ("case_id", "evidence", "input", "output", "=topic"):
        assert frame[column].tolist() == FORMULAS


@pytest.mark.parametrize(
    ("kind", "name", "table"), [("pointwise", "v.csv", "rates"), ("pairwise", "v.parquet", "win_rates")]
)
def test_exported_verdicts_give_the_runs_raw_figures_again(folder, kind, name, table):
    judged_project(folder, kind, cases=40, labels=20)
    ran = folder.youden("run", "--json").json
    assert folder.youden("export", "-o", name, "--text", "--json").json["rows"] == 80
    arguments = ("--labels", "labels.jsonl", "--drawn", "random", "--baseline", "old", "--json")
    again = folder.youden("correct", "--verdicts", name, *arguments).json
    assert [row["raw"] for row in again[table]] == [row["raw"] for row in ran[table] if row["slice"] is None]


@pytest.mark.parametrize(
    ("arguments", "fix"), [(["-o", "v.xlsx"], ".parquet"), (["v.csv"], "--output v.csv")]
)
def test_a_wrong_argument_names_the_fix(folder, arguments, fix):
    judged_project(folder, cases=4, labels=0)
    folder.youden("run")
    done = folder.youden("export", *arguments)
    assert done.code == 2
    assert fix in done.err
