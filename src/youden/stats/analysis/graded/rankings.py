"""The Bradley-Terry ranking of three or more systems on a pairwise criterion."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from youden.records.estimates import Estimate, Finding
from youden.records.figures import Figures
from youden.records.pairs import Ranking
from youden.stats import methods
from youden.stats.analysis.columns import Use
from youden.stats.analysis.comparisons import Comparison, Pair
from youden.stats.analysis.correction import DRAW
from youden.stats.analysis.graded.marks import PAIR_RANKS, Mark, graded, used_as
from youden.stats.analysis.study import Criterion, Study
from youden.stats.methods import Method
from youden.stats.ranking import WORTH, Contests, Votes, corrected_strengths, raw_strengths, win_table
from youden.stats.resampling import Ints, bundles
from youden.stats.strengths import groups, has_peak, undefeated

FEWEST_CASES = 5  # to resample
FEWEST_LABELS = 5  # for a pair to enter the corrected ranking

RAW = Method("Bradley-Terry, cases resampled", methods.JUDGE.assumption)
CORRECTED = Method(
    "Bradley-Terry on corrected win rates, cases resampled",
    "The labelled pairs were drawn by chance from these outputs. Nothing is assumed about the judge.",
)
NO_PEAK = "Some systems never lost to the rest, so half a win and half a loss were added for each system."
SOME_PAIRS = "Pairs of systems with too few labels are left out, and taken to follow from the others."

Entry = tuple[str, int]  # a case, and a rank in PAIR_RANKS


def rankings(
    study: Study,
    criterion: Criterion,
    compared: Mapping[Pair, Sequence[Comparison]],
    marks: Mapping[Pair, Sequence[Mark]],
) -> Figures:
    name, confidence = criterion.name, study.options.confidence
    entries = {
        pair: found
        for pair, comparisons in compared.items()
        if (found := [(c.case_id, PAIR_RANKS.index(c.verdict)) for c in comparisons if c.verdict])
    }
    fresh = {pair: used_as(some, Use.FRESH) for pair, some in marks.items()}
    if not criterion.experts_only:
        fresh = {pair: graded(some) for pair, some in fresh.items() if pair in entries}
    fresh = {pair: some for pair, some in fresh.items() if len(some) >= FEWEST_LABELS}

    figures = Figures()
    raw: dict[str, Estimate] = {}
    systems, reason = ([], None) if criterion.experts_only else _ranked(name, entries, figures.findings)
    if systems:
        raw = _raw(name, systems, entries, confidence, figures.findings)
    if criterion.experts_only:
        entries = {pair: [(mark.case_id, 0) for mark in some] for pair, some in fresh.items()}
        systems = sorted(study.systems)

    corrected: dict[str, Estimate] = {}
    if criterion.exact:
        corrected = {system: replace(raw[system], assumption=methods.EXACT.assumption) for system in raw}
    elif (
        systems
        and _linked(fresh) == [systems]
        and _enough_cases(m.case_id for some in fresh.values() for m in some)
    ):
        corrected = _corrected(systems, entries, fresh, confidence)
    elif systems:
        reason = (
            f"A corrected ranking needs {FEWEST_LABELS} or more labels drawn from this run on enough pairs "
            f"to link every system. Draw some: {DRAW}."
        )
    for system in study.systems:
        missing = "No pair with this system was graded. Judge it against the others."
        figures.rankings.append(
            Ranking(
                system=system,
                criterion=name,
                raw=raw.get(system),
                corrected=corrected.get(system),
                reason=None
                if system in corrected
                else missing
                if systems and system not in systems
                else reason,
            )
        )
    return figures


def _ranked(
    criterion: str, entries: Mapping[Pair, Sequence[Entry]], findings: list[Finding]
) -> tuple[list[str], str | None]:
    """The systems that can be put on one scale, or why there are none."""
    linked = _linked(entries)
    if len(linked) > 1:
        named = "; ".join(", ".join(group) for group in linked)
        reason = (
            f"These groups of systems were never compared with each other: {named}. Judge a pair across them."
        )
        findings.append(Finding("ranking-disconnected", f"On `{criterion}`, there is no ranking. {reason}"))
        return [], reason
    if not _enough_cases(case for some in entries.values() for case, _ in some):
        return (
            [],
            f"A ranking needs graded pairs from {FEWEST_CASES} or more cases. Judge more, in both orders.",
        )
    return linked[0], None


def _raw(
    criterion: str,
    systems: Sequence[str],
    entries: Mapping[Pair, Sequence[Entry]],
    confidence: float,
    findings: list[Finding],
) -> dict[str, Estimate]:
    pairs, [contests] = _numbered(systems, entries)
    wins = win_table(
        pairs, np.bincount(contests.pair, WORTH[contests.verdict]), np.bincount(contests.pair) * 1.0
    )
    if top := [systems[number] for number in undefeated(wins)]:
        findings.append(
            Finding(
                "ranking-undefeated",
                f"On `{criterion}`, {' and '.join(top)} never lost to or tied with the other systems. The "
                "order stands, but the size of that gap is unknown: its interval's far end means little. "
                "Add harder cases.",
                "note",
            )
        )
    method = RAW.also(NO_PEAK, not has_peak(wins))
    return dict(zip(systems, map(method.of, raw_strengths(pairs, contests, confidence)), strict=True))


def _corrected(
    systems: Sequence[str],
    entries: Mapping[Pair, Sequence[Entry]],
    fresh: Mapping[Pair, Sequence[Mark]],
    confidence: float,
) -> dict[str, Estimate]:
    labelled = {pair: [(mark.case_id, mark.verdict or 0) for mark in some] for pair, some in fresh.items()}
    pairs, [contests, voted] = _numbered(systems, {pair: entries[pair] for pair in fresh}, labelled)
    marks = [(pair[0] > pair[1], mark) for pair in _in_order(fresh) for mark in fresh[pair]]
    least, most = WORTH[
        np.array([(2 - m.most, 2 - m.least) if turn else (m.least, m.most) for turn, m in marks]).T
    ]
    votes = Votes(voted, least, most, np.array([mark.reference.weight for _, mark in marks]))
    method = CORRECTED.also(SOME_PAIRS, len(fresh) < len(entries)).also(
        methods.DISPUTES, bool((least < most).any())
    )
    return dict(
        zip(systems, map(method.of, corrected_strengths(pairs, contests, votes, confidence)), strict=True)
    )


def _numbered(systems: Sequence[str], *tables: Mapping[Pair, Sequence[Entry]]) -> tuple[Ints, list[Contests]]:
    """Pairs are turned to the order of their names, so that the order of the systems changes no draw."""
    order = _in_order(tables[0])
    flat = [
        [
            (case, place, 2 - rank if pair[0] > pair[1] else rank)
            for place, pair in enumerate(order)
            for case, rank in table[pair]
        ]
        for table in tables
    ]
    bundle = bundles([case for rows in flat for case, _, _ in rows])
    contests, start = [], 0
    for rows in flat:
        pair, verdict = np.array([row[1:] for row in rows], dtype=np.intp).T
        contests.append(Contests(bundle[start : start + len(rows)], pair, verdict))
        start += len(rows)
    return np.array([sorted(map(systems.index, pair)) for pair in order], dtype=np.intp), contests


def _in_order(pairs: Iterable[Pair]) -> list[Pair]:
    return sorted(pairs, key=sorted)


def _linked(pairs: Iterable[Pair]) -> list[list[str]]:
    """The groups of systems that the pairs link, each in the order of its names."""
    pairs = list(pairs)
    systems = sorted({system for pair in pairs for system in pair})
    met = np.zeros((len(systems), len(systems)))
    for a, b in pairs:
        met[systems.index(a), systems.index(b)] = 1
    return [[systems[number] for number in group] for group in groups(met)]


def _enough_cases(cases: Iterable[str]) -> bool:
    return len(set(cases)) >= FEWEST_CASES
