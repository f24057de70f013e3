"""The public estimators."""

import subprocess
import sys

import pytest

from tests.support.studies import counted, earlier, figures_of, grades
from youden import stats
from youden.stats.effective import tally


def test_counts_give_what_a_report_gives():
    [rate] = figures_of(*counted(1654, 2000, 156, 165, 14, 35)).rates
    assert stats.same_run_rate(1654, 2000, [[156, 9], [14, 21]]) == rate.corrected
    [rate] = figures_of(grades([1] * 756 + [0] * 244), earlier(172, 180, 9, 20)).rates
    assert stats.carried_rate(756, 1000, [[172, 9], [8, 11]]) == rate.corrected


def test_a_paired_difference_weighs_each_stratum_by_its_cases():
    found = stats.paired_difference([100, 850, 50], [[15, 5, 0], [2, 46, 2], [0, 5, 5]])
    assert found.value == pytest.approx(0.1 * 0.75 - 0.05 * 0.5)
    assert found.low < found.value < found.high


def test_the_bootstrap_is_named_and_carries_its_warning():
    found = stats.carried_rate(756, 1000, [[172, 9], [8, 11]], bootstrap=True)
    assert (found.method, "too narrow" in found.assumption) == ("Rogan-Gladen bootstrap", True)


@pytest.mark.parametrize(
    "call",
    [
        lambda: stats.same_run_rate(90, 100, [[0, 0], [1, 5]]),
        lambda: stats.carried_rate(80, 100, [[40, 0], [5, 0]]),
        lambda: stats.carried_rate(80, 100, [[20, 25], [10, 5]]),
        lambda: stats.carried_rate(1990, 2000, [[138, 45], [12, 105]]),
        lambda: stats.paired_difference([1, 2, 3], [[0] * 3] * 3),
        lambda: stats.weighted_kappa([[9, 0], [0, 0]]),
        lambda: stats.krippendorff_alpha([[1, None], [None, 2]]),
    ],
)
def test_there_is_no_figure_where_none_is_honest(call):
    assert call() is None


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: stats.same_run_rate(120, 100, [[1, 1], [1, 1]]), "cannot be"),
        (lambda: stats.same_run_rate(9, 10, [[20, 1], [1, 1]]), "more labels than outputs"),
        (lambda: stats.carried_rate(9, 10, [1, 2, 3, 4]), "2 by 2"),
        (lambda: stats.carried_rate(9, 10, [[1, -1], [1, 1]]), "2 by 2"),
        (lambda: stats.carried_rate(9, 10, [[1, 1], [1, 1]], confidence=95), "such as 0.95"),
        (lambda: stats.paired_difference([1, 2], [[0] * 3] * 3), "three counts"),
        (lambda: stats.bradley_terry([[0, 1, 0], [1, 0, 0], [0, 0, 0]]), "never compared"),
    ],
)
def test_impossible_counts_are_refused(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_the_statistics_import_no_sdk_and_no_prefect():
    code = "import sys, youden.stats; sys.exit(bool({'openai', 'anthropic', 'prefect'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_one_stray_run_does_not_make_a_cases_runs_independent():
    cases = [case for case in range(40) for _ in range(5)]
    none, one = (tally([1] * hits + [0] * (200 - hits), cases=cases).m for hits in (0, 1))
    assert none == 40
    assert one < 50
