"""Both providers' batch APIs."""

import os
import signal

import pytest

from tests.support.evaluations import build, by_the_text, outputs, run, stored_verdicts
from tests.support.projects import YOUDEN
from tests.support.provider import Fault
from tests.support.serving import finish, start, until

PRICE = "[price]\ninput = 10\noutput = 50\n"  # a call of 100 and 20 tokens costs 0.2 cents


def truths(rows, column):
    return {(row["case_id"], row["system"]): row[column] for row in rows}


def sizes(provider):
    return [len(batch.requests) for batch in provider.batches.created]


def test_batches_are_split_matched_by_id_and_cost_half(folder, provider, sdk):
    rows = build(folder, provider.judge_toml(sdk, batch_size=30) + PRICE)
    report = run(folder, "--batch")
    assert truths(stored_verdicts(folder, report), "verdict") == truths(rows, "truth")
    assert sizes(provider) == [30, 30, 19]  # and one trial call
    assert report["calls"] == {"made": 80, "cached": 0}
    assert report["cost"]["dollars"] == pytest.approx(0.002 + 79 * 0.001)


def test_only_what_failed_expired_or_went_missing_is_sent_again(folder, provider, sdk):
    odd = {"Question 5": Fault("expired"), "Question 6": Fault("missing"), "Question 7": Fault(status=500)}
    provider.decide = lambda call: (
        (call.batch and call.attempt == 1 and odd.get(call.input)) or by_the_text(call)
    )
    rows = build(folder, provider.judge_toml(sdk), more="batch = true\n")
    assert truths(stored_verdicts(folder, run(folder)), "verdict") == truths(rows, "truth")
    assert sizes(provider) == [79, 6]


@pytest.mark.parametrize("moment", ["as it is created", "while it is awaited"])
def test_after_a_crash_the_batch_is_picked_up_and_not_sent_again(folder, provider, sdk, moment):
    rows = build(folder, provider.judge_toml(sdk))
    provider.batches.hold = True
    process = start(folder, os.environ, "run", "--batch", command=YOUDEN)
    if moment == "as it is created":
        provider.batches.on_create = lambda batch: process.kill()
    else:
        until(lambda: any(path.endswith("batch_0") for path in provider.paths), pause=0.05)
        process.kill()
    assert finish(process).code == -signal.SIGKILL
    provider.batches.hold = False
    assert truths(stored_verdicts(folder, run(folder)), "verdict") == truths(rows, "truth")
    assert (sizes(provider), len(provider.calls)) == ([79], 80)


def test_a_batch_whose_creation_seemed_to_fail_is_not_paid_twice(folder, provider, sdk):
    provider.batches.on_create = lambda batch: 504
    build(folder, provider.judge_toml(sdk))
    assert run(folder, "--batch")["calls"]["made"] == 80
    assert sizes(provider) == [79]


def test_a_bad_parameter_is_found_before_any_batch_is_sent(folder, provider, sdk):
    provider.decide = lambda call: Fault(status=400, message="Unknown parameter: 'heat'", param="heat")
    build(folder, provider.judge_toml(sdk))
    assert (folder.youden("run", "--batch").code, sizes(provider)) == (2, [])


def test_a_budget_bounds_a_batch(folder, provider, sdk):
    build(folder, provider.judge_toml(sdk), outputs(40), more="budget.calls = 25\n")
    assert "budget" in run(folder, "--batch", code=3)["stopped"]
    assert len(provider.calls) == 25
