"""`kgsql refresh` in a process of its own, so that the page stays quick and can follow it."""

import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from kgsql.store.database import Database

LINES_SHOWN = 12
SECONDS_TO_WAIT = 600  # For the file, which a long decision may hold.


class Refresher:
    def __init__(self, database: Database) -> None:
        assert database.path
        resources = database.resources
        options = {
            "db": database.path.absolute(),
            "wait": SECONDS_TO_WAIT,
            "threads": resources.threads,
            "memory-limit": resources.memory_limit,
        }
        self._command = [sys.executable, "-P", "-c", "from kgsql.cli.main import main; main()"]
        self._command += ["refresh", *(f"--{k}={v}" for k, v in options.items() if v)]
        self._process: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()
        # A file and not a pipe, so that the work goes on if the server is killed.
        self._folder = tempfile.TemporaryDirectory(prefix="kgsql-", ignore_cleanup_errors=True)
        self._log = Path(self._folder.name, "refresh.log")

    def start(self) -> None:
        """Unless one is running."""
        with self._starting:
            if self._process and self._process.poll() is None:
                return
            with self._log.open("wb") as log:
                self._process = subprocess.Popen(
                    self._command,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=log,
                    env=os.environ | {"PYTHONIOENCODING": "utf-8"},
                )

    def progress(self) -> dict[str, Any]:
        if not self._process:
            return {"state": "idle", "lines": []}
        state = {None: "running", 0: "done"}.get(self._process.poll(), "failed")
        lines = self._log.read_text("utf-8", "replace").splitlines()
        return {"state": state, "lines": lines[-LINES_SHOWN:]}
