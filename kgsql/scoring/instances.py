"""Grounding the joint step's rules over the known facts and the likely ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
import torch

from kgsql.compiler.joins import Join, contains, rules_sql, written_join_order
from kgsql.compiler.shapes import Shape
from kgsql.compiler.sizes import premise_join, semi_naive
from kgsql.errors import KgsqlError
from kgsql.graph.arrays import Array, find
from kgsql.graph.graph import Graph
from kgsql.graph.regularities import Regularities
from kgsql.graph.vocabulary import HAS_ROWS, ROWS, TRIPLE
from kgsql.learning.formulas import FALSE, TRUE, Batch, derive
from kgsql.scoring.logic import Logic, Weight, trust
from kgsql.settings import Settings
from kgsql.store.database import Store

LEAST_LIKELY = 0.02  # A triple below this is no premise and no rival.
INSTANCES_FOR_A_CONCLUSION = 3  # Of each rule, the strongest.

_FORMULAS = pl.Schema(
    {"rule": pl.Int64(), "premises": pl.List(pl.Int64), "conclusions": pl.List(pl.Int64)}
    | {"absence": pl.Float64()}  # The truth of the weakest `not`.
)


@dataclass
class Atoms:
    """The triples of the field. The first two are the padding, `FALSE` and `TRUE`."""

    keys: Array
    starts: Array  # A belief, or the truth of a fixed atom.
    fixed: Array

    @staticmethod
    def of(graph: Graph, settled: pl.DataFrame, beliefs: pl.DataFrame) -> "Atoms":
        return Atoms(
            np.concatenate([[-2, -1], graph.keys_of(settled), graph.keys_of(beliefs)]),
            np.concatenate(
                [[0, 1], settled["truth"].cast(pl.Float64).round(7), beliefs["probability"]]
            ),
            np.arange(2 + len(settled) + len(beliefs)) < 2 + len(settled),
        )

    def __len__(self) -> int:
        return len(self.keys)

    def positions(self, keys: Array) -> tuple[Array, Array]:
        """Whether each triple is an atom, and which."""
        order = np.argsort(self.keys)
        found, at = find(self.keys[order], keys)
        return found, order[at]

    def add(self, keys: Array, beliefs: Array) -> None:
        self.keys, self.starts = np.append(self.keys, keys), np.append(self.starts, beliefs)
        self.fixed = np.append(self.fixed, np.zeros(len(keys), bool))


@dataclass(frozen=True)
class Instances:
    rules: pl.DataFrame  # As in `Logic`, with the strengths that their cases have earned.
    formulas: Batch

    @staticmethod
    def none() -> "Instances":
        columns = {"rule_id": pl.Int32, "strength": pl.Float64, "weight": pl.Int32}
        return Instances(pl.Schema(columns).to_frame(), _padded(_FORMULAS.to_frame()))

    def forward(self, starts: Array, ceilings: Array) -> Array:
        """Each atom raised to its best derivation, as far as its ceiling."""
        strengths = self.rules["strength"].to_torch()
        values = derive(
            lambda: [self.formulas], strengths, torch.tensor(starts), torch.tensor(ceilings)
        )
        return values.numpy()


class Grounder:
    def __init__(
        self,
        store: Store,
        logic: Logic,
        regularities: Regularities,
        atoms: Atoms,
        settings: Settings,
        likely: pl.DataFrame,
    ) -> None:
        """`not` goes by the `truth` of the `likely` facts, which are by id."""
        self.likely = likely
        self.store, self.regularities, self.atoms, self.settings = (
            store,
            regularities,
            atoms,
            settings,
        )
        self.graph, self.vocabulary = regularities.graph, regularities.graph.vocabulary
        self.rules = logic.rules.with_row_index("rule")

    def ground(self, believe: Callable[[pl.DataFrame], pl.DataFrame]) -> Instances:
        """New conclusions join the atoms, with the `probability` that `believe` gives them."""
        atoms, found = self.atoms, [_FORMULAS.to_frame()]
        values, old = atoms.starts, np.zeros(0, bool)
        for round in range(1, 10**9):
            old = np.pad(old, (0, len(atoms) - len(old)))
            new = (values >= LEAST_LIKELY) & ~old
            if not new[TRUE:].any():
                break
            # What certain rules derive from sure facts is settled already.
            sure = atoms.fixed & (atoms.starts == 1)
            rules = self.rules.filter(~pl.col("is_constraint"))
            parts = self._match(rules.filter("certain"), values, old | sure, new & ~sure)
            if round <= self.settings.rounds:
                parts += self._match(rules.filter(~pl.col("certain")), values, old, new)
            found.append(self._with_conclusions(parts, believe))
            instances = Instances(self.rules, _padded(pl.concat(found)))
            if round == 1:
                self.rules = self._with_trust(instances.formulas)
                instances = Instances(self.rules, instances.formulas)
            values, old = _offered(instances, atoms), old | new
        active = values >= LEAST_LIKELY
        constraints = self.rules.filter("is_constraint")
        parts = self._match(constraints, values, active & atoms.fixed, active & ~atoms.fixed)
        found.append(self._with_conclusions(parts, believe))
        return _weakened(self.rules, pl.concat(found))

    def _match(
        self, rules: pl.DataFrame, values: Array, old: Array, new: Array
    ) -> list[pl.DataFrame]:
        """For each shape, the instances that have a `new` premise."""
        if rules.is_empty() or not new.any():
            return []
        atoms, limit = self.atoms, self.settings.max_formulas
        frame = self.vocabulary.to_ids(self.graph.triples_of(atoms.keys[TRUE + 1 :])).with_columns(
            position=np.arange(TRUE + 1, len(atoms)),
            truth=values[TRUE + 1 :],
            old=old[TRUE + 1 :],
            new=new[TRUE + 1 :],
            settled=(atoms.fixed & (atoms.starts > 0))[TRUE + 1 :],
        )
        used = frame.filter(pl.col("relation").is_in(rules["relations"].explode().implode()))
        values_read = self.store.frame(
            f"SELECT *, {TRUE} AS position, 1 AS truth, {old[TRUE]} AS old, {new[TRUE]} AS new, "
            "true AS settled FROM kgsql_store.value_facts"
        )
        used = pl.concat([used, values_read.cast(used.schema)], how="diagonal")
        # The join carries a rule's position in place of its id.
        numbered = rules.select("shape", "relations", "constants", rule_id="rule")
        with (
            self.store.using(kgsql_atoms=used, kgsql_logic=numbered, kgsql_likely=self.likely),
            written_join_order(self.store),
        ):
            parts = [
                self.store.frame(f"{_instances_sql(Shape.parse(text))} LIMIT {limit + 1}")
                for text in rules["shape"].unique().sort()
            ]
        if sum(map(len, parts)) > limit:
            raise KgsqlError(
                f"Your rules have over {limit:,} instances among the known and the likely facts. "
                "Narrow them with another premise, or raise --max-formulas."
            )
        return parts

    def _with_conclusions(
        self, parts: list[pl.DataFrame], believe: Callable[[pl.DataFrame], pl.DataFrame]
    ) -> pl.DataFrame:
        """The instances as `_FORMULAS`. A conclusion that the model has no rows for is left out."""
        found = pl.concat(
            [_FORMULAS.to_frame().drop("conclusions"), *parts], how="diagonal_relaxed"
        )
        found = found.sort(found.columns).with_row_index("formula")
        if "concluded" not in found.columns:
            return found.with_columns(conclusions=pl.lit([], pl.List(pl.Int64))).select(
                _FORMULAS.names()
            )
        concluded = found.select("formula", "concluded").explode("concluded").drop_nulls()
        concluded = self.vocabulary.to_rows(concluded.unnest("concluded")).filter(HAS_ROWS)
        keys = self.graph.keys_of(concluded)
        beliefs = believe(concluded.filter(~self.atoms.positions(keys)[0]).select(ROWS).unique())
        self.atoms.add(self.graph.keys_of(beliefs), beliefs["probability"].to_numpy())
        conclusions = concluded.with_columns(conclusions=self.atoms.positions(keys)[1])
        grouped = conclusions.group_by("formula").agg(pl.col("conclusions").unique().sort())
        return found.join(grouped, "formula", maintain_order="left").select(_FORMULAS.names())

    def _with_trust(self, formulas: Batch) -> pl.DataFrame:
        """A rule loses trust by each conclusion of known facts that the graph speaks against."""
        atoms = self.atoms
        rules, premises, conclusions = (column.numpy() for column in formulas)
        open_atoms = np.flatnonzero(~atoms.fixed)
        refuted = atoms.fixed.copy()  # A fixed conclusion is known false, or it would not be here.
        triples = self.graph.triples_of(atoms.keys[open_atoms])
        refuted[open_atoms] = self.regularities.counter_examples(triples)
        known = (atoms.fixed & (atoms.starts > 0.5))[premises].all(1)
        cases = np.unique(
            np.column_stack([rules, conclusions])[known & refuted[conclusions].all(1)], axis=0
        )
        counts = pl.Series(np.bincount(cases[:, 0], minlength=len(self.rules)))
        return self.rules.with_columns(
            strength=trust(pl.when(~pl.col("is_constraint")).then(counts))
        )


def _weakened(rules: pl.DataFrame, formulas: pl.DataFrame) -> Instances:
    """A `not` that may fail is a premise that nothing moves. So it caps its instance's strength."""
    formulas = formulas.with_columns(pl.col("absence").round(3))
    weaker = (
        formulas.filter(pl.col("absence") < 1).select("rule", "absence").unique().sort(pl.all())
    )
    variants = rules[weaker["rule"]].with_columns(
        strength=pl.min_horizontal("strength", weaker["absence"]),
        weight=pl.col("weight").clip(upper_bound=Weight.CONSTRAINT.value),
    )
    numbered = weaker.with_row_index("variant", len(rules))
    formulas = formulas.join(numbered, ["rule", "absence"], "left", maintain_order="left")
    formulas = formulas.with_columns(rule=pl.coalesce("variant", "rule"))
    return Instances(pl.concat([rules, variants]), _padded(formulas))


def _offered(instances: Instances, atoms: Atoms) -> Array:
    """The most that the rules may give each atom. One of several conclusions may get it all."""
    values = instances.forward(atoms.starts, np.where(atoms.fixed, atoms.starts, 1))
    several = instances.formulas.take(instances.formulas.conclusion_counts() > 1)
    weakest = values[several.premises.numpy()].min(1, keepdims=True, initial=1)
    np.maximum.at(values, several.conclusions.numpy(), weakest)
    return np.where(atoms.fixed, atoms.starts, values)


def _instances_sql(shape: Shape) -> str:
    rule = shape.rule
    tables = (f"(FROM kgsql_atoms WHERE {which})" for which in ("old", "new", "old OR new"))
    rules = f"({rules_sql(shape, table='kgsql_logic')})"
    selects = []
    for reads in semi_naive(shape, *tables):
        join = premise_join(shape, rules, reads, None, False)
        selects.append(_instance_select(join))
    matches = " UNION ALL ".join(selects)
    if not rule.conclusions:
        return f"SELECT rule, premises, absence FROM ({matches}) WHERE spare < absence"
    ends = ", ".join(f"{end}{n}" for n in range(len(rule.conclusions)) for end in TRIPLE)
    concluded = ", ".join(
        "{" + ", ".join(f"'{end}': {end}{n}" for end in TRIPLE) + "}"
        for n in range(len(rule.conclusions))
    )
    strongest = (
        "arg_max({'premises': premises, 'absence': absence}, "
        f"(least(weakest, absence), premises), {INSTANCES_FOR_A_CONCLUSION})"
    )
    return (
        f"SELECT rule, unnest({strongest}, recursive := true), [{concluded}] AS concluded "
        f"FROM ({matches}) GROUP BY rule, {ends}"
    )


def _instance_select(join: Join) -> str:
    """The matches none of whose conclusions is settled as true."""
    rule = join.shape.rule
    aliases = [join.alias(atom) for atom in rule.premises]
    columns = [
        "rule.rule_id AS rule",
        f"list_sort(list_distinct([{', '.join(f'{a}.position' for a in aliases)}])) AS premises"
        if not rule.conclusions
        else f"[{', '.join(f'{a}.position' for a in aliases)}] AS premises",
        f"least({', '.join(f'{a}.truth' for a in aliases)}, 1) AS weakest",
        f"{' + '.join(f'(1 - {a}.truth)' for a in aliases)} AS spare",
        f"{join.absence('kgsql_likely')} AS absence",
    ]
    for n, atom in enumerate(rule.conclusions):
        triple = join.triple(atom)
        columns += [f"{value} AS {end}{n}" for value, end in zip(triple, TRIPLE, strict=True)]
        join.conditions.append(f"NOT {contains('(FROM kgsql_atoms WHERE settled)', triple)}")
    return join.select(", ".join(columns))


def _padded(formulas: pl.DataFrame) -> Batch:
    columns = [formulas["rule"].to_torch()]
    for name, padding in (("premises", TRUE), ("conclusions", FALSE)):
        width = max(formulas.select(pl.col(name).list.len().max()).item() or 0, 1)
        places = [pl.col(name).list.get(n, null_on_oob=True).alias(str(n)) for n in range(width)]
        columns.append(torch.tensor(formulas.select(places).fill_null(padding).to_numpy()))
    return Batch(*columns)
