"""The example's judge. It passes an answer that shares enough words with the reference.

So it has an LLM judge's best-known fault: it likes long answers that echo the source, even wrong ones.
"""

import re

ENOUGH = 0.5


def words(text: str) -> set[str]:
    return set(re.findall(r"\d+|[a-z]{2,}", text.lower()))


def judge(output: str, reference: str) -> dict[str, str]:
    wanted = words(reference)
    shared = len(wanted & words(output))
    sentences = re.split(r"(?<=[.!?])\s+", output)
    return {
        "evidence": max(sentences, key=lambda sentence: len(wanted & words(sentence))),
        "explanation": f"The answer has {shared} of the reference's {len(wanted)} words.",
        "verdict": "pass" if shared >= ENOUGH * len(wanted) else "fail",
    }
