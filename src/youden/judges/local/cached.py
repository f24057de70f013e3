"""A local judge behind the cache, so that it is counted and resumed as a model is."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Sequence

import msgspec

from youden.cache.store import VerdictCache, key
from youden.judges.asks import Ask
from youden.judges.local.answers import Answer, verdict_of
from youden.records.judging import Calls, JudgeIdentity
from youden.records.verdicts import Verdict

_decode = msgspec.json.Decoder(Answer).decode


class CachedJudge(ABC):
    costly = False  # each answer is then stored before the next is begun

    def __init__(self, identity: JudgeIdentity, cache: VerdictCache) -> None:
        self.identity = identity
        self._cache = cache
        self._hits: set[str] = set()
        self._made: set[str] = set()
        self._failed: dict[str, Answer] = {}  # never cached, but not asked twice in one run either
        self._turn = asyncio.Lock()

    @property
    def calls(self) -> Calls:
        return Calls(made=len(self._made), cached=len(self._hits - self._made))

    def subject(self, ask: Ask) -> str:
        """A hash of all that the decision depends on."""
        return ask.rubric.item_hash(ask.item, ask.order)

    def still_holds(self, ask: Ask, stored: Answer) -> bool:
        return True

    @abstractmethod
    async def decide(self, ask: Ask) -> Answer: ...

    async def answer(self, asks: Sequence[Ask]) -> list[Verdict]:
        keys = [key(self.identity.version, ask.rubric.version, self.subject(ask), ask.repeat) for ask in asks]
        async with self._turn:
            answers: dict[str, Answer] = {}
            unsaved: list[tuple[str, str]] = []
            for ask, name, text in zip(asks, keys, self._cache.get_many(keys), strict=True):
                if name in answers:
                    continue
                if text is not None and self.still_holds(ask, stored := _decode(text)):
                    answers[name] = stored
                    self._hits.add(name)
                    continue
                answers[name] = answer = self._failed.get(name) or await self.decide(ask)
                self._made.add(name)
                if answer.verdict is None:
                    self._failed[name] = answer
                elif self.costly:
                    self._cache.put(name, msgspec.json.encode(answer).decode())
                else:
                    unsaved.append((name, msgspec.json.encode(answer).decode()))
            self._cache.put_many(unsaved)
        return [
            verdict_of(ask, answers[name], self.identity.name, cached=name not in self._made)
            for ask, name in zip(asks, keys, strict=True)
        ]
