"""The outputs that a file of labels is taken to speak of."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from youden.labels.draws import Source
from youden.records.items import Output


@dataclass(frozen=True)
class Present:
    """One system's outputs."""

    source: Source
    size: int  # of the population, of which a run keeps only its sample
    cases: Mapping[str, Mapping[str, Output]]

    @classmethod
    def of(cls, source: Source, size: int, outputs: Iterable[Output]) -> Self:
        cases: dict[str, dict[str, Output]] = {}
        for output in outputs:
            cases.setdefault(output.case_id, {})[output.run] = output
        return cls(source, size, cases)

    def runs(self, case_id: str) -> Mapping[str, Output]:
        return self.cases.get(case_id, {})
