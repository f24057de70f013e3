from pathlib import Path

import click

from youden.cli.console import print_text


@click.command("init")
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--empty", is_flag=True, help="Leave out the example's data, labels and stand-in judge.")
def command(folder: Path, empty: bool) -> None:
    """Write an example project that runs offline. Never overwrites."""
    import shlex

    from youden.project.example import write_project

    write_project(folder, empty=empty)
    there = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
    if empty:
        print_text(
            f"Wrote a project. Put your outputs in data/outputs.jsonl, then: {there}youden run --dry-run"
        )
    else:
        print_text(
            "Wrote the example project. Its outputs and labels are generated, and its judge is no LLM.\n"
            f"Next: {there}youden run"
        )
