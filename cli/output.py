"""Rows to stdout, as a table, CSV or JSON."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import polars as pl


def print_rows(rows: pl.DataFrame, output_format: str = "table") -> None:
    click.echo(rows.write_json() if output_format == "json" else rows.write_csv())
