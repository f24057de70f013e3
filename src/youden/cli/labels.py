"""`youden labels`: the experts' loop."""

import click

from youden.cli import labels_draws, labels_files, labels_serve


@click.group()
def command() -> None:
    """Draw items for experts, collect their labels, and see what is waiting.

    \b
      youden labels draw                 pick what to label from the latest run
      youden labels serve --rater Ana    a page to label it on
      youden labels import labels.csv --drawn random    labels that you have
    """


command.add_command(labels_draws.draw_command)
command.add_command(labels_serve.serve_command)
command.add_command(labels_files.sheet_command)
command.add_command(labels_files.import_command)
command.add_command(labels_draws.status_command)
command.add_command(labels_draws.confirm_command)
command.add_command(labels_draws.close_command)
