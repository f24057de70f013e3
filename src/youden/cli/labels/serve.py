"""`youden labels serve`."""

import sys
from contextlib import suppress
from urllib.parse import urlsplit

import click

from youden.cli.console import json_option, note, print_json, print_text


@click.command("serve")
@click.argument("more", nargs=-1, metavar="")
@click.option("--rater", "raters", multiple=True, metavar="NAME...", help="Each gets a link of their own.")
@click.option("--adjudicator", default="adjudicator", metavar="NAME", help="Who settles the disputes.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 for any free one."
)
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--url", help="The address that raters reach it by, such as that of a proxy.")
@click.option("--new-links", is_flag=True, help="Make every link given out so far stop working.")
@json_option
def serve_command(
    more: tuple[str, ...],
    raters: tuple[str, ...],
    adjudicator: str,
    port: int,
    host: str,
    url: str | None,
    new_links: bool,
    as_json: bool,
) -> None:
    """Serve the blind labelling page, with a secret link for each rater and one for adjudication.

    Without --rater it prints an invitation, which asks whoever opens it for their name. Links stay the same
    from one day to the next, so raters can bookmark them.
    """
    import socket

    from youden.errors import InputError
    from youden.labels import server
    from youden.labels.book import LabelBook
    from youden.labels.desk import Desk
    from youden.labels.links import Link, Links, checked_name
    from youden.labels.queue import rubrics_of
    from youden.project.project import Project
    from youden.records.text import counted

    if more and not raters:
        raise InputError(f"Put --rater before {more[0]!r}.")
    project = Project.open()
    book = LabelBook.open(project)
    waiting = book.waiting(rubrics_of(project).values())
    *names, adjudicator = (book.spelling(checked_name(name)) for name in (*raters, *more, adjudicator))
    public = _host_of(url) if url else socket.gethostname().lower() if host in ("0.0.0.0", "::") else host
    with server.listen(host, port) as listener:
        links = Links(book.store)
        if new_links:
            links.renew()
        given = [links.of("rater", name) for name in names] or [links.of("invitation")]
        given.append(links.of("adjudicator", adjudicator))

        def working() -> list[Link]:
            return [link for link in links.all() if link in given or (not names and link.role == "rater")]

        address = url or f"http://{f'[{public}]' if ':' in public else public}:{listener.getsockname()[1]}"
        shown = [
            {"role": link.role, "name": link.name, "url": f"{address.rstrip('/')}/#{link.secret}"}
            for link in sorted(working(), key=lambda link: link.role, reverse=True)
        ]
        if as_json:
            print_json({"format": 1, "waiting": waiting, "links": shown})
        else:
            titles = {"invitation": "Invitation, for new raters", "adjudicator": "Adjudication"}
            for link in shown:
                print_text(f"{titles.get(link['role'], link['name'])}: {link['url']}")
        sys.stdout.flush()
        draw = "" if waiting else " Draw some with `youden labels draw`: the page needs no restart."
        note(f"{counted(waiting, 'item')} waiting.{draw} Send each person their own link. Ctrl-C stops.")
        if host not in server.LOOPBACK and not address.startswith("https:"):
            note("Links and items cross the network unencrypted. For HTTPS, use a proxy and --url.")
        app = server.build_app(Desk(book.store), working, {*server.LOOPBACK, host, public}, note)
        with suppress(KeyboardInterrupt):
            server.serve(app, listener)


def _host_of(url: str) -> str:
    with suppress(ValueError):
        if (parts := urlsplit(url)).scheme in ("http", "https") and parts.hostname:
            return parts.hostname
    raise click.BadParameter("write it as in https://labels.example.com", param_hint="--url")
