"""What a reader should know about a model judge: above all, whether another model has begun to answer."""

import re
from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct

from youden.project.files import FORMAT, read_json, write_json
from youden.project.project import Project
from youden.records.estimates import Finding
from youden.records.judging import JudgeIdentity
from youden.rubrics.rubric import Rubric

_ASKS_FOR_REASONING = re.compile(
    r"(think|reason)\w* step.by.step|chain.of.thought|your (thinking|reasoning)", re.I
)


class _Seen(Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    models: list[str]


class Watch:
    """Remembers, from job to job, which models have answered for one version of a judge."""

    def __init__(self, project: Project, identity: JudgeIdentity) -> None:
        self._identity = identity
        self._file = project.state_folder / "models" / f"{identity.version}.json"
        self.worked_before = self._file.exists()
        self._earlier = read_json(self._file, _Seen).models if self.worked_before else []

    def remember(self, models: Collection[str | None]) -> None:
        everyone = self._all(models)
        if models and (everyone != self._earlier or not self.worked_before):
            write_json(self._file, _Seen(models=everyone))

    def findings(self, models: Collection[str | None], rubrics: Iterable[Rubric]) -> Iterator[Finding]:
        who, everyone = self._identity, self._all(models)
        file = f"judges/{who.name}.toml"
        if len(everyone) > 1 and any(models):
            yield Finding(
                "model-changed",
                f"The model that answers for the judge {who.name} has changed: {_some(everyone)} have "
                f"answered to {who.model}. Different models do not share error rates. Pin the model, and "
                f"raise `revision` in {file} to judge everything again.",
            )
        elif who.pinning == "pinned" and any(models) and _bare(who.model or "") not in _bare(everyone[0]):
            yield Finding(
                "model-differs",
                f"The judge {who.name} asks for {who.model}, but {_some(everyone)} answered. "
                f"Check the server, or correct `model` in {file}.",
            )
        if who.pinning == "alias":
            yield Finding(
                "model-alias",
                f"The judge {who.name} uses the alias {who.model}, which can change without notice. "
                f"Name a pinned snapshot in {file}.",
                "note",
            )
        for rubric in rubrics if who.family == "anthropic" else ():
            if found := _ASKS_FOR_REASONING.search(f"{rubric.settings.question} {rubric.settings.guidance}"):
                yield Finding(
                    "rubric-asks-for-reasoning",
                    f'rubrics/{rubric.name}.toml says "{found[0]}", which Claude can refuse as an attempt to '
                    "extract its reasoning. Ask for a short explanation instead.",
                    "note",
                )

    def _all(self, models: Collection[str | None]) -> list[str]:
        return list(dict.fromkeys([*self._earlier, *sorted(filter(None, models))]))


def _some(models: list[str]) -> str:
    return " and ".join(model[:100] for model in models[:5])


def _bare(model: str) -> str:
    """Without what clouds and gateways put around an id."""
    return re.sub(r"^.*(/|anthropic\.)|-v\d(:\d)?$", "", model.lower()).replace("@", "-")
