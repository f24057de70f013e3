"""Which judge this is: its version, and whether its model's id can come to mean another model."""

import re
from urllib.parse import urlsplit

import msgspec

from youden.errors import InputError
from youden.judges.calling.target import Target
from youden.judges.families import family_of
from youden.judges.prompt import template_hash
from youden.project.epochs import current_version
from youden.project.project import Project
from youden.records.hashing import digest
from youden.records.judging import JudgeIdentity, Pinning
from youden.settings.endpoint import ModelJudgeSettings

# Undated ids for which OpenAI also lists dated snapshots.
_OPENAI_ALIAS = re.compile(
    r"gpt-(3\.5-turbo(-16k)?|4(-32k|-turbo(-preview)?)?|4o(-mini)?(-(audio|search)-preview)?|4\.1(-mini|-nano)?"
    r"|5(-mini|-nano|-pro)?|5\.1|5\.2(-pro)?|5\.4-(mini|nano)|5\.5)|o1(-mini|-preview)?|o3(-mini)?|o4-mini"
)
# Dated snapshots, and the named tiers since GPT-5.6, whose bare id is the snapshot.
_OPENAI_PINNED = re.compile(
    r"(gpt-|o\d)[\w.-]*-(\d{4}-\d\d-\d\d|[01]\d[0-3]\d(-preview)?)|gpt-(5\.6|[6-9](\.\d+)?)-(astra|sol|terra|luna)"
)
_CLAUDE = re.compile(r"claude-(?:opus|sonnet|haiku|fable|mythos)-(\d)(?:[-.](\d))?")
_DATED_CLAUDE = re.compile(r"claude-[\w.-]+[-@]20\d{6}")
_CLAUDE_ON_A_CLOUD = re.compile(r"(?:\w+\.)?anthropic\.(.+?)(?:-v\d(?::\d)?)?")


def pinning(model: str, url: str = "") -> Pinning:
    if ".azure." in (urlsplit(url).hostname or ""):
        return "unverifiable"  # the id names a deployment, which can upgrade itself
    name = model.lower().rpartition("/")[2]
    if cloud := _CLAUDE_ON_A_CLOUD.fullmatch(name):
        name = cloud[1]
    if name.endswith("-latest") or _OPENAI_ALIAS.fullmatch(name):
        return "alias"
    if claude := _CLAUDE.fullmatch(name):
        # From generation 4.6 on, an id without a date is itself the snapshot.
        return "pinned" if (int(claude[1]), int(claude[2] or 0)) >= (4, 6) else "alias"
    return "pinned" if _OPENAI_PINNED.fullmatch(name) or _DATED_CLAUDE.fullmatch(name) else "unverifiable"


def identify(project: Project, name: str, settings: ModelJudgeSettings, target: Target) -> JudgeIdentity:
    pinned = pinning(settings.model, target.address)
    if pinned == "alias" and not settings.allow_alias:
        raise InputError(
            f"{target.where}: `model` is {settings.model!r}, an alias that the provider can point at another "
            "model, which would void the calibration. Use a pinned snapshot's id, or add allow_alias = true."
        )
    version = digest(
        settings.provider,
        target.address,
        settings.model,
        msgspec.to_builtins(settings.parameters, order="sorted"),
        template_hash(),
        settings.strict_schema,
        settings.revision,
    )
    return JudgeIdentity(
        name=name,
        provider=settings.provider,
        version=current_version(project, version),
        model=settings.model,
        endpoint=target.address,
        pinning=pinned,
        family=settings.family or family_of(settings.model),
    )
