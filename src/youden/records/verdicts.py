"""What a judge said about an item."""

from msgspec import Struct

from youden.records.items import Order


class Grade(Struct, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """The part of a verdict that the statistics need: small enough to hold a million of."""

    criterion: str
    case_id: str
    system: str  # of a pair, system a
    verdict: str | None  # pass or fail; a level's name; of a pair a, b or tie. None is ungraded.
    system_b: str | None = None
    run: str = ""
    order: Order | None = None  # of a pair, the order shown; "both" if the source has merged the two
    flipped: bool | None = None  # with order "both": whether the two orders disagreed, if known
    item: str = ""  # Rubric.item_hash(item), the same for both orders; empty if the text is unknown
    reason: str | None = None  # why it is ungraded: refused, truncated, unreadable...
    quote_found: bool | None = None  # None if the judge quoted nothing
    votes: tuple[str | None, ...] = ()  # a panel's members' verdicts, in the panel's order


class Verdict(Grade, frozen=True, kw_only=True, omit_defaults=True, gc=False):
    """A whole verdict, as a run folder stores it."""

    judge: str
    slot: str | None = None  # of a pair, what the judge chose: first, second or tie
    evidence: str = ""
    explanation: str = ""
    reply: str | None = None  # if ungraded: the raw reply, or the error
    model: str | None = None  # the model that really answered
    request_id: str | None = None
    cached: bool = False

    def grade(self) -> Grade:
        return Grade(
            criterion=self.criterion,
            case_id=self.case_id,
            system=self.system,
            verdict=self.verdict,
            system_b=self.system_b,
            run=self.run,
            order=self.order,
            flipped=self.flipped,
            item=self.item,
            reason=self.reason,
            quote_found=self.quote_found,
            votes=self.votes,
        )
