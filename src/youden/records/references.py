"""The experts' word on an item, with what the statistics must know of how it was chosen."""

from typing import Literal

from msgspec import Struct

from youden.records.verdicts import Grade

# The SAMPLED ways are probability samples, whose design `weight` undoes. "known-failure" is hand-picked.
Drawn = Literal["random", "by-verdict", "by-label", "known-failure", "unknown"]
SAMPLED: tuple[Drawn, ...] = ("random", "by-verdict")
Split = Literal["dev", "held-out"]


class Reference(Struct, frozen=True, kw_only=True, gc=False):
    """One labelled item. An item appears once for each set of outputs that it was drawn from."""

    criterion: str
    case_id: str
    system: str
    label: str | None  # an adjudicator's decision, or else the raters' majority; None is an open dispute
    drawn: Drawn
    system_b: str | None = None
    run: str = ""
    item: str = ""  # Rubric.item_hash(item); empty if the text is unknown
    ratings: dict[str, str] = {}  # each rater's latest label; an adjudicator's is not among them
    adjudicated: bool = False
    split: Split = "held-out"
    weight: float = 1.0  # 1 / inclusion probability, over all draws from its population; only ratios count
    population: str = ""  # the set of outputs that it was drawn from
    current: bool = True  # that set is the one being reported on
    system_version: str | None = None
    system_b_version: str | None = None
    slices: dict[str, str] = {}
    labelled_at: str = ""  # ISO 8601, UTC
    grades: tuple[Grade, ...] = ()  # the judge in use, on the labelled text: one for each order, or none
