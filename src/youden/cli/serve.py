"""youden serve"""

import click


@click.command("serve")
@click.option("--port", type=click.IntRange(1, 65535), help="The server's port.  [default: 4200]")
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Any but loopback needs PREFECT_SERVER_API_AUTH_STRING.",
)
def command(port: int | None, host: str) -> int:
    """Run the schedules, and serve the Prefect UI to start runs from.

    It starts a Prefect server, unless PREFECT_API_URL names one. Ctrl-C stops it.
    """
    from youden.cli.serving import serve

    serve(host, port)
    return 0
