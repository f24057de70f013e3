"""Errors that name the fix, and the exit codes."""

from enum import IntEnum


class Exit(IntEnum):
    FINE = 0
    FAILED = 1
    BAD_INPUT = 2
    NO_ANSWER = 3


class YoudenError(Exception):
    """Something the user can act on. The message says where, what, and how to fix it."""

    exit_code = Exit.BAD_INPUT


class InputError(YoudenError, ValueError):
    """A file, an argument or the set-up is wrong."""


class StoppedError(YoudenError):
    """The work stopped before its end. What was paid for is kept, so running again resumes."""

    exit_code = Exit.NO_ANSWER
