"""The figure that a gate's check rests on, read from a study's rows."""

from collections.abc import Sequence
from math import hypot

from msgspec import Struct
from msgspec.structs import replace

from youden.records.estimates import Estimate
from youden.records.figures import Figures, GateCheck
from youden.records.report import Report
from youden.stats.analysis.study import Criterion, Study
from youden.stats.proportion import z_score

_NO_ROW = "There is no figure for it: the system has no outputs there."


class Evidence(Struct, frozen=True, kw_only=True):
    corrected: Estimate | None = None
    raw: Estimate | None = None
    reason: str | None = None  # why there is no corrected figure
    labels: int = 0  # labelled items of one system or pair
    cases: int = 0
    systems: tuple[str, ...] = ()  # whose labels it rests on
    labels_per_case: int = 1
    ungraded: float = 0.0  # the share of items that the figure leaves out
    least: float = 0.0  # the lowest value that the figure can take
    fixed: float = 0.0  # the reach of an earlier run's interval, which nothing done now can shorten

    def with_ungraded(self, value: float, fate: float) -> float:
        """The value over all items, if the ungraded ones came out as `fate`."""
        return (1 - self.ungraded) * value + self.ungraded * fate


class Rows:
    """A study's figures, by criterion, slice and system."""

    def __init__(self, figures: Figures, baseline: str) -> None:
        self._baseline = baseline
        self._rates = {(r.criterion, r.slice_by, r.slice, r.system): r for r in figures.rates}
        self._differences = {
            (r.criterion, r.slice_by, r.slice, r.system): r
            for r in figures.differences
            if r.baseline == baseline
        }
        self._wins = {
            (r.criterion, r.slice_by, r.slice, r.system_a, r.system_b): r for r in figures.win_rates
        }

    def rate(self, criterion: Criterion, check: GateCheck, system: str) -> Evidence:
        """The system's pass rate or, in a pairwise criterion, its win rate against the baseline."""
        key = (criterion.name, check.slice_by, check.slice)
        if criterion.kind != "pairwise":
            if (rate := self._rates.get((*key, system))) is None:
                return Evidence(reason=_NO_ROW)
            return Evidence(
                corrected=rate.corrected,
                raw=rate.raw,
                reason=rate.reason,
                labels=rate.labels,
                cases=rate.graded,
                systems=(system,),
                ungraded=rate.ungraded / max(rate.graded + rate.ungraded, 1),
            )
        row = self._wins.get((*key, self._baseline, system)) or self._wins.get((*key, system, self._baseline))
        if row is None:
            return Evidence(reason=_NO_ROW)
        scale, shift = (1, 0) if row.system_a == system else (-1, 1)
        graded = row.wins + row.losses + row.ties
        return Evidence(
            corrected=_rescaled(row.corrected, scale, shift),
            raw=_rescaled(row.raw, scale, shift),
            reason=row.reason,
            labels=row.labels,
            cases=graded,
            systems=(self._baseline, system),
            ungraded=row.ungraded / max(graded + row.ungraded, 1),
        )

    def change(self, criterion: Criterion, check: GateCheck) -> Evidence:
        """System minus baseline or, in a pairwise criterion, its share of wins minus its share of losses."""
        own = self.rate(criterion, check, check.system)
        if criterion.kind == "pairwise":
            corrected, raw = _rescaled(own.corrected, 2, -1), _rescaled(own.raw, 2, -1)
            return replace(own, corrected=corrected, raw=raw, least=-1.0)
        if (
            row := self._differences.get((criterion.name, check.slice_by, check.slice, check.system))
        ) is None:
            return Evidence(reason=_NO_ROW)
        base = self.rate(criterion, check, self._baseline)
        return Evidence(
            corrected=row.corrected,
            raw=row.raw,
            reason=row.reason,
            labels=min(own.labels, base.labels),
            cases=row.cases,
            systems=(self._baseline, check.system),
            labels_per_case=2,
            ungraded=min(own.ungraded + base.ungraded, 1.0),
            least=-1.0,
        )


def gather(study: Study, figures: Figures, checks: Sequence[GateCheck], confidence: float) -> list[Evidence]:
    """The evidence for each check. `figures` are at the gate's `confidence`."""
    criteria = {criterion.name: criterion for criterion in study.criteria}
    rows = Rows(figures, study.systems[0])
    earlier = Rows(study.earlier.figures if study.earlier else Figures(), study.systems[0])

    def evidence(check: GateCheck) -> Evidence:
        criterion = criteria[check.criterion]
        if check.kind == "max_drop" and study.gate and study.gate.against == "baseline":
            return rows.change(criterion, check)
        now = rows.rate(criterion, check, check.system)
        if check.kind == "min_rate":
            return now
        return _since(study, now, earlier.rate(criterion, check, check.system), confidence)

    return [evidence(check) for check in checks]


def _since(study: Study, now: Evidence, then: Evidence, confidence: float) -> Evidence:
    """Now minus then. Shared cases or labels move both figures one way, so this errs on the wide side."""
    if study.earlier is None:
        return Evidence(reason="There is no earlier run to compare with. The next run can use this one.")
    if now.corrected is None:
        return now
    if then.corrected is None:
        return Evidence(
            reason=f"Run {study.earlier.id} has no corrected figure for it. Rebuild that run's report with "
            "today's labels, or name another run in `against`."
        )
    stored = study.earlier.figures
    stretch = z_score(confidence) / z_score(
        stored.confidence if isinstance(stored, Report) else study.options.confidence
    )
    old = then.corrected
    old_below, old_above = stretch * (old.value - old.low), stretch * (old.high - old.value)

    def minus_old(new: Estimate) -> Estimate:
        value = new.value - old.value
        return Estimate(
            value,
            max(value - hypot(new.value - new.low, old_above), -1.0),
            min(value + hypot(new.high - new.value, old_below), 1.0),
            f"this run ({new.method}) minus the earlier one ({old.method})",
            " ".join(dict.fromkeys(filter(None, (new.assumption, old.assumption)))) or None,
        )

    return replace(
        now,
        corrected=minus_old(now.corrected),
        raw=minus_old(now.raw) if now.raw else None,
        ungraded=min(now.ungraded + then.ungraded, 1.0),
        least=-1.0,
        fixed=(old_below + old_above) / 2,
    )


def _rescaled(estimate: Estimate | None, scale: float, shift: float) -> Estimate | None:
    if estimate is None:
        return None
    low, high = sorted((estimate.low * scale + shift, estimate.high * scale + shift))
    return replace(estimate, value=estimate.value * scale + shift, low=low, high=high)
