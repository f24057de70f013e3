"""Does the judge say the same when it is asked again?"""

from youden.judges.asks import fresh_repeat
from youden.judges.probes.bench import MIN_ITEMS, NO_TEXT, Bench, judge_items, percent
from youden.records.probes import Probe
from youden.stats.bias import counted

TOLERATED = 0.10


async def repeatability(bench: Bench) -> Probe:
    if not bench.reads_text:
        return bench.result("repeatability", NO_TEXT)
    # Equal items share a verdict, and would be counted twice.
    first = list({bench.rubric.item_hash(row.item): row for row in bench.judged}.values())[: bench.size]
    again = await judge_items(bench.grade, bench.rubric, [row.item for row in first], fresh_repeat())
    changes = [a.score != b.score for a, b in zip(first, again, strict=True) if b.score is not None]
    if len(changes) < MIN_ITEMS:
        return bench.result("repeatability", f"Not measured: under {MIN_ITEMS} items were graded twice.")
    effect = counted(sum(changes), len(changes), "verdicts that changed when the judge was asked again")
    flagged = effect.low > TOLERATED
    advice = (
        "That noise widens every interval: sharpen the rubric, raise the judge's effort, or use a panel."
        if flagged
        else f"That is not clearly over {TOLERATED:.0%}, and the intervals allow for it."
    )
    message = f"Asked again, the judge changes {percent(effect)} of its verdicts. {advice}"
    return bench.result("repeatability", message, effect, flagged, len(changes))
