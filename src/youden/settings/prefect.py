"""The user's Prefect settings, read where Prefect would read them: importing it takes two seconds."""

import os
from pathlib import Path
from typing import Any

from youden.settings.base import read_toml

DEFAULTS = {
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    # A first start builds the database, which outlasts Prefect's 20 seconds on a busy machine.
    "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "120",
    # Recorded one at a time, a burst of tasks locks SQLite.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "100",
    # Leases held in memory are lost at a restart, and their runs crash.
    "PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE": "prefect.server.concurrency.lease_storage.filesystem",
}


def chosen() -> dict[str, str]:
    """Every setting that the user has made, by the name of its environment variable."""
    settings = _profile() | _flatten(_tables(Path("pyproject.toml")).get("tool", {}).get("prefect", {}))
    settings |= _flatten(_tables(Path("prefect.toml")))
    if Path(".env").is_file():
        from dotenv import dotenv_values

        settings |= {
            name.upper(): value for name, value in dotenv_values(".env").items() if value is not None
        }
    return settings | {name.upper(): value for name, value in os.environ.items()}


def api_url() -> str | None:
    """The server that Prefect is set to use."""
    return chosen().get("PREFECT_API_URL") or None


def set_defaults(**more: str) -> None:
    """Switch Prefect's telemetry off, unless the user has a say. It must come before Prefect's import."""
    made = chosen()
    os.environ.setdefault("DO_NOT_TRACK", "1")
    static = {"PREFECT_SERVER_UI_STATIC_DIRECTORY": str(_home() / "ui")}  # site-packages may be read-only
    if "PREFECT_UI_STATIC_DIRECTORY" in made:
        static = {}
    os.environ.update({name: value for name, value in (DEFAULTS | static | more).items() if name not in made})


def _home() -> Path:
    return Path(os.environ.get("PREFECT_HOME") or "~/.prefect").expanduser()


def _profile() -> dict[str, str]:
    tables = _tables(Path(os.environ.get("PREFECT_PROFILES_PATH") or _home() / "profiles.toml"))
    active = os.environ.get("PREFECT_PROFILE") or tables.get("active")
    return {name: str(value) for name, value in tables.get("profiles", {}).get(active, {}).items()}


def _tables(path: Path) -> dict[str, Any]:
    return read_toml(path, str(path)) if path.is_file() else {}


def _flatten(tables: dict[str, Any], prefix: str = "PREFECT") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in tables.items():
        name = f"{prefix}_{key.upper()}"
        flat |= _flatten(value, name) if isinstance(value, dict) else {name: str(value)}
    return flat
