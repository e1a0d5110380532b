"""Named child processes with their logs, in one temporary folder."""

import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from signal import SIGKILL
from typing import Self


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Processes:
    """Ends what it started when the `with` block ends. $KEEP_LOGS keeps the folder."""

    def __init__(self) -> None:
        self.dir = Path(tempfile.mkdtemp(prefix="testbed-"))
        self.running: dict[str, subprocess.Popen[bytes]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for name in reversed(list(self.running)):
            self.kill(name)
        if not os.environ.get("KEEP_LOGS"):
            shutil.rmtree(self.dir, ignore_errors=True)

    def spawn(self, name: str, *command: object) -> subprocess.Popen[bytes]:
        self.kill(name)
        with self.log_path(name).open("ab") as log:
            self.running[name] = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        return self.running[name]

    def kill(self, name: str, signal: int = SIGKILL, within: float = 40) -> int | None:
        """Signal the process and its children, and wait; its exit status, if it was started."""
        process = self.running.pop(name, None)
        if process is None:
            return None
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal)
        try:
            return process.wait(within)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, SIGKILL)
            process.wait()
            raise

    def log_path(self, name: str) -> Path:
        return self.dir / f"{name}.log"

    def log(self, name: str) -> str:
        path = self.log_path(name)
        return path.read_text(errors="replace") if path.exists() else ""

    def log_tail(self, name: str, lines: int = 40) -> str:
        return "\n".join(self.log(name).splitlines()[-lines:])
