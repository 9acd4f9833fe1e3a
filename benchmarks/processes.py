"""The time and peak memory of a whole process."""

import json
import os
import subprocess
import sys
import time
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def measure(program, stderr=None) -> tuple[int, Cost]:
    """The exit code and the cost. The program's stdout is dropped, and its stderr is ours or
    the given file.

    A child's peak memory starts at its parent's, so a small go-between starts the program.
    """
    go_between = [sys.executable, __file__, *map(str, program)]
    report = subprocess.run(go_between, stdout=subprocess.PIPE, stderr=stderr, check=True)
    code, *cost = json.loads(report.stdout)
    return code, Cost(*cost)


if __name__ == "__main__":
    started = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
    peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(json.dumps([os.waitstatus_to_exitcode(status), time.perf_counter() - started, peak_mb]))
