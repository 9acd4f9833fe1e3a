"""Marks that a text file's writer left on its names, and which are no part of them."""

import dataclasses

from kgsql.sources.cells import Cells, Sample


def without_full_stops(cells: Cells, sample: Sample) -> Cells:
    """Rows that end as N-Triples do, with a dot in their last cell or in one of its own."""
    last = cells.width - 1
    if cells.width < 2 or (cells.header and len(sample.rows) < 3):
        return cells
    if sample.all_match(last, r"^\.$") and not cells.header:
        sql = f"SELECT * EXCLUDE (c{last}) FROM ({cells.sql})"
        return dataclasses.replace(cells, sql=sql, width=last)
    if sample.share(last, r'[\s>"]\.$') > 0.5:
        return _replaced(cells, last, rf"""regexp_replace(c{last}, '\s+\.$|([>"])\.$', '\1')""")
    if sample.all_match(last, ";$"):
        return _replaced(cells, last, f"rtrim(c{last}, '; ')")
    # Sentences and `Acme Inc.` end in a dot too. Single words do not, nor names that are heads.
    if sample.all_match(last, r"\.$"):
        heads, tails = sample.names(0), sample.names(last)
        words = len(tails) > 2 and sample.all_match(last, r"^[^\s.]+\.$")
        if not heads & tails and (words or heads & {tail[:-1] for tail in tails}):
            return _replaced(cells, last, rf"regexp_replace(c{last}, '\.$', '')")
    return cells


def with_whole_ids(cells: Cells, sample: Sample, head: int, tail: int) -> Cells:
    """pandas writes a column of ids with gaps as 7.0, beside the 7 of a column without any."""
    for one, other in ((head, tail), (tail, head)):
        if sample.all_match(one, r"^\d+\.0$") and sample.all_match(other, r"^\d+(\.0)?$"):
            cells = _replaced(cells, one, rf"regexp_replace(c{one}, '^(\d+)\.0$', '\1')")
    return cells


def _replaced(cells: Cells, position: int, text: str) -> Cells:
    sql = f"SELECT * REPLACE (nullif({text}, '') AS c{position}) FROM ({cells.sql})"
    return dataclasses.replace(cells, sql=sql)
