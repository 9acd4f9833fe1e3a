"""Which column is the head, the relation, the tail and the truth."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.sources import headers
from kgsql.sources.cells import Cells, Sample
from kgsql.sources.headers import find_column, plain
from kgsql.sources.options import ReadOptions

Roles = dict[str, int]
_NO_RELATION = r"(?i)^(-?\d*[.,]\d+(e-?\d+)?|(un)?directed|mixed|true|false)$"
_MEASURES = ("weight", "score", "probability")
# Columns that say something about a fact, and so cannot be its head.
_REMARKS = {"", "id", "key", "index", "date", "time", "timestamp", "year", *_MEASURES}


def require_column(name: str, cells: Cells, place: str) -> int:
    position = find_column(name, cells.header, cells.width)
    if position is None:
        raise KgsqlError(f"{place} has no column {name}. {describe(cells)}")
    if cells.header and list(cells.header).count(name) > 1:
        raise KgsqlError(f"{place} has two columns named {name}. Give its number instead.")
    return _holding_names(position, cells, place)


def assign_roles(cells: Cells, sample: Sample, place: str, options: ReadOptions) -> Roles:
    """Each role's column: by the options, and then by the header, or by position if it has none."""
    chosen = options.chosen_columns()
    roles = {role: require_column(name, cells, place) for role, name in chosen.items()}
    taken = {*roles.values(), *(find_ignored(cells, options))}
    free = {i: plain(cells.header[i]) if cells.header else "" for i in range(cells.width)}
    free = {position: name for position, name in free.items() if position not in taken}
    if cells.header:
        _Header(cells, sample, place, options, roles, free).recognise()

    if options.labels:
        needed = ["head", "label"]
    elif options.relation:
        # Named columns that kgsql does not know may hold a tail, unless the user chose the head.
        settled = "head" in chosen or ("head" in roles and cells.reviewed)
        unary = not free or (settled and len(free) > 1)
        needed = ["head"] if unary or (len(free) == 1 and "head" not in roles) else ["head", "tail"]
    else:
        needed = ["head", "relation", "tail"]
    missing = [role for role in needed if role not in roles]
    in_order = not (cells.header or options.labels or chosen.keys() - {"relation"})
    if in_order and len(free) == len(missing) + 1:
        missing.append("truth")
    if len(missing) == len(free) and _order_decides(missing, roles, free, cells, options):
        roles |= dict(zip(missing, free, strict=True))
    elif missing:
        raise KgsqlError(_explain_missing(missing, len(free), cells, sample, place, options))
    return {role: _holding_names(position, cells, place) for role, position in roles.items()}


def as_option(cells: Cells, position: int) -> str:
    """A column as the user would name it on the command line."""
    title = cells.header[position] if cells.header else ""
    return shlex.quote(title) if title and shorten(title) == title else str(position + 1)


def find_ignored(cells: Cells, options: ReadOptions) -> set[int]:
    """A source that lacks an ignored column is fine: one command may load several files."""
    found = (find_column(name, cells.header, cells.width) for name in options.ignore_columns)
    return {position for position in found if position is not None}


def _order_decides(
    missing: list[str], roles: Roles, free: dict[int, str], cells: Cells, options: ReadOptions
) -> bool:
    """Named columns are taken in order only as the two ends of a relation that the user gave."""
    if not cells.header:
        return True
    written = options.query and (options.labels or "relation" in roles)
    if not (options.relation or written):
        return False
    ends = [pair for tier in headers.ENDS for pair in tier]
    opposite = {"head": {tail for _, tail in ends}, "tail": {head for head, _ in ends}}
    lone = cells.width == 1
    return lone or not any(
        name in opposite.get(role, ()) or (role == "tail" and name in _MEASURES)
        for role, name in zip(missing, free.values(), strict=True)
    )


class _Header:
    """Moves the columns whose names kgsql knows from `free` to `roles`."""

    def __init__(
        self,
        cells: Cells,
        sample: Sample,
        place: str,
        options: ReadOptions,
        roles: Roles,
        free: dict[int, str],
    ) -> None:
        self.cells, self.sample, self.place, self.options = cells, sample, place, options
        self.roles, self.free = roles, free
        self.titles = cells.header or ()

    def recognise(self) -> None:
        if self.options.labels:
            for role, names in (("label", headers.LABELS), ("head", headers.LABELLED)):
                for name in names:
                    self._take(role, self._named([name]))
            return
        guessed_head = "head" not in self.roles
        self._ends()
        self._relation()
        for names in headers.TRUTHS:
            self._take("truth", self._named(names))
        self._take("split", self._named(["split"]))
        if guessed_head and {"head", "tail"} <= self.roles.keys():
            self._doubt_source()

    def _named(self, names: Sequence[str]) -> list[int]:
        return [position for position, name in self.free.items() if name in names]

    def _take(self, role: str, positions: list[int]) -> None:
        if role in self.roles or not positions:
            return
        if len(positions) > 1:
            raise self._competition(role, positions)
        self.roles[role] = positions[0]
        del self.free[positions[0]]

    def _competition(self, role: str, positions: list[int]) -> KgsqlError:
        titles = [self.titles[position] for position in positions]
        how = "" if len(set(titles)) > 1 else " and its number"
        return KgsqlError(
            f"{self.place}: the {role} could be the column {' or '.join(map(shorten, titles))}. "
            f"{describe(self.cells)}\nSay which with --{role}-column{how}."
        )

    def _ends(self) -> None:
        present = {plain(title) for title in self.titles}
        pairs = [[pair for pair in tier if set(pair) <= present] for tier in headers.ENDS]
        best = pairs[0]
        if not best and present & {name for pair in headers.CERTAIN_ENDS for name in pair}:
            best = [("source", "target")]  # As in `subject, relation, target`.
            for side, role in enumerate(("head", "tail")):
                self._take(role, self._named([pair[side] for pair in headers.CERTAIN_ENDS]))
        best = best or pairs[1] or pairs[2]
        for side, role in enumerate(("head", "tail")):
            self._take(role, self._named([pair[side] for pair in (*best, *headers.CERTAIN_ENDS)]))
        if not best and "head" in self.roles:
            self._take("tail", self._named(["target"]))
        elif not best and ("tail" in self.roles or len(self.titles) == 1):
            self._take("head", self._named(["source"]))

    def _relation(self) -> None:
        certain = self._named(headers.RELATIONS[0])
        if self.options.relation:
            if certain:
                raise KgsqlError(
                    f"{self.place} has a relation column. Load it without --relation, "
                    f"or pass --ignore-column {self.titles[certain[0]]}."
                )
            return
        # KGX keeps the original ontology's term in `relation`, beside Biolink's `predicate`.
        biolink = [i for i in certain[: len(certain) * (len(certain) > 1)] if self._is_biolink(i)]
        self._take("relation", biolink or certain)
        for names in headers.RELATIONS[1:]:
            if "relation" not in self.roles:
                self._take("relation", [i for i in self._named(names) if self._may_relate(i)])
        if self.options.query:  # `SELECT a, 'cites', b`
            unnamed = [i for i in self.free if re.match(r"'|column2$", self.titles[i])]
            self._take("relation", unnamed)

    def _is_biolink(self, position: int) -> bool:
        return self.free[position] == "predicate" and self.sample.all_match(position, "^biolink:")

    def _may_relate(self, position: int) -> bool:
        """Gephi's `Type` says whether an edge is directed, and a `label` is often 0 or 1."""
        flag = self.free[position] == "label" and self.sample.all_match(position, "^(-?1|0)$")
        return not (flag or self.sample.all_match(position, _NO_RELATION))

    def _doubt_source(self) -> None:
        """`source` also means where a fact comes from, and then the head is another column."""
        head, tail = self.roles["head"], self.roles["tail"]
        others = [i for i, name in self.free.items() if name not in _REMARKS]
        if plain(self.titles[head]) != "source" or not others:
            return
        sources = self.sample.names(head)
        if sources & self.sample.names(tail):
            return
        facts = self.sample.distinct([self.roles[r] for r in self.roles if r != "truth"])
        for other in others:
            if self.free[other].startswith(("source", "target")):
                continue
            finer = len(self.sample.names(other)) > len(sources)
            collapses = facts < 0.8 * self.sample.distinct([*self.roles.values(), other])
            if finer and (collapses or other < tail or tail < head):
                raise self._competition("head", [other, head])


def _holding_names(position: int, cells: Cells, place: str) -> int:
    if cells.header and position in cells.nested:
        raise KgsqlError(
            f"{place}: the column {cells.header[position]} holds lists or objects, not names.\n"
            'Pick their parts with --query, as in "SELECT head.id AS head, relation, '
            "unnest(tail) AS tail FROM 'facts.json'\"."
        )
    return position


def describe(cells: Cells) -> str:
    if cells.header is None:
        return f"It has {cells.width} column{'s' * (cells.width != 1)} and no header."
    more = f" and {cells.width - 40:,} more" if cells.width > 40 else ""
    return f"Its columns are: {', '.join(map(shorten, cells.header[:40]))}{more}."


def _explain_missing(
    missing: list[str], spare: int, cells: Cells, sample: Sample, place: str, options: ReadOptions
) -> str:
    flags = ", ".join(f"--{role}-column" for role in missing)
    columns, how = describe(cells), ""
    if cells.header is None:
        first = [shorten(cell or "", 40) for cell in sample.rows.row(0)[:40]]
        columns = f"Its first row has no names that kgsql knows: {', '.join(first)}."
        how = ", by number, or by name if that row is a header"
    remedy = f"Name the columns with {flags}{how}."
    if spare < len(missing) and cells.width == 1 and sample.all_match(0, r"\S\s+\S"):
        remedy = "If spaces separate its cells, pass --delimiter ' '."
        if not options.labels:
            remedy += " For a list of names, give their relation with --relation NAME."
    elif spare < len(missing) and options.labels:
        remedy = "With --labels, each row holds a name and its label. Check --delimiter."
    elif spare < len(missing) and not options.relation and "relation" in missing:
        remedy = (
            "For pairs or a list of names, give their relation with --relation NAME. "
            "For another separator or format, pass --delimiter or --input-format."
        )
    elif spare < len(missing):
        remedy = "Add that column to the source."
    elif missing == ["relation"]:
        remedy += " If the rows are pairs, give their relation with --relation NAME."
    elif options.relation and "tail" in missing:
        remedy += " For a list of names, leave the other columns out with --ignore-column."
    elif not options.labels and cells.width > 3:
        remedy += " For a table with a row for each thing, give --key."
    return f"{place}: cannot find the {', '.join(missing)}. {columns}\n{remedy}"
