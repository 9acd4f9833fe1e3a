"""Columns that change what a row means: negation, a decision, and the type of an id."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.sources.cells import Cells, Sample
from kgsql.sources.columns import Roles, find_ignored
from kgsql.sources.headers import PRIMEKG_ENDS, id_space, plain
from kgsql.sources.options import ReadOptions
from kgsql.store.database import Store, quote_text

YES = ("true", "yes", "y", "t", "accept", "accepted", "approved", "correct", "positive", "✓", "✔")
NO = ("false", "no", "n", "f", "reject", "rejected", "wrong", "incorrect", "negative", "✗", "✘")
_ONES, _ZEROS = ("1", "1.0", "+1"), ("0", "0.0", "-1", "-1.0")
_NEGATIONS = ("negated", "isnegated", "negation", "negative", "isnegative", "not", "isfalse")
_QUALIFIERS = ("qualifier", "predicatemodifier")  # GAF, HPOA and SSSOM write NOT in them.
_DECISIONS = ("decision", "verdict")
_HINTS_AT_TRUTH = re.compile(
    r"^(y|ok|class|target|gold|keep|status|answer)$|label|neg|true|truth|false|valid|correct|wrong"
    r"|accept|approv|reject|delet|retract|exist|polarity|judg|review|assert|positive|verif"
)
_HARMLESS_FLAGS = ("calibrated", "directed", "undirected", "reviewed", "checked", "inferred")
_NUMBER = r"-?\p{Nd}[\p{Nd}.,]*(E\+\d+)?"
_TYPE_WORDS = ("type", "kind", "category", "class", "namespace")


@dataclass
class Meaning:
    """SQL for the parts of a fact, over the columns `c0`, `c1`, ... of the cells."""

    parts: dict[str, str]
    used: set[int]
    types: dict[str, str] = field(default_factory=dict)  # Of the head and the tail, where known.
    decided: bool = False  # An empty truth is a row that nobody has decided on.


def listed(words: Iterable[str]) -> str:
    return f"({', '.join(map(quote_text, words))})"


def interpret(
    store: Store, cells: Cells, sample: Sample, roles: Roles, place: str, options: ReadOptions
) -> Meaning:
    """Raises where a column may change the meaning, and kgsql cannot tell how."""
    reading = _Reading(store, cells, sample, roles, place, options)
    reading.type_ids()
    if not options.labels and not options.asks:
        reading.decide()
        reading.negate()
        reading.doubt_the_rest()
    return reading.meaning


class _Reading:
    def __init__(
        self,
        store: Store,
        cells: Cells,
        sample: Sample,
        roles: Roles,
        place: str,
        options: ReadOptions,
    ) -> None:
        self.store, self.cells, self.sample, self.roles = store, cells, sample, roles
        self.place, self.options, self.titles = place, options, cells.header or ()
        parts = {role: f"c{i}" for role, i in roles.items() if not role.endswith("_type")}
        self.meaning = Meaning(parts, {*roles.values(), *find_ignored(cells, options)})

    def _free(self, names: Iterable[str] | None = None) -> list[int]:
        wanted = None if names is None else set(names)
        return [
            position
            for position, title in enumerate(self.titles)
            if position not in self.meaning.used | self.cells.nested
            and (wanted is None or plain(title) in wanted)
        ]

    def _first(self, position: int, condition: str) -> tuple[int, str] | None:
        rows = self.store.rows(
            f"SELECT line, c{position} FROM ({self.cells.sql}) WHERE {condition} "
            "ORDER BY line LIMIT 1"
        )
        return (rows[0][0], rows[0][1]) if rows else None

    def _ignore(self, position: int) -> str:
        return f"--ignore-column {self._option(position)}"

    def _option(self, position: int) -> str:
        return shlex.quote(self.titles[position] or str(position + 1))

    def _says_yes(self, position: int, also: tuple[str, ...] = ()) -> str:
        """True, false, or NULL for an empty cell. Any other value stops the load."""
        value, yes = f"lower(trim(c{position}, ' .!'))", (*YES, *_ONES, *also)
        if odd := self._first(position, f"{value} NOT IN {listed((*yes, *NO, *_ZEROS))}"):
            raise KgsqlError(
                f"{self.cells.at(self.place, odd[0])}: the column {shorten(self.titles[position])} "
                f"holds {shorten(odd[1])}, which is neither yes nor no.\nWrite yes, no or nothing, "
                f"or pass --null {shlex.quote(shorten(odd[1]))} if it means nothing."
            )
        if self.options.false:
            raise KgsqlError(
                f"{self.place}: the column {shorten(self.titles[position])} says which rows are "
                f"false. Load it without --false, or pass {self._ignore(position)}."
            )
        self.meaning.used.add(position)
        return f"{value} IN {listed(yes)}"

    def decide(self) -> None:
        for position in self._free(_DECISIONS)[:1]:
            if "truth" not in self.options.chosen_columns():
                self.meaning.parts["truth"] = f"({self._says_yes(position)})::INTEGER::VARCHAR"
                self.meaning.decided = True

    def negate(self) -> None:
        negated = [self._says_yes(i, ("not", "negated", "x")) for i in self._free(_NEGATIONS)]
        for position in self._free(_QUALIFIERS):
            negated.append(rf"regexp_matches(c{position}, '(?i)(^|\|)not($|\|)')")
            self.meaning.used.add(position)
        if not negated:
            return
        truth, denied = self.meaning.parts.get("truth", "'1'"), " OR ".join(negated)
        twice = f"({denied}) AND lower({truth}) IN {listed((*NO, *_ZEROS))}"
        if "truth" in self.meaning.parts and (row := self._first(0, twice)):
            raise KgsqlError(
                f"{self.cells.at(self.place, row[0])}: this row is both negated and false, which "
                "could mean that the fact is true or that it is unknown. Mend or remove the row."
            )
        self.meaning.parts["truth"] = f"if(({denied}) AND {truth} IS NOT NULL, '0', {truth})"

    def doubt_the_rest(self) -> None:
        """A column of yes and no may be a decision under a name that kgsql does not know."""
        if self.meaning.decided or "truth" in self.options.chosen_columns() or self.options.false:
            return
        reviewed = self.options.reviewed or self.cells.reviewed
        for position in self._free():
            name = plain(self.titles[position])
            if name in ("probability", "prob") and not reviewed and self.cells.from_file:
                raise KgsqlError(
                    f"{self.place} has the column {shorten(self.titles[position])}, so its rows "
                    f"may not all be true.\nPass --truth-column {self._option(position)} to load "
                    f"them as uncertain, --reviewed if you have checked them, or "
                    f"{self._ignore(position)}."
                )
            hinted = bool(_HINTS_AT_TRUTH.search(name)) or self.options.reviewed
            if name in _HARMLESS_FLAGS or (name in ("rank", "round") and reviewed):
                continue
            values = {value.lower() for value in self.sample.names(position)}
            yes, no = ((*YES, *_ONES), (*NO, *_ZEROS)) if hinted else (YES, NO)
            if values and 2 * len(values & {*yes, *no}) <= len(values) - hinted:
                continue
            # Under a name such as `deleted` or `ok`, a yes beside blanks matters as much.
            telling = (*no, *YES) if hinted else no
            if row := self._first(position, f"lower(c{position}) IN {listed(telling)}"):
                raise KgsqlError(
                    f"{self.cells.at(self.place, row[0])}: the column "
                    f"{shorten(self.titles[position])} holds {shorten(row[1])}, so it may say "
                    f"which rows are true.\nIf so, pass --truth-column {self._option(position)}, "
                    f"or name it `negated` if yes means false. If not, pass "
                    f"{self._ignore(position)}."
                )

    def type_ids(self) -> None:
        """Disease 0 is not drug 0: a type goes before an id that is unique only within it."""
        ends: list[str] = [role for role in ("head", "tail") if role in self.roles]
        found: dict[str, int] = {}
        for role in ends:
            title = self.titles[self.roles[role]] if self.titles else ""
            stem = re.sub(r"(id|idx|index|name|node|entity)$", "", plain(title)) or role
            typed = [i for word in _TYPE_WORDS for i in self._free([stem + word, role + word])]
            if f"{role}_type" in self.roles:
                self.meaning.types[role] = f"c{self.roles[f'{role}_type']}"
            elif space := id_space(title):
                self.meaning.types[role] = quote_text(space)
            elif typed and not self.options.labels and plain(title) not in ("xindex", "yindex"):
                found[role] = typed[0]
        for role, position in found.items():
            cell = f"c{self.roles[role]}"
            if plain(self.titles[self.roles[role]]) in PRIMEKG_ENDS:
                self.meaning.types[role] = f"c{position}"
            elif len(found) == len(ends):
                self.meaning.types[role] = (
                    rf"if(regexp_full_match({cell}, '{_NUMBER}'), c{position}, NULL)"
                )
        for role, kind in self.meaning.types.items():
            cell = self.meaning.parts[role]
            self.meaning.parts[role] = f"coalesce({kind} || ':' || {cell}, {cell})"
        if found:
            self._doubt_shared_names(found)
            self.meaning.used |= set(found.values())

    def _doubt_shared_names(self, found: dict[str, int]) -> None:
        named = " UNION ALL ".join(
            f"SELECT {self.meaning.parts[role]} AS name, c{position} AS type "
            f"FROM ({self.cells.sql})"
            for role, position in found.items()
        )
        for name, one, other in self.store.rows(
            f"SELECT name, min(type), max(type) FROM ({named}) WHERE name IS NOT NULL "
            "GROUP BY name HAVING min(type) <> max(type) ORDER BY name LIMIT 1"
        ):
            apart = " ".join(f"--{r}-type-column {self._option(i)}" for r, i in found.items())
            together = " ".join(map(self._ignore, found.values()))
            raise KgsqlError(
                f"{self.place}: {shorten(name)} has the type {shorten(one)} and the type "
                f"{shorten(other)}.\nIf these are two things, pass {apart}. "
                f"If they are one, pass {together}."
            )
