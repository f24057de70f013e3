import click

from youden.cli.console import json_option, print_json, print_text


@click.group("cache")
def command() -> None:
    """Look into the verdict cache, or clear it out."""


@command.command()
@json_option
def info(as_json: bool) -> None:
    """Show how many verdicts are stored, and whose."""
    import asyncio

    from youden.jobs.cache import cache_info
    from youden.project.project import Project
    from youden.records.text import counted

    found = asyncio.run(cache_info(Project.open()))
    if as_json:
        print_json(found)
        return
    since = f", the oldest from {found.oldest[:10]}" if found.oldest else ""
    print_text(f"{counted(found.entries, 'verdict')} in {found.folder} ({found.bytes / 1e6:,.1f} MB){since}.")
    for holding in found.in_use:
        print_text(f"{holding.entries:>11,}  {holding.judge} on {holding.criterion}")
    if found.stale:
        print_text(f"{found.stale:>11,}  of earlier judges or rubrics: `youden cache prune` removes them")
    for fault in found.unreadable:
        print_text(fault)


@command.command()
@click.option(
    "--older-than",
    type=click.IntRange(min=0, max=36_500),
    metavar="DAYS",
    help="Also remove verdicts stored more than DAYS ago, though a run may pay for them again.",
)
@click.option("--dry-run", is_flag=True, help="Count them, and remove nothing.")
@json_option
def prune(older_than: int | None, dry_run: bool, as_json: bool) -> None:
    """Remove the verdicts of judges and rubrics that have changed or gone.

    Runs keep their own copy of every verdict, so no report changes.
    """
    import asyncio
    from datetime import timedelta

    from youden.jobs import cache
    from youden.project.project import Project
    from youden.records.text import counted

    age = None if older_than is None else timedelta(days=older_than)
    pruned = asyncio.run(cache.prune(Project.open(), age, dry_run))
    if as_json:
        print_json(pruned)
    elif dry_run:
        print_text(f"Would remove {counted(pruned.removed, 'verdict')} and keep {pruned.kept:,}.")
    else:
        print_text(f"Removed {counted(pruned.removed, 'verdict')}, and kept {pruned.kept:,}.")
