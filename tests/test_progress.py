import itertools
import os
import subprocess
import sys

import pytest

from kgsql import progress
from kgsql.progress import one_bar, phase, track


def test_phases_and_items_divide_one_span(monkeypatch, warnings):
    monkeypatch.setattr(progress.time, "monotonic", itertools.count(0, 10).__next__)
    with one_bar():
        with phase("first", 0.2):
            pass
        with phase("second", 0.5):
            list(track("ab", "item"))
        with phase("third"):
            pass
    lines = warnings(0).splitlines()
    assert [line.split("%")[0].strip() for line in lines] == ["0", "20", "20", "40", "60"]
    assert lines[0].endswith(": first")
    assert lines[-1].endswith("left, third")


def test_a_terminal_gets_a_bar_with_messages_above_it():
    pty = pytest.importorskip("pty")
    script = (
        "from kgsql.progress import *\n"
        "with one_bar():\n"
        "    for _ in track('ab', 'working'): log.info('[red]as typed'); time.sleep(0.2)"
    )
    reader, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "PYTHONIOENCODING": "utf-8"}
    subprocess.run([sys.executable, "-c", script], stderr=terminal, env=environment, check=True)
    shown = os.read(reader, 100_000).decode(errors="replace")
    assert "50%" in shown
    assert "━" in shown
    assert "[red]as typed" in shown
