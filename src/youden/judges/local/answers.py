"""What the local judges share: an identity, and the way from a decision to a verdict."""

from msgspec import Struct

from youden.judges.asks import Ask, slot_of
from youden.judges.evidence import quote_found
from youden.judges.families import family_of
from youden.project.epochs import current_version
from youden.project.project import Judge, Project
from youden.records.hashing import digest
from youden.records.items import Order
from youden.records.judging import JudgeIdentity
from youden.records.verdicts import Verdict


class Answer(Struct, frozen=True, omit_defaults=True):
    """A local judge's decision, as the cache keeps it. For a pair it names the system, not the slot."""

    verdict: str | None
    evidence: str = ""
    explanation: str = ""  # if ungraded: what went wrong
    reason: str | None = None
    order: Order | None = None  # "both" for a recorded verdict that stands for the two orders
    flipped: bool | None = None


def ungraded(reason: str, detail: str) -> Answer:
    return Answer(None, explanation=detail, reason=reason)


def identity_of(project: Project, judge: Judge, *content: object) -> JudgeIdentity:
    """`content` is whatever decides the verdicts, beside the provider and the revision."""
    settings = judge.settings
    model: str | None = getattr(settings, "model", None)
    return JudgeIdentity(
        name=judge.name,
        provider=settings.provider,
        version=current_version(project, digest(settings.provider, settings.revision, *content)),
        model=model,
        family=settings.family or family_of(model or ""),
        exact=getattr(settings, "exact", False),
    )


def verdict_of(ask: Ask, answer: Answer, judge: str, cached: bool = False) -> Verdict:
    item, order = ask.item, answer.order or ask.order
    graded = answer.verdict is not None
    return Verdict(
        criterion=ask.rubric.name,
        case_id=item.a.case_id,
        system=item.a.system,
        system_b=item.b.system if item.b else None,
        run=item.a.run,
        order=order,
        flipped=answer.flipped,
        item=ask.rubric.item_hash(item),
        verdict=answer.verdict,
        slot=slot_of(answer.verdict, order),
        reason=answer.reason,
        quote_found=quote_found(answer.evidence, item.texts()),
        judge=judge,
        evidence=answer.evidence,
        explanation=answer.explanation if graded else "",
        reply=None if graded else answer.explanation,
        cached=cached,
    )
