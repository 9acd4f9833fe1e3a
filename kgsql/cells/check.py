"""Checking one table."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from kgsql.cells.columns import Column
from kgsql.cleaning.dependencies import Dependency
from kgsql.cleaning.suspects import find_suspects
from kgsql.logic.printer import print_rule
from kgsql.logic.tree import Atom, Rule, Variable
from kgsql.progress import log
from kgsql.store import cell_runs
from kgsql.store.database import Database, read_sql

DEPENDENCIES_SHOWN = 12
_SUSPECTS = pl.Schema(
    {"row": pl.Int64, "column": pl.Int64, "suggestion": pl.String}
    | {"probability": pl.Float64, "reason": pl.String}
)
_DEPENDENCIES = pl.Schema(
    {"rule": pl.String(), "determinants": pl.List(pl.String), "column_name": pl.String()}
    | {"rows": pl.Int64(), "exceptions": pl.Int64()}
)


def check(database: Database, columns: Sequence[Column]) -> None:
    """`columns` are all those of one table."""
    table = columns[0].table
    columns = [column for column in columns if column.relation is not None]
    with database.read() as store:
        read = cell_runs.fingerprint(store, "check")
        relations = dict(store.rows("SELECT id, name FROM kgsql_store.relations"))
        sql = read_sql("cells/table_cells")
        cells = [store.frame(sql, source=c.source_id, relation=c.relation) for c in columns]
    if not cells:
        return
    texts = pl.DataFrame({c.name: own["text"] for c, own in zip(columns, cells, strict=True)})
    found = find_suspects(texts, {c.name for c in columns if c.kind in ("category", "text")})
    misfits = (
        _misfits(i, c, cells[i]) for i, c in enumerate(columns) if c.kind in ("number", "date")
    )
    suspects = pl.concat([found.cells.cast(_SUSPECTS), *misfits]).unique(
        ["row", "column"], keep="first"
    )
    rules = [_as_rule(dependency, columns, relations) for dependency in found.dependencies]
    dependencies = pl.DataFrame(rules, _DEPENDENCIES, orient="row")
    with database.write(patient=True) as store:
        cell_runs.record(store, "check", table, None, read)
        store.insert("dependencies", dependencies.with_columns(table_name=pl.lit(table)))
        for (position,), own in suspects.partition_by("column", as_dict=True).items():
            column, at = columns[position], cells[position][own["row"]]
            named = own.drop("row", "column").with_columns(
                table_name=pl.lit(table),
                column_name=pl.lit(column.name),
                head=at["entity"],
                relation=column.relation,
                value=at["text"],
            )
            store.insert("cell_suspicions", named)
    _report(f"{table}: {len(suspects):,} of {texts.height * texts.width:,} cells", dependencies)


def _misfits(position: int, column: Column, cells: pl.DataFrame) -> pl.DataFrame:
    """Stray text among numbers or dates. What is written again and again is meant."""
    cells = cells.with_row_index("row").drop_nulls()
    numbers = pl.col("text").str.extract_all(r"-?\d+(\.\d+)?")
    alone = (numbers.list.len() == 1) & pl.col("text").str.contains(r"\d\s+\D|\D\s+-?\d")
    return (
        cells.filter(~pl.col("fits"), pl.len().over("text") <= 2)
        .select(
            "row",
            column=position,
            suggestion=pl.when(alone, column.kind == "number").then(numbers.list.first()),
            probability=(int(cells["fits"].sum()) + 1) / (len(cells) + 2),
            reason=pl.lit(
                f"it is no {column.kind}, and {cells['fits'].sum():,} cells of the column are"
            ),
        )
        .cast(_SUSPECTS)
    )


def _as_rule(
    dependency: Dependency, columns: Sequence[Column], relations: dict[int, str]
) -> tuple[str, list[str], str, int, int]:
    row, other, value = map(Variable, "XYV")
    given, column = [columns[i] for i in dependency.determinants], columns[dependency.column]
    shared = (
        Atom(relations[determinant.relation], end, Variable(letter))
        for determinant, letter in zip(given, "AB", strict=False)
        for end in (row, other)
    )
    name = relations[column.relation]
    rule = Rule((Atom(name, row, value),), (*shared, Atom(name, other, value)))
    names = [determinant.name for determinant in given]
    return print_rule(rule), names, column.name, dependency.rows, dependency.exceptions


def _report(cells: str, dependencies: pl.DataFrame) -> None:
    log.info("%s are likely to be wrong.", cells)
    determined = dependencies.group_by(
        pl.col("determinants").list.join(" and "), maintain_order=True
    )
    lines = determined.agg(pl.col("column_name").str.join(", ")).rows()
    for determinants, names in lines[:DEPENDENCIES_SHOWN]:
        log.info("  %s → %s", determinants, names)
    if lines:
        log.info("  `SELECT * FROM kgsql.dependencies` has all %d as rules.", len(dependencies))
