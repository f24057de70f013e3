"""What `youden probe` shows."""

from itertools import groupby

from youden.records.judging import Quote
from youden.records.probes import Probe, Probing
from youden.records.text import counted
from youden.reports.document import Block, Heading, Paragraph, Tone
from youden.reports.numbers import dollars


def quote_sentence(quote: Quote) -> str:
    if not quote.calls.made:
        return "The probes call no model."
    cost = "at an unknown price" if quote.dollars is None else f"for about {dollars(quote.dollars)}"
    return f"The probes take at most {counted(quote.calls.made, 'call')}, {cost}."


def probing_document(result: Probing) -> list[Block]:
    blocks: list[Block] = []
    if result.stopped:
        blocks.append(Paragraph(f"The probes were cut short, and are not kept. {result.stopped}", "bad"))
    for criterion, probes in groupby(result.probes, key=lambda probe: probe.criterion):
        blocks.append(Heading(f"Probes of the judge for {criterion}"))
        for probe in probes:
            name = f"{probe.name} (flagged)" if probe.flagged else probe.name
            blocks.append(Paragraph(f"{name}: {probe.message}", _tone(probe)))
            if probe.flips_warning:
                blocks.append(Paragraph(f"flips: {probe.flips_warning}", "unsure"))
    others = [finding for finding in result.findings if not finding.code.startswith("probe-")]
    blocks += [Paragraph(finding.message, "unsure") for finding in others]
    spent = f", {dollars(result.cost.dollars)}" if result.cost and result.cost.dollars else ""
    return [*blocks, Paragraph(f"{counted(result.calls.made, 'call')}{spent}.", "quiet")]


def _tone(probe: Probe) -> Tone:
    return "bad" if probe.flagged else "plain" if probe.effect else "quiet"
