"""Which checks a gate's settings ask for, on a study's systems, criteria and slices."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Literal

from msgspec.structs import replace

from youden.records.estimates import Finding
from youden.records.figures import Figures, GateCheck
from youden.settings.statistics import CriterionGate, GateSettings, Limits
from youden.stats.analysis.study import Criterion, Study

Kind = Literal["min_rate", "max_drop"]
Place = tuple[str | None, str | None]  # a slice's column and value; both None for all cases

_KINDS: tuple[Kind, ...] = ("min_rate", "max_drop")


def list_checks(study: Study, gate: GateSettings, figures: Figures) -> tuple[list[GateCheck], list[Finding]]:
    """Every check, as yet inconclusive. One that cannot be made comes with its reason.

    A limit that was set for the whole gate and does not suit some criterion is passed over, with a finding.
    A limit that names its criterion or slice is never passed over.
    """
    places = _places(figures)
    checks: list[GateCheck] = []
    findings: list[Finding] = []
    for criterion in study.criteria:
        own = gate.criteria.get(criterion.name, CriterionGate())
        for kind in _KINDS:
            wanted = list(_checks(study, gate, own, criterion, kind, places))
            if not wanted or (problem := _unsuited(study, gate, criterion, kind)) is None:
                checks += wanted
            elif any(getattr(limits, kind) is not None for limits in (own, *own.slices.values())):
                checks += [replace(check, reason=problem) for check in wanted]
            else:
                message = f"The gate's `{kind}` was not checked for {criterion.name}. {problem}"
                findings.append(Finding("gate-not-checked", message))
    named = dict.fromkeys(name for table in (gate, *gate.criteria.values()) for name in table.slices)
    findings += [
        Finding("gate-unknown-slice", _unknown(name, places))
        for name in named
        if not any(name in _names(place) for place in places)
    ]
    if not places and any(table.each_slice for table in (gate, *gate.criteria.values())):
        message = "The gate sets `each_slice`, but this run has no slices. Name their columns in `slices`."
        findings.append(Finding("gate-unknown-slice", message))
    return checks, findings


def _checks(
    study: Study,
    gate: GateSettings,
    own: CriterionGate,
    criterion: Criterion,
    kind: Kind,
    places: Sequence[Place],
) -> Iterator[GateCheck]:
    each_slice = gate.each_slice if own.each_slice is None else own.each_slice
    against = None
    if kind == "max_drop":
        earlier = study.earlier.id if study.earlier else gate.against
        against = study.systems[0] if gate.against == "baseline" else earlier
    for system in study.systems[1:] or study.systems:
        for place in ((None, None), *places):
            # The most particular table that sets this limit decides.
            tables: list[Limits] = [
                table.slices[name] for table in (own, gate) for name in _names(place) if name in table.slices
            ]
            if each_slice or place[0] is None:
                tables += [own, gate]
            limits = [limit for table in tables if (limit := getattr(table, kind)) is not None]
            if limits:
                yield GateCheck(
                    kind=kind,
                    system=system,
                    criterion=criterion.name,
                    slice_by=place[0],
                    slice=place[1],
                    against=against,
                    limit=limits[0],
                    estimate=None,
                    outcome="inconclusive",
                )


def _unsuited(study: Study, gate: GateSettings, criterion: Criterion, kind: Kind) -> str | None:
    if criterion.kind == "ordinal" and criterion.pass_level is None:
        return "Its levels have no pass rate. Set `pass_level` in its rubric."
    if kind == "max_drop" and gate.against == "baseline" and len(study.systems) < 2:
        return 'There is only one system. Add a candidate, or set against = "previous".'
    return None


def _places(figures: Figures) -> list[Place]:
    places = [(row.slice_by, row.slice) for row in figures.rates]
    places += [(row.slice_by, row.slice) for row in figures.win_rates]
    places += [(row.slice_by, row.slice) for row in figures.levels]
    return [place for place in dict.fromkeys(places) if place[1] is not None]


def _names(place: Place) -> tuple[str, ...]:
    column, value = place
    return () if value is None else (f"{column}={value}", value)


def _unknown(name: str, places: Sequence[Place]) -> str:
    known = [spelling for place in places for spelling in _names(place)]
    if not known:
        fix = "Name its column in the evaluation's `slices`."
    elif close := get_close_matches(name, known, n=1):
        fix = f"Did you mean {close[0]!r}?"
    else:
        fix = f"Remove it, or use one such as: {', '.join(known[1:16:2])}."
    return f"The gate names the slice {name!r}, which this run does not have, so it cannot pass. {fix}"
