"""Columns that change what a row means: negation, a decision, and the type of an id."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable
from dataclasses import dataclass, field

from kgsql.errors import KgsqlError
from kgsql.logic.text import shorten
from kgsql.sources.cells import Cells, Sample
from kgsql.sources.columns import Roles, as_option, find_ignored
from kgsql.sources.headers import plain
from kgsql.sources.id_types import find_types, typed_name
from kgsql.sources.options import ReadOptions
from kgsql.store.database import Store, quote_text

YES = (
    *("true", "t", "yes", "y", "ja", "oui", "si", "sí", "x", "ok", "✓", "✔"),
    *("accept", "accepted", "approved", "correct", "positive"),
)
NO = (
    *("false", "f", "no", "n", "nein", "non", "✗", "✘"),
    *("reject", "rejected", "wrong", "incorrect", "negative"),
)
_ONES, _ZEROS = ("1", "1.0", "+1"), ("0", "0.0", "-1", "-1.0")
_DENIALS = (
    *("not", "negated", "rejected", "wrong", "incorrect", "refuted", "absent"),
    *("deprecated", "retracted", "deleted"),
)
_FEW_VALUES = 10
_NEGATIONS = ("negated", "isnegated", "negation", "negative", "isnegative", "not", "isfalse")
_QUALIFIERS = ("qualifier", "predicatemodifier")  # GAF, HPOA and SSSOM write NOT in them.
_HINTS_AT_TRUTH = re.compile(
    r"^(y|ok|class|target|gold|keep|status|answer|)$|label|neg|true|truth|false|valid|correct|wrong"
    r"|accept|approv|reject|delet|retract|exist|polarity|judg|review|assert|positive|verif"
)
# kgsql's own columns, and flags that are known to leave a fact true.
_HARMLESS = re.compile(
    r"(head|relation|tail|suggestedtail)label|.*(score|ruleid)|probability|suspicion|source"
    r"|calibrated|round|(un)?directed|reviewed|checked|inferred"
)
_VALID = ("dev", "val", "validation")
_SPLITS = f"(?i)^(train|valid|test|{'|'.join(_VALID)})$"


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
        reading.split()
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
        self.place, self.options, self.titles = place, options, cells.header or [""] * cells.width
        parts = {role: f"c{i}" for role, i in roles.items() if not role.endswith("_type")}
        self.meaning = Meaning(parts, {*roles.values(), *find_ignored(cells, options)})

    def _free(self, names: Iterable[str] | None = None) -> list[int]:
        wanted = None if names is None else set(names)
        taken = self.meaning.used | self.cells.nested
        return [
            position
            for position, title in enumerate(self.titles)
            if position not in taken and (wanted is None or plain(title) in wanted)
        ]

    def _first(self, position: int, condition: str) -> tuple[int, str] | None:
        rows = self.store.rows(
            f"SELECT line, c{position} FROM ({self.cells.sql}) WHERE {condition} "
            "ORDER BY line LIMIT 1"
        )
        return (rows[0][0], rows[0][1]) if rows else None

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
                "false.\nLoad it without --false, or pass "
                f"--ignore-column {as_option(self.cells, position)}."
            )
        self.meaning.used.add(position)
        return f"{value} IN {listed(yes)}"

    def decide(self) -> None:
        for position in (self._free(["decision"]) or self._free(["verdict"]))[:1]:
            if "truth" not in self.options.chosen_columns():
                self.meaning.parts["truth"] = f"({self._says_yes(position)})::INTEGER::VARCHAR"
                self.meaning.decided = True

    def negate(self) -> None:
        negated = [self._says_yes(i, ("not", "negated")) for i in self._free(_NEGATIONS)]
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

    def split(self) -> None:
        """A column of `train` and `test` holds facts out, whatever it is called."""
        position = self.roles.get("split")
        if position is None:
            # `dev` and `test` alone may be servers, and `valid` a verdict.
            sets = self._free(("set", "subset", "partition", "fold"))
            sets += [i for i in self._free() if self.sample.share(i, "(?i)^train$")]
            position = next((i for i in sets if self.sample.all_match(i, _SPLITS)), None)
        if position is not None:
            self.meaning.used.add(position)
            column = f"c{position}"
            self.meaning.parts["split"] = (
                f"if(lower({column}) IN {listed(_VALID)}, 'valid', {column})"
            )

    def doubt_the_rest(self) -> None:
        """A column that kgsql does not know may hold decisions or negations."""
        if self.meaning.decided or "truth" in self.options.chosen_columns() or self.options.false:
            return
        reviewed = self.options.reviewed or self.cells.reviewed
        telling = {}
        for position in self._free():
            name, option = plain(self.titles[position]), as_option(self.cells, position)
            if name in ("probability", "prob") and not reviewed and self.cells.from_file:
                raise KgsqlError(
                    f"{self.place} has the column {option}, so its rows may not all be true.\n"
                    f"Pass --truth-column {option} to load them as uncertain, --reviewed if you "
                    f"have checked them, or --ignore-column {option}."
                )
            is_index = not name and self.cells.header  # As pandas and R write one.
            if not (is_index or _HARMLESS.fullmatch(name)):
                telling[position] = self._telling_values(position, name)
        if not (columns := [f"c{position}" for position, words in telling.items() if words]):
            return
        # One pass over all the columns finds the few words that are worth a look.
        suspects = listed(sorted(set().union(*telling.values())))
        for line, column, value in self.store.rows(
            f"SELECT min(line), name, value FROM (SELECT line, {', '.join(columns)} "
            f"FROM ({self.cells.sql})) UNPIVOT (value FOR name IN ({', '.join(columns)})) "
            f"WHERE lower(value) IN {suspects} GROUP BY name, value ORDER BY ALL"
        ):
            if value.lower() in telling[int(column[1:])]:
                raise self._may_deny(int(column[1:]), line, value)

    def _telling_values(self, position: int, name: str) -> set[str]:
        """What would show, anywhere in this column, that it says which rows are true."""
        names = self.sample.names(position)
        if len(names) > _FEW_VALUES:
            return set()
        values = {value.lower() for value in names}
        hinted = bool(_HINTS_AT_TRUTH.search(name)) or self.options.reviewed
        flags = {*YES, *NO, *((*_ONES, *_ZEROS, "+", "-") if hinted else ())}
        if values and 2 * len(values & flags) <= len(values) - hinted:
            return set(_DENIALS)
        # Under a name such as `deleted` or `ok`, a yes beside blanks matters as much.
        return {*_DENIALS, *(flags - {*_ONES, "+"} if hinted else NO)}

    def _may_deny(self, position: int, line: int, value: str) -> KgsqlError:
        option = as_option(self.cells, position)
        remedy = "If so, write yes or no in a column `negated` or `decision`."
        values = {name.lower() for name in (value, *self.sample.names(position))}
        if values <= {*YES, *NO, *_ONES, *_ZEROS}:
            remedy = f"If yes means true, pass --truth-column {option}. "
            remedy += "If it means false, name the column `negated`."
        return KgsqlError(
            f"{self.cells.at(self.place, line)}: the column {option} holds {shorten(value)}, so it "
            f"may say which rows are true.\n{remedy} If it says something else, pass "
            f"--ignore-column {option}."
        )

    def type_ids(self) -> None:
        free = [] if self.options.labels else self._free()
        types, used = find_types(self.store, self.cells, self.roles, free, self.place)
        self.meaning.types = types
        self.meaning.used |= used
        for role, kind in types.items():
            self.meaning.parts[role] = typed_name(self.meaning.parts[role], kind)
