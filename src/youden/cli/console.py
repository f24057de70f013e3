"""What the commands share: results on stdout, progress on stderr."""

from collections.abc import Callable
from typing import TypeVar

import click

from youden.errors import InputError
from youden.records.text import plain

F = TypeVar("F", bound=Callable[..., object])


def json_option(command: F) -> F:
    return click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")(command)


def prefect_option(command: F) -> F:
    text = "Run as a Prefect flow. That is the default when a Prefect server is configured."
    return click.option("--prefect/--no-prefect", default=None, help=text)(command)


def print_json(record: object) -> None:
    """In ASCII, so that no character of it can steer a terminal."""
    import json

    import msgspec

    click.echo(json.dumps(msgspec.to_builtins(record), indent=1, allow_nan=False))


def print_text(text: str) -> None:
    click.echo(plain(text))


def note(text: str) -> None:
    click.echo(plain(text), err=True)


def named_values(option: str, values: tuple[str, ...], example: str) -> dict[str, str]:
    pairs = {}
    for value in values:
        name, _, rest = value.partition("=")
        if not name.strip() or not rest.strip():
            raise InputError(f"{option} is {value!r}. Write it as in {option} {example}.")
        pairs[name.strip()] = rest
    return pairs
