"""How to read a source. Each field is an option of `kgsql load`."""

from __future__ import annotations

import codecs
import dataclasses
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from kgsql.errors import KgsqlError
from kgsql.sources import INPUT_FORMATS
from kgsql.store.digests import SPLITS

_ROLES = ("head", "relation", "tail", "truth", "label", "head_type", "tail_type")
_SPELLING = (
    *("header", "delimiter", "quotes", "comment", "encoding", "skip_lines", "skip_ragged", "null"),
    *("by", "ignore_columns", "kinds", "categories"),
)


@dataclass(frozen=True)
class ReadOptions:
    # What the rows mean.
    split: str | None = None
    false: bool = False
    relation: str | None = None
    labels: bool = False
    labels_for: str | None = None
    reviewed: bool = False
    by: str | None = None  # The reviewer.
    attributes: bool = False
    # Which rows of a database.
    table: str | None = None
    query: str | None = None
    all_tables: bool = False
    # A wide table: `COLUMN[:TYPE]`, and `[RELATION=]COLUMN[:TYPE]` for each column.
    key: str | None = None
    columns: Sequence[str] = ()
    # A whole table: `COLUMN=KIND` for those that are not left to kgsql. `whole` finds the key.
    kinds: Sequence[str] = ()
    whole: bool = False
    categories: Sequence[str] = ()  # Those that `fill` asks for, read as categories if they can be.
    # A column's name, or its position from 1.
    head_column: str | None = None
    relation_column: str | None = None
    tail_column: str | None = None
    truth_column: str | None = None
    label_column: str | None = None
    head_type_column: str | None = None
    tail_type_column: str | None = None
    ignore_columns: Sequence[str] = ()
    # How a file is spelt. None leaves it to the file's name and its first lines.
    input_format: str | None = None
    sheet: str | None = None
    header: bool | None = None
    delimiter: str | None = None
    quotes: bool | None = None
    comment: str | None = None
    encoding: str = "utf-8"
    skip_lines: int = 0
    skip_ragged: bool = False
    null: str | None = None
    base_iri: str | None = None
    # No option: the rows are questions to the model, so nothing about their truth matters.
    asks: bool = False

    def __post_init__(self) -> None:
        for name in ("columns", "ignore_columns", "kinds", "categories"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given))
        if self.delimiter in ("\\t", "tab"):
            object.__setattr__(self, "delimiter", "\t")
        for mistaken, message in self._mistakes():
            if mistaken:
                raise KgsqlError(message)
        try:
            "".encode(codecs.lookup(self.encoding).name)
        except LookupError:
            raise KgsqlError(
                f"{self.encoding} is not an encoding. Try utf-8, utf-16, cp1252 or latin-1."
            ) from None

    def _mistakes(self) -> list[tuple[object, str]]:
        triple_columns = self.head_column or self.relation_column or self.tail_column
        return [
            (self.split not in (None, *SPLITS), f"--split is one of {', '.join(SPLITS)}."),
            (
                self.input_format not in (None, *INPUT_FORMATS),
                f"--input-format is one of {', '.join(INPUT_FORMATS)}.",
            ),
            (
                self.labels_for
                not in ((None, "entities", "relations") if self.labels else (None,)),
                "--labels-for is entities or relations, and goes with --labels.",
            ),
            (
                self.table and re.search(r"(?i)://|(password|pwd)\s*=", self.table),
                # It is not repeated, since it may hold a password.
                "--table names a table. Give the address first: kgsql load ADDRESS --table NAME.",
            ),
            (
                self.by is not None and not (self.reviewed or self.query or self.table),
                "--by names who made a review. Pass --reviewed too.",
            ),
            (self.table and self.query, "Give --table or --query, not both."),
            (self.relation is not None and not self.relation.strip(), "--relation needs a name."),
            (
                self.relation and self.relation_column,
                "Give --relation or --relation-column, not both.",
            ),
            (
                self.delimiter is not None
                and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'),
                "--delimiter is one character, such as ';', or the word tab.",
            ),
            (self.columns and not self.key, "--column needs --key, to say what each row is about."),
            (
                self.all_tables and self.query,
                "--all-tables reads every table. Load a --query with another command.",
            ),
            (
                self.reads_whole_table()
                and (self.columns or self.relation or self.label_column or triple_columns),
                "A whole table is read by its columns' names. Choose among them with --as and "
                "--ignore-column, or name each relation with --key and --column.",
            ),
            (
                (self.reads_whole_table() or self.attributes)
                and (self.false or self.split or self.labels or self.reviewed or self.truth_column),
                "Whole tables and --attributes hold known values. For --false, --split, --reviewed "
                "or --truth-column, name each relation with --key and --column.",
            ),
            (
                self.attributes and (self.key or self.reads_whole_table()),
                "--attributes reads rows of entity, attribute and value. A table needs only --key.",
            ),
            (
                self.key and triple_columns,
                "--key reads a wide table. Name its other columns with --column.",
            ),
            (
                self.columns and self.relation,
                "To name a wide table's relation, write --column RELATION=COLUMN.",
            ),
            (
                self.labels
                and (self.false or self.split or self.relation or self.columns or self.reviewed),
                "--labels loads display names only. Load the facts with another command.",
            ),
            (
                self.label_column and not (self.key or self.labels),
                "--label-column needs --key or --labels, to say what the label is for.",
            ),
        ]

    def chosen_columns(self) -> dict[str, str]:
        """The column that the user named for each role."""
        return {role: str(name) for role in _ROLES if (name := getattr(self, f"{role}_column"))}

    def reads_whole_table(self) -> bool:
        """Every column is read, so a file's first row must name them."""
        alone = self.key and not (self.columns or self.relation or self.label_column)
        return bool(alone or self.whole or self.all_tables or self.kinds)

    def only_labels(self) -> bool:
        return self.labels or bool(self.label_column and not (self.columns or self.relation))

    def meaning(self) -> ReadOptions:
        """Without the options on spelling: one file with one meaning is one source."""
        defaults = {name: getattr(ReadOptions, name) for name in _SPELLING}
        if self.reads_whole_table():
            defaults |= {"key": None, "whole": True}
        return dataclasses.replace(self, **defaults)

    def to_json(self) -> str:
        given = {k: v for k, v in vars(self).items() if v != getattr(ReadOptions, k)}
        return json.dumps(given, ensure_ascii=False)
