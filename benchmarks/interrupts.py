"""How long each stage takes to stop after Ctrl-C, at random moments.

python benchmarks/interrupts.py DATABASE      (one that is trained, and takes a while to mine)
"""

import random
import shutil
import signal
import subprocess
import time
from pathlib import Path

import click
from harness import program, seconds_of, show, workbench

LATEST_MOMENT = {"mine": 14, "train": 30, "infer": 15}  # In seconds after the start.


@click.command(help=__doc__)
@click.argument("database", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--repeats", default=4, show_default=True)
def main(database, repeats):
    moments, rows = random.Random(0), []
    with workbench() as bench:
        shutil.copy(database, bench.database.path)
        for stage, latest in [*LATEST_MOMENT.items()] * repeats:
            process = subprocess.Popen(program(bench, stage), stdout=subprocess.DEVNULL)
            time.sleep(moment := moments.uniform(1, latest))
            process.send_signal(signal.SIGINT)
            row = {"stage": stage, "moment": moment, "seconds": seconds_of(process.wait)}
            rows.append(row | {"exit_code": process.returncode})
    show(rows)


if __name__ == "__main__":
    main()
