from pathlib import Path
from typing import TYPE_CHECKING

import click

from youden.cli.console import json_option, note, print_json

if TYPE_CHECKING:
    from youden.records.report import Report


@click.command("report")
@click.argument("run", required=False)
@click.option("--open", "in_browser", is_flag=True, help="Open report.html in your browser.")
@json_option
def command(run: str | None, in_browser: bool, as_json: bool) -> int:
    """Rebuild a run's report with today's labels. No model is called.

    RUN is an id from `youden runs`, or an evaluation's name for its latest run. Default: the latest run.
    """
    import webbrowser

    from youden.jobs.reporting import build_report
    from youden.project.project import Project
    from youden.project.runs import find_run

    project = Project.open()
    found = find_run(project, run)
    code = show(build_report(project, found), found.folder, as_json)
    page = found.folder / "report.html"
    if in_browser and not webbrowser.open(page.as_uri()):
        note(f"No browser could be started. Open {page} by hand.")
    return code


def show(report: "Report", folder: Path, as_json: bool) -> int:
    if as_json:
        print_json(report)
    else:
        from youden.reports.terminal import print_report

        print_report(report, folder)
    return report.exit_code
