"""Time `kgsql load`, as a whole process, on small files that are far past a limit.

python benchmarks/refusals.py
"""

import gzip
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path

import click
import pyarrow as pa
import pyarrow.parquet as pq
import xlsxwriter
from harness import program, show, workbench
from processes import measure

MEGABYTE = b"x" * 1_000_000
STARTS = {
    "csv": "head,relation,tail\na,r,",
    "jsonl": '{"head": "',
    "json": '[{"head": "',
    "pl": "r(a, ",
    "nt": '<a:a> <a:r> "',
    "jsonld": '{"@id": "',
    "rdf": '<a:a xmlns:a="a:"><a:b>',
}


def long_lines(folder: Path) -> Iterator[Path]:
    """One line of a gigabyte."""
    for suffix, start in STARTS.items():
        path = folder / f"line.{suffix}.gz"
        path.write_bytes(gzip.compress(start.encode()) + gzip.compress(MEGABYTE) * 1000)
        yield path
    path = folder / "line.xlsx"
    xlsxwriter.Workbook(path).close()
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/sharedStrings.xml", "w") as strings,
    ):
        strings.writelines([b"<sst><si><t>", *[MEGABYTE] * 300])
    yield path


def wide_files(folder: Path) -> Iterator[Path]:
    names = [f"n{number}" for number in range(100_000)]
    texts = {
        "columns.csv": ("a," * 900_000 + "\n") * 20,
        "quoted.csv": ('"a",' * 400_000 + "\n") * 20,
        "late.csv": "a,r,b\n" * 1000 + ("," * 1_900_000 + "a\n") * 20,
        "keys.jsonl": (json.dumps(dict.fromkeys(names, 1)) + "\n") * 20,
        "new-keys.jsonl": "".join(f'{{"{name}": 1}}\n' for name in names),
        "lists.json": json.dumps([[1] * 500_000] * 20),
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
        yield folder / name
    pq.write_table(pa.table(dict.fromkeys(names, pa.array([1]))), folder / "columns.parquet")
    yield folder / "columns.parquet"


def main() -> None:
    rows = []
    with workbench() as bench:
        folder = bench.database.path.parent
        for path in (*long_lines(folder), *wide_files(folder)):
            code, cost = measure(program(bench, "load", path))
            if code != 1:
                raise click.ClickException(f"{path.name} was not refused.")
            rows.append({"file": path.name} | cost._asdict())
    show(rows)


if __name__ == "__main__":
    main()
