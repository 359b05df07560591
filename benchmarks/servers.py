"""Real PostgreSQL and Redis servers on free loopback ports, for tests and benchmarks."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

_INITDB = shutil.which("initdb") or max(
    Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
)
ARE_INSTALLED = bool(_INITDB and shutil.which("redis-server"))


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Server:
    def __init__(self, command: list[str], ready: list[str], url: str, user: str | None) -> None:
        self.url = url
        self._command, self._ready, self._user = command, ready, user

    def start(self) -> None:
        quiet = subprocess.DEVNULL
        self.process = subprocess.Popen(
            self._command, user=self._user, cwd="/", stdout=quiet, stderr=quiet
        )
        while subprocess.run(self._ready, stdout=quiet, stderr=quiet, check=False).returncode:
            if self.process.poll() is not None:
                raise RuntimeError(f"{self._command[0]} ended as it started")
            time.sleep(0.02)

    def stop(self, how: signal.Signals = signal.SIGINT) -> None:
        self.process.send_signal(how)
        self.process.wait()


@contextlib.contextmanager
def _running(server: Server) -> Iterator[Server]:
    server.start()
    try:
        yield server
    finally:
        server.stop()


@contextlib.contextmanager
def postgresql(*, is_durable: bool = True) -> Iterator[Server]:
    assert _INITDB
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    programs, port = Path(_INITDB).resolve().parent, str(free_port())
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        made = ["-D", folder, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run([_INITDB, *made], user=user, cwd="/", check=True, capture_output=True)
        where = ["-h", "127.0.0.1", "-p", port]
        command = [
            f"{programs}/postgres",
            "-D",
            folder,
            "-k",
            "",
            *where,
            *["-F"] * (not is_durable),
        ]
        ready = [f"{programs}/pg_isready", "-U", "postgres", *where]
        url = f"postgresql://postgres@127.0.0.1:{port}/postgres"
        with _running(Server(command, ready, url, user)) as server:
            yield server


@contextlib.contextmanager
def redis() -> Iterator[Server]:
    """It saves nothing, so it always starts empty."""
    port = str(free_port())
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    ready = ["redis-cli", "-p", port, "ping"]
    with _running(Server(command, ready, f"redis://127.0.0.1:{port}", None)) as server:
        yield server
