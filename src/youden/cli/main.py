"""The `youden` command. Every error becomes a message and an exit code here, and nowhere else."""

import errno
import gc
import io
import os
import sys
from importlib import import_module

import click

from youden.errors import Exit, YoudenError
from youden.records.text import plain

# Each is a module of this package with a `command`. They import the rest of Youden only when they run.
COMMANDS = (
    "init",
    "run",
    "report",
    "correct",
    "labels",
    "calibrate",
    "probe",
    "plan",
    "recalibrate",
    "serve",
    "runs",
    "export",
    "cache",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return import_module(f"youden.cli.{name}").command if name in COMMANDS else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="youden")
def youden() -> None:
    """Run LLM judges, check them against expert labels, and correct for their errors.

    \b
    Try it, offline:
      youden init demo && cd demo && youden run

    \b
    Exit codes: 0 fine; 1 a gate, acceptance or drift check failed;
    2 bad input or set-up; 3 no trustworthy answer.
    """


def execute(arguments: list[str] | None = None) -> int:
    """Run a command, which may return its exit code."""
    try:
        return int(youden.main(arguments, prog_name="youden", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return Exit.BAD_INPUT
    except YoudenError as error:
        return _fail(str(error), error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        return _fail(
            "Interrupted. Stored verdicts and labels are kept: run it again to go on.", Exit.NO_ANSWER
        )
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            message = (
                "The disk is full. Stored verdicts and labels are kept: free some space and run it again."
            )
            return _fail(message, Exit.NO_ANSWER)
        if error.filename is None:
            raise
        return _fail(
            f"{error.filename}: {error.strerror}. Check the path and its permissions.", Exit.BAD_INPUT
        )


def _fail(message: str, code: Exit) -> int:
    click.echo(f"youden: {plain(message)}", err=True)
    return code


def main() -> None:
    # Youden's arrays are small, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # At its usual threshold, and again at exit, the collector walks every class of the SDKs for nothing.
    gc.set_threshold(500_000)
    code = execute()
    gc.freeze()
    sys.exit(code)
