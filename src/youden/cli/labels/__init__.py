"""`youden labels`: the experts' loop."""

from youden.cli.labels.group import command

__all__ = ["command"]
