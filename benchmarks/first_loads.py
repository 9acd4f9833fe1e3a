"""Pairs of processes that load into one new database at the same moment.

Every other pair has one load that fails. Usage: first_loads.py [PAIRS]
"""

import logging
import multiprocessing
import sys
import tempfile
from pathlib import Path

from kgsql import KgsqlError, Workbench


def loader(side, folder, pairs, together):
    logging.getLogger("kgsql").setLevel(logging.ERROR)
    for pair in range(pairs):
        source = Path(folder, f"{side}.csv")
        ragged = "ragged,row\n" if side == "right" and pair % 2 else ""
        source.write_text(f"head,relation,tail\n{side},r,b\n{ragged}")
        together.wait()
        try:
            Workbench(Path(folder, str(pair), "kg.duckdb"), threads=1, wait=60).load(source)
        except KgsqlError:
            if not ragged:
                together.abort()
                raise


def main(pairs):
    with tempfile.TemporaryDirectory() as folder:
        homes = [Path(folder, str(pair)) for pair in range(pairs)]
        for home in homes:
            home.mkdir()
        together = multiprocessing.Barrier(2)
        loaders = [
            multiprocessing.Process(target=loader, args=(side, folder, pairs, together))
            for side in ("left", "right")
        ]
        for process in loaders:
            process.start()
        for process in loaders:
            process.join()
        whole = 0
        for pair, home in enumerate(homes):
            heads = set(Workbench(home / "kg.duckdb").sql("FROM triples")["head"])
            expected = {"left"} if pair % 2 else {"left", "right"}
            whole += heads == expected and len(list(home.iterdir())) == 1
        print(f"{whole} of {pairs} databases hold exactly the loads that succeeded.")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
