"""The list of runs."""

from collections.abc import Sequence

from youden.errors import Exit
from youden.records.report import RunLine
from youden.reports.document import Block, Paragraph, Table
from youden.reports.numbers import dollars

_ENDINGS: dict[int | None, str] = {Exit.FINE: "fine", Exit.FAILED: "failed", Exit.NO_ANSWER: "no answer"}


def runs_document(lines: Sequence[RunLine]) -> list[Block]:
    if not lines:
        return [Paragraph("There is no run yet. Start with `youden run`.")]
    rows = [
        (
            line.run,
            line.evaluation,
            f"gate: {line.gate}" if line.gate else _ENDINGS.get(line.exit_code, "no report"),
            {True: "raised", False: "quiet", None: ""}[line.regression_alarm],
            f"{line.calls.made:,}",
            "" if line.dollars is None else dollars(line.dollars),
        )
        for line in lines
    ]
    table = Table(("Run (UTC)", "Evaluation", "Outcome", "Alarm", "Calls", "Cost"), rows)
    return [table, Paragraph("`youden report RUN` shows one.", "quiet")]
