"""An evaluation's [alarm] table."""

from youden.settings.base import Settings


class AlarmSettings(Settings):
    fail: bool = False  # a raised alarm makes the run exit 1
