"""`youden labels`: the experts' loop."""

import click

from youden.cli import labels_files


@click.group()
def command() -> None:
    """Draw items for experts, collect their labels, and see what is waiting.

    \b
      youden labels draw                 pick what to label from the latest run
      youden labels serve --rater Ana    a page to label it on
      youden labels import labels.csv --drawn random    labels that you have
    """


command.add_command(labels_files.import_command)
