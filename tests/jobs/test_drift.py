from tests.support.provider import MockProvider
from tests.support.serving import webhook
from tests.support.standing import Calendar, Model, Shop
from youden.jobs.evaluate import evaluate

MONTHLY = """
[evaluations.nightly.production]
outputs = "logs.jsonl"
[evaluations.nightly.calibration]
production_items = 0
[evaluations.nightly.notify]
webhook_env = "HOOK"
"""


def test_a_silent_loss_of_specificity_in_month_seven_is_found_and_told_that_month(folder, monkeypatch):
    calendar, shop, model = Calendar(monkeypatch), Shop(folder), Model(noise=0.1)
    with MockProvider(model) as provider, webhook() as hook:
        monkeypatch.setenv("HOOK", hook.url)
        folder.write("judges/main.toml", provider.judge_toml())
        shop.configure(MONTHLY)
        shop.label()
        assert folder.youden("calibrate").code == 0
        months, told = [], []
        for month in range(1, 13):
            calendar.next_month()
            shop.outputs(f"month{month}", to="logs.jsonl")
            model.specificity -= 0.2 * (month == 7)
            months.append(folder.youden("recalibrate", "--json").json)
            told.append(sum(heard["topic"] == "drift" and heard["active"] for heard in hook.heard))
            shop.label_waiting()
    assert [month["exit_code"] for month in months] == [0] * 6 + [1] + [0] * 5
    assert told == [0] * 6 + [1] * 6
    assert {month["drawn"] for month in months} == {50}
    assert months[6]["drifts"][0]["label"] == "fail"
    rates = [month["months"][0]["pooled"]["false_pass_rate"] for month in months]
    assert rates[5]["low"] < 0.05 < rates[5]["high"] < rates[7]["low"]  # the model began at 5%


def test_a_scheduled_run_finds_drift_and_uses_no_verdict_from_before_it(folder):
    shop, model = Shop(folder), Model(1, 1)
    with MockProvider(model) as provider:
        folder.write("judges/main.toml", provider.judge_toml())
        shop.label()
        before, _ = shop.job(evaluate, scheduled=True)
        asked = len(provider.calls)
        quiet, _ = shop.job(evaluate, scheduled=True)
        assert (quiet.drifted, len(provider.calls) - asked) == (False, 40)
        model.specificity = 0
        after, host = shop.job(evaluate, scheduled=True)
    assert (after.drifted, after.exit_code, "drift" in host.active()) == (True, 1, True)
    assert after.criteria[0].judge.version != before.criteria[0].judge.version
    assert before.rates[0].raw.value < 0.8
    assert after.rates[0].raw.value == 1


def test_the_drift_check_is_counted_in_a_scheduled_runs_calls_and_budget(folder):
    shop = Shop(folder)
    with MockProvider(Model(1, 1)) as provider:
        folder.write("judges/main.toml", provider.judge_toml())
        shop.label()
        shop.job(evaluate)
        asked = len(provider.calls)
        shop.outputs("second")
        shop.configure("budget.calls = 100")
        report, _ = shop.job(evaluate, scheduled=True)
    assert len(provider.calls) - asked == report.calls.made == 100
    assert report.cost.input_tokens == 100 * 100


def test_a_recalibration_has_one_budget_for_its_check_and_its_draw(folder):
    shop = Shop(folder)
    with MockProvider(Model(1, 1)) as provider:
        folder.write("judges/main.toml", provider.judge_toml())
        shop.label()
        shop.job(evaluate)
        asked = len(provider.calls)
        shop.outputs("month", to="logs.jsonl")
        shop.configure('budget.calls = 250\nproduction.outputs = "logs.jsonl"')
        finished = folder.youden("recalibrate", "--json")
    assert len(provider.calls) - asked == finished.json["calls"]["made"] == 250
    assert finished.json["cost"]["input_tokens"] == 250 * 100
    assert finished.code == 3
