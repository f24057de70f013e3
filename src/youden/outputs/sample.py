"""Drawing cases: the same ones for every system, whatever the order of the rows."""

from collections.abc import Iterable, Sequence

from youden.records.hashing import uniform
from youden.records.items import Output


def draw_cases(
    outputs: Iterable[Output], size: int | None, seed: int, strata: Sequence[str] = ()
) -> list[str]:
    """Case ids in a random order, so that any prefix is a random sample too.

    A case's place follows from its own id, so new rows push out only as many cases as they add. With
    `strata`, the columns to stratify by, each stratum's cases are spread evenly along the order.
    """
    stratum_of: dict[str, tuple[str, ...]] = {}
    for output in outputs:
        if output.case_id not in stratum_of:
            stratum_of[output.case_id] = tuple(map(output.column, strata))
    order = sorted(stratum_of, key=lambda case: uniform("sample", seed, case))
    if strata:
        members: dict[tuple[str, ...], list[str]] = {}
        for case in order:
            members.setdefault(stratum_of[case], []).append(case)
        position = {}
        for stratum, cases in members.items():
            # A random start gives a stratum too small for one whole place its fair chance of one.
            start = uniform("stratum", seed, stratum)
            position.update({case: (rank + start) / len(cases) for rank, case in enumerate(cases)})
        order.sort(key=position.__getitem__)
    return order[:size]
