"""Quotes, budgets and costs."""

import pytest

from tests.support.evaluations import build, outputs, run
from tests.support.provider import Answer

PRICE = "[price]\ninput = 10\noutput = 50\n"  # a call of 100 and 20 tokens costs 0.2 cents


def test_a_dry_run_quotes_the_uncached_calls_and_makes_none(folder, provider):
    build(folder, provider.judge_toml() + PRICE, outputs(10), more='schedule = "0 2 * * *"\n')
    run(folder)
    folder.write_rows("outputs.jsonl", outputs(15))
    quote = run(folder, "--dry-run")
    assert quote["calls"] == {"made": 10, "cached": 20}
    assert quote["dollars"] == pytest.approx((quote["input_tokens"] * 10 + quote["output_tokens"] * 50) / 1e6)
    assert quote["monthly_dollars"] == pytest.approx(quote["dollars_uncached"] * 365 / 12, rel=0.05)
    assert run(folder, "--dry-run", "--batch")["dollars"] == pytest.approx(quote["dollars"] / 2)
    assert "Is it good?" in folder.youden("run", "--dry-run").out
    assert len(provider.calls) == 20


def test_a_report_has_the_real_cost_and_what_the_cache_saved(folder, provider, sdk):
    build(folder, provider.judge_toml(sdk) + PRICE, outputs(10))
    first, second = run(folder)["cost"], run(folder)["cost"]
    assert (first["input_tokens"], first["output_tokens"], first["dollars"]) == (
        2000,
        400,
        pytest.approx(0.04),
    )
    assert (second["dollars"], second["saved_tokens"], second["saved_dollars"]) == (
        0,
        2400,
        pytest.approx(0.04),
    )


def test_a_known_model_is_priced_from_the_list(folder, provider):
    build(folder, provider.judge_toml(model="gpt-4o-mini-2024-07-18"), outputs(5))
    assert run(folder)["cost"]["dollars"] == pytest.approx((1000 * 0.15 + 200 * 0.60) / 1e6)


def test_an_unknown_price_or_usage_is_unknown_and_never_zero(folder, provider):
    build(folder, provider.judge_toml(), outputs(5))
    assert run(folder, "--dry-run")["dollars"] is run(folder)["cost"]["dollars"] is None
    provider.decide = lambda call: Answer("pass", usage=None)
    build(folder, provider.judge_toml() + PRICE, outputs(6))
    assert run(folder)["cost"]["dollars"] is None


def test_a_budget_in_dollars_is_not_exceeded(folder, provider):
    build(folder, provider.judge_toml() + PRICE, more="budget.dollars = 0.1\n")
    report = run(folder, code=3)
    assert 0.09 < report["cost"]["dollars"] <= 0.1
    assert "$0.1 is used up" in report["stopped"]


def test_a_budget_in_dollars_needs_a_price(folder, provider):
    build(folder, provider.judge_toml(), more="budget.dollars = 1\n")
    finished = folder.youden("run")
    assert (finished.code, "[price]" in finished.err, provider.calls) == (2, True, [])
