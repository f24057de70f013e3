"""Where a system's outputs come from."""

from youden.settings.base import Count, Settings, Text
from youden.settings.schedule import Cron


class SystemSettings(Settings):
    outputs: Text | None = None
    version: Text | None = None
    family: Text | None = None  # who made the model, for the self-preference probe


class ProductionSettings(Settings):
    outputs: Text
    system: Text | None = None  # whose outputs the logs hold, where they have no `system` column
    sample: Count = 50
    schedule: Cron = "0 6 1 * *"
