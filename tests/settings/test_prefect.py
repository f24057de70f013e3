import os
import subprocess
import sys

import pytest

from youden.settings.prefect import api_url, set_defaults

URL = "http://127.0.0.1:9/api"
PROFILES = f'active = "%s"\n[profiles.team]\nPREFECT_API_URL = "{URL}"\n[profiles.alone]\n'


@pytest.fixture(autouse=True)
def _own_environment(folder, monkeypatch):
    own = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    monkeypatch.setattr(os, "environ", own | {"PREFECT_HOME": str(folder.root / "home")})


PLACES = [
    ({}, {}, None),
    ({}, {"PREFECT_API_URL": URL}, URL),
    ({"home/profiles.toml": PROFILES % "team"}, {}, URL),
    ({"home/profiles.toml": PROFILES % "alone"}, {}, None),
    ({"home/profiles.toml": PROFILES % "alone"}, {"PREFECT_PROFILE": "team"}, URL),
    ({"home/profiles.toml": PROFILES % "team"}, {"PREFECT_API_URL": ""}, None),
    ({"other.toml": PROFILES % "team"}, {"PREFECT_PROFILES_PATH": "other.toml"}, URL),
    ({".env": f'export PREFECT_API_URL="{URL}"\n'}, {}, URL),
    ({"prefect.toml": f'[api]\nurl = "{URL}"\n'}, {}, URL),
    ({"pyproject.toml": f'[tool.prefect]\napi.url = "{URL}"\n'}, {}, URL),
]


@pytest.mark.parametrize(("files", "variables", "expected"), PLACES)
def test_a_server_is_found_wherever_prefect_would_find_it(folder, files, variables, expected):
    for name, text in files.items():
        folder.write(name, text)
    os.environ.update(variables)
    assert api_url() == expected


def test_defaults_yield_to_the_users_own_values_wherever_they_are_set(folder):
    folder.write("prefect.toml", "[server]\nanalytics_enabled = true\n")
    os.environ.update(DO_NOT_TRACK="0", PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS="true")
    set_defaults()
    assert "PREFECT_SERVER_ANALYTICS_ENABLED" not in os.environ
    assert os.environ["DO_NOT_TRACK"] == "0"
    assert os.environ["PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS"] == "true"
    assert os.environ["PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY"] == "false"


def test_telemetry_is_off_before_prefect_is_imported():
    script = """if True:
        import os, sys
        def stop_there(event, arguments):
            if event == "import" and arguments[0].partition(".")[0] == "prefect":
                names = ("DO_NOT_TRACK", "PREFECT_SERVER_ANALYTICS_ENABLED")
                print(*map(os.environ.get, names), flush=True)
                os._exit(0)
        sys.addaudithook(stop_there)
        import youden.flows
    """
    del os.environ["DO_NOT_TRACK"]
    printed = subprocess.run([sys.executable, "-c", script], env=os.environ, capture_output=True, text=True)
    assert printed.stdout == "1 false\n"
