"""Cron lines and time zones."""

from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator

from youden.records import clock


def _cron(line: str) -> str:
    try:
        CronSim(line, clock.now())
    except CronSimError as error:
        raise ValueError(
            f'{line!r} is no cron line ({error}). For 02:00 each night write "0 2 * * *"'
        ) from None
    return line


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f'{name!r} is no time zone. Write one such as "Europe/Paris"') from None
    return name


Cron = Annotated[str, AfterValidator(_cron)]
TimeZone = Annotated[str, AfterValidator(_zone)]
