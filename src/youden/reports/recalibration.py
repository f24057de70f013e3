"""A monthly recalibration in words and tables, the same in a terminal and in Prefect."""

from collections.abc import Iterator, Sequence

from youden.records.recalibration import Month, Recalibration
from youden.records.text import counted
from youden.reports.calibration import OUTCOMES, finding_blocks
from youden.reports.document import Block, Heading, Paragraph, Table, Tone
from youden.reports.numbers import dollars, rate, score


def describe(record: Recalibration) -> list[Block]:
    tone: Tone = (
        "bad" if record.drifted else "good" if _checked(record) and not record.exit_code else "unsure"
    )
    blocks: list[Block] = [
        Heading(f"Recalibration: {record.evaluation}", 1),
        Paragraph(conclusion(record), tone),
    ]
    if record.rechecks:
        rows = [
            (
                each.judge,
                f"{each.compared:,}",
                f"{each.changed:,}",
                "drifted" if each.drifted else "no drift found",
            )
            for each in record.rechecks
            if each.compared
        ]
        columns = ("Judge", "Items judged again", "Verdicts changed", "Result")
        blocks += [Heading("The same items, uncached"), Table(columns, rows)] if rows else []
    blocks += _months(record.months)
    if standings := [standing for standing in record.standings if standing.judge]:
        blocks.append(Heading("Standing"))
        rows = [
            (
                s.criterion,
                s.judge or "",
                OUTCOMES.get(s.status, s.status) + (", expired" if s.expired else ""),
                "" if s.age_days is None else counted(s.age_days, "day"),
            )
            for s in standings
        ]
        blocks.append(Table(("Criterion", "Judge", "Status", "Age"), rows))
    if record.drawn or record.waiting:
        drawn = f"{counted(record.drawn, 'production output')} drawn. " if record.drawn else ""
        blocks.append(
            Paragraph(f"{drawn}Labels waiting for experts: {record.waiting:,}. See `youden labels serve`.")
        )
    told = [finding for finding in record.findings if not finding.code.endswith("-drift")]
    cost = f", for {dollars(record.cost.dollars)}" if record.cost.dollars else ""
    calls = f"{counted(record.calls.made, 'call')} made{cost}. Record {record.id}."
    return [*blocks, *finding_blocks(told), Paragraph(calls, "quiet")]


def conclusion(record: Recalibration) -> str:
    if record.drifted:
        return " ".join(finding.message for finding in record.findings if finding.code.endswith("-drift"))
    if record.stopped:
        return f"The check for drift is incomplete. {record.stopped}"
    if record.exit_code:
        return "The check for drift is incomplete: too many items got no verdict."
    if not _checked(record):
        return "There was nothing to check for drift: no item to judge again, and no fresh label."
    return "No drift was found."


def _checked(record: Recalibration) -> bool:
    return any(each.compared for each in record.rechecks) or any(month.fresh for month in record.months)


def _months(months: Sequence[Month]) -> Iterator[Block]:
    scopes = [
        (month, scope, row)
        for month in months
        for scope, row in (("in force", month.pooled), ("fresh", month.fresh))
        if row
    ]
    if scopes:
        yield Heading("The judge against the labels")
        yield Table(
            ("Criterion", "System", "Labels", "Kappa", "False pass"),
            [
                (
                    m.criterion,
                    m.system,
                    f"{row.labels:,} {scope}",
                    score(row.kappa),
                    rate(row.false_pass_rate, 0),
                )
                for m, scope, row in scopes
            ],
        )
    if rated := [month for month in months if month.own]:
        yield Heading("Pass rates of the outputs last labelled")
        yield Table(
            ("Criterion", "System", "Raw", "By their own labels", "By earlier labels"),
            [(m.criterion, m.system, rate(m.raw, 0), rate(m.own, 0), rate(m.carried, 0)) for m in rated],
        )
        yield Paragraph("The figure from their own labels holds even if the judge has drifted.", "quiet")
