"""The mock server, and whole processes measured against it."""

import compileall
import json
import os
import socket
import subprocess
import sys
import sysconfig
import time
import urllib.request
import venv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).parent
YOUDEN = [sys.executable, "-m", "youden"]
PEERS = ("arize-phoenix-evals==3.9.4", "inspect-ai==0.3.298", "openai", "pandas")

_QUIET = {
    "DO_NOT_TRACK": "1",
    "OTEL_SDK_DISABLED": "true",
    "PHOENIX_TELEMETRY_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "NO_PROXY": "127.0.0.1",
}
_open = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


@dataclass(frozen=True)
class Measured:
    cpu: float
    wall: float
    megabytes: float  # at its peak
    calls: int
    calling: float  # seconds from the first call to the last reply
    output: str


class Bench:
    def __init__(self, folder: Path, port: int) -> None:
        self.folder = folder
        self._port = port
        inherited = {
            k: v for k, v in os.environ.items() if not k.startswith(("OPENAI", "ANTHROPIC", "PREFECT"))
        }
        homes = {name: str(folder / "home") for name in ("PREFECT_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME")}
        self._environment = inherited | homes | _QUIET

    def url(self, latency_ms: int) -> str:
        return f"http://127.0.0.1:{self._port}/{latency_ms}/v1"

    def measure(self, command: Sequence[object], folder: Path, **variables: str) -> Measured:
        self._seen()
        started = time.monotonic()
        with (self.folder / "stderr").open("w+") as errors:
            process = subprocess.Popen(
                list(map(str, command)),
                cwd=folder,
                env=self._environment | variables,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
            with process.stdout as stdout:
                output = stdout.read()
            _, status, used = os.wait4(process.pid, 0)
            wall = time.monotonic() - started
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode:
                errors.seek(0)
                raise SystemExit(f"{command} ended with {process.returncode}:\n{errors.read()[-3000:]}")
        peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
        return Measured(used.ru_utime + used.ru_stime, wall, peak, *self._seen(), output)

    @contextmanager
    def prefect_server(self) -> Iterator[str]:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        start = ["server", "start", "--host", "127.0.0.1", "--port", str(port), "--no-ui"]
        url = f"http://127.0.0.1:{port}/api"
        with _running(
            [sys.executable, "-m", "prefect", *start], env=self._environment, stdout=subprocess.DEVNULL
        ):
            for _ in range(600):
                with suppress(OSError), _open(f"{url}/health"):
                    break
                time.sleep(0.5)
            else:
                raise SystemExit("The Prefect server did not start.")
            # A new server keeps its first client waiting for most of a second.
            self.measure([sys.executable, "-m", "prefect", "flow", "ls"], self.folder, PREFECT_API_URL=url)
            yield url

    def _seen(self) -> tuple[int, float]:
        with _open(f"http://127.0.0.1:{self._port}/seen") as reply:
            calls, seconds = json.load(reply)
        return calls, seconds


@contextmanager
def open_bench(folder: Path) -> Iterator[Bench]:
    # pip compiles what it installs, as it does the peers. Other installers and editable installs do not.
    for source in (sysconfig.get_path("purelib"), HERE.parents[1] / "src"):
        compileall.compile_dir(source, quiet=2)
    with _running([sys.executable, HERE / "mock.py"], stdout=subprocess.PIPE) as mock:
        yield Bench(folder, int(mock.stdout.readline()))


@contextmanager
def _running(command: list, **options) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def peers_python() -> Path:
    environment = HERE.parent / ".peers" / "throughput"
    python = environment / "bin" / "python"
    if not python.exists():
        venv.create(environment, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "-qq", "--disable-pip-version-check", *PEERS], check=True)
    return python
