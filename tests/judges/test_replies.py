"""A reply gives one verdict, or none."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.evaluations import build, run, stored_verdicts, table
from tests.support.provider import Answer
from tests.support.shared import shared
from youden.judges.replies import LONGEST_REPLY, read_reply

CHOICES = ("pass", "fail")


def reply(verdict="pass", **changes):
    return json.dumps({"evidence": "It is so.", "explanation": "It fits.", "verdict": verdict} | changes)


def verdict_of(text, choices=CHOICES):
    reading = read_reply(text, choices)
    return reading and reading.verdict


def test_every_sample_reply_is_read_as_expected_through_each_sdk(folder, provider, sdk):
    samples = {sample["id"]: sample for sample in table(shared("formats/replies.jsonl"))}
    stops = (
        {"stop": "end_turn", "length": "max_tokens", "content_filter": "refusal"}
        if sdk == "anthropic"
        else {}
    )

    def decide(call):
        sample = samples[call.output]
        return Answer(
            text=sample["content"] or "", stop=stops.get(sample["finish_reason"], sample["finish_reason"])
        )

    provider.decide = decide
    build(
        folder,
        provider.judge_toml(sdk),
        [{"case_id": n, "system": "s", "input": "?", "output": n} for n in samples],
    )
    found = {
        row["case_id"]: row["verdict"] or "invalid" for row in stored_verdicts(folder, run(folder, code=3))
    }
    assert found == {name: sample["expected"] for name, sample in samples.items()}


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (f"~~~\n{reply()}\n~~~", "pass"),
        (f"\ufeffHere is my view on {{this}} :-}} {reply('FAIL ')} Bye.", "fail"),
        (f"<think>{reply('fail')}</think>{reply()}", "pass"),
        (f"No, wait. {reply('fail')}</think>{reply()}", "pass"),
        (reply("pass|fail") + reply("fail"), "fail"),
        (reply() + reply(), "pass"),
        (reply("fail", evidence=reply("pass")), "fail"),
        (reply().replace("It fits", "It\nfits"), "pass"),
        (f"<think>{reply()}", None),
        (reply() + reply("fail"), None),
        (reply() + reply("fail")[:-9], None),
        (reply()[:-1] + ', "verdict": "fail"}', None),
        (f'{{"result": {reply()}}}', None),
        (reply().replace('"', "'"), None),
        ('{"verdict": "pass"}', None),
        (reply("mostly pass"), None),
        (reply(True), None),
        ("Verdict: pass", None),
        ("", None),
        ("[{" * 100_000, None),
        (" " * LONGEST_REPLY + reply(), None),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_kinds_of_reply(text, verdict):
    assert verdict_of(text) == verdict


def test_a_level_named_by_a_number_may_come_without_quotes():
    assert verdict_of(reply(2), ("1", "2", "3")) == "2"


PIECES = st.lists(
    st.sampled_from(["{", "}", "[", '"', "\\", "\n", "</think>", "<think>", "```", reply("pass"), "é"])
)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(PIECES.map("".join), PIECES.map("".join))
def test_no_quoted_text_changes_the_verdict(evidence, explanation):
    assert read_reply(reply("fail", evidence=evidence, explanation=explanation), CHOICES) == (
        "fail",
        evidence,
        explanation,
    )
