"""One judge on one criterion's labels: its agreement with the experts, and the decision."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from youden.jobs.standing.labels import Scene, by_subject, labelled_versions
from youden.project.calibrations import new_calibration_id
from youden.project.runs import runs
from youden.records import clock
from youden.records.calibration import Calibration, Covered, Decision
from youden.records.estimates import Estimate
from youden.records.figures import Agreement
from youden.records.hashing import digest
from youden.records.items import NO_SLICE
from youden.records.judging import JudgeIdentity
from youden.records.references import Reference
from youden.rubrics.rubric import Rubric
from youden.stats.acceptance.decision import Scale, decide
from youden.stats.acceptance.sample import collapsed, counts, rows_of
from youden.stats.analysis.agreement import agreement_row
from youden.stats.analysis.comparisons import merge_orders
from youden.stats.analysis.graded.agreement import agreement_of
from youden.stats.analysis.study import Criterion
from youden.stats.proportion import share

# With fewer items that two experts labelled, their kappa is too rough to be a ceiling.
MIN_RATED = 10


def measure(
    scene: Scene,
    rubric: Rubric,
    judge: JudgeIdentity,
    references: Sequence[Reference],
    previous: Calibration | None = None,
) -> Calibration:
    """From the held-out labels among `references`. `previous` is the record that it is to renew."""
    counted = list(filter(counts, references))
    # Labels of unknown origin decide nothing, but are worth describing where there are no others.
    unknown = [r for r in references if r.drawn == "unknown" and r.split == "held-out"]
    agreement = agreement_table(scene, rubric, counted or unknown)
    members = {}
    for index, member in enumerate(judge.members):
        votes = [_as_voted(reference, index) for reference in counted]
        agreement.append(row := replace(agreement_on(scene, rubric, votes), member=member.name))
        members[member.name] = _decide(scene, rubric, votes, row)
    known = [r for r in references if r.drawn == "known-failure" and r.split == "held-out" and r.label]
    caught = [row.verdict == row.label for row in rows_of(known) if row.verdict and row.label != "pass"]
    pairs = [merge_orders(r.grades) for r in counted] if rubric.kind == "pairwise" else []
    picks = sum(pair.picks for pair in pairs)
    return Calibration(
        id=new_calibration_id(scene.project, rubric.name, judge.version, rubric.version),
        at=(at := clock.stamp()),
        as_of=at,
        evaluation=scene.evaluation,
        criterion=rubric.name,
        kind=rubric.kind,
        criterion_hash=rubric.criterion_hash,
        rubric_version=rubric.version,
        judge=judge,
        systems=_covered(scene, counted, previous),
        limits=rubric.settings.acceptance.model_dump(),
        labels=labels_hash(counted),
        decision=_decide(scene, rubric, counted, agreement[0]),
        agreement=tuple(agreement),
        members=members,
        known_failures=len(caught),
        catch_rate=Estimate(*share(sum(caught), len(caught)), "known failures") if caught else None,
        first_slot_share=sum(pair.first_picks for pair in pairs) / picks if picks else None,
    )


def labels_hash(references: Sequence[Reference]) -> str:
    return digest(sorted((r.population, r.system, r.item, r.label or "", len(r.ratings)) for r in references))


def agreement_table(scene: Scene, rubric: Rubric, references: Sequence[Reference]) -> list[Agreement]:
    """All systems together first, then each system, then each slice."""
    table = [agreement_on(scene, rubric, references)]
    for own in by_subject(references).values():
        row = agreement_on(scene, rubric, own, own[0].system)
        table.append(replace(row, system_b=own[0].system_b))
    for column in scene.settings.slices:
        slices: dict[str, list[Reference]] = {}
        for reference in references:
            slices.setdefault(reference.slices.get(column, NO_SLICE), []).append(reference)
        for value, own in sorted(slices.items()):
            table.append(replace(agreement_on(scene, rubric, own), slice=value, slice_by=column))
    return table


def agreement_on(
    scene: Scene, rubric: Rubric, references: Sequence[Reference], system: str | None = None
) -> Agreement:
    options, name = scene.settings.statistics, rubric.name
    rated = [reference for reference in references if len(reference.ratings) > 1]
    if rubric.kind != "pointwise":
        level = next(iter(rubric.passing), None)
        criterion = Criterion(
            name=name, kind=rubric.kind, classes=rubric.classes, grades=(), pass_level=level
        )
        row = agreement_of(criterion, references, system=system, options=options)
        return row if len(rated) >= MIN_RATED else replace(row, expert_kappa=None, kappa_gap=None)
    rate = _pass_rate(scene, rubric, references)
    row = agreement_row(name, references, system=system, options=options, pass_rate=rate)
    if len(rated) < MIN_RATED:
        return replace(row, expert_kappa=None, kappa_gap=None)
    # On two levels, the weighted kappa is Cohen's own.
    levels = Criterion(name=name, kind="ordinal", classes=("fail", "pass"), grades=())
    gap = agreement_of(levels, _balanced(rated, rate), system=system, options=options).kappa_gap
    return replace(row, kappa_gap=gap)


def _balanced(references: Sequence[Reference], rate: float | None) -> Sequence[Reference]:
    """Those chosen by label, weighted as if drawn from outputs with this pass rate."""
    chosen = Counter(reference.label for reference in references if reference.drawn == "by-label")
    if rate is None or not 0.01 <= rate <= 0.99 or not (chosen["pass"] and chosen["fail"]):
        return references
    weights = {"pass": rate / chosen["pass"], "fail": (1 - rate) / chosen["fail"], None: 1 / chosen.total()}
    return [
        replace(r, drawn="random", weight=weights[r.label], population="by label")
        if r.drawn == "by-label"
        else r
        for r in references
    ]


def _pass_rate(scene: Scene, rubric: Rubric, references: Sequence[Reference]) -> float | None:
    """The class balance to weight kappa to, where the labels were chosen to have another."""
    if not any(reference.drawn == "by-label" for reference in references):
        return None
    run = next(
        (run for run in runs(scene.project, scene.evaluation) if run.manifest.started_at < scene.at), None
    )
    figures = run.figures() if run else None
    systems = {reference.system for reference in references}
    rates = [
        row.corrected.value
        for row in (figures.rates if figures else ())
        if row.criterion == rubric.name and row.slice is None and row.system in systems and row.corrected
    ]
    return sum(rates) / len(rates) if rates else None


def _decide(scene: Scene, rubric: Rubric, references: Sequence[Reference], agreement: Agreement) -> Decision:
    rows, passing = rows_of(references), rubric.passing
    scale: Scale = "pairs" if rubric.kind == "pairwise" else "binary" if passing else "levels"
    limits, allowed = rubric.settings.acceptance, scene.settings.statistics.max_ungraded
    agreement = agreement if references else Agreement(system=None, criterion=rubric.name)
    return decide(collapsed(rows, passing) if passing else rows, scale, agreement, limits, allowed)


def _as_voted(reference: Reference, member: int) -> Reference:
    grades = (replace(g, verdict=g.votes[member] if g.votes else None, votes=()) for g in reference.grades)
    return replace(reference, grades=tuple(grades))


def _covered(scene: Scene, counted: Sequence[Reference], previous: Calibration | None) -> tuple[Covered, ...]:
    """Labels of unchanged outputs speak for a new version once someone has calibrated it with them."""
    before: Mapping[str, str | None] = {s.name: s.version for s in previous.systems} if previous else {}
    covered = []
    for name, version in scene.versions.items():
        own = [reference for reference in counted if name in labelled_versions(reference)]
        versions = [labelled_versions(r)[name] for r in sorted(own, key=lambda r: r.labelled_at)]
        vouched = before.get(name, version) == version and any(reference.current for reference in own)
        if versions and version not in versions and not vouched:
            version = versions[-1]
        covered.append(Covered(name=name, version=version, labels=len(own)))
    return tuple(covered)
