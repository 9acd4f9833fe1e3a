"""The joint step: the probabilities nearest to the beliefs that obey the rules, rooms and kinds."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from kgsql.graph.arrays import Array
from kgsql.graph.graph import Graph
from kgsql.graph.regularities import Regularities
from kgsql.graph.vocabulary import ROWS
from kgsql.learning.formulas import TRUE
from kgsql.scoring import field
from kgsql.scoring.instances import LEAST_LIKELY, Atoms, Grounder, Instances
from kgsql.scoring.limits import (
    Limits,
    constraint_limits,
    kind_limits,
    kinds_against,
    room_limits,
    rule_limits,
)
from kgsql.scoring.logic import Logic
from kgsql.settings import Settings
from kgsql.store.database import Store

PASSES = 5  # A premise that one pass lowers lends less in the next.
MOST_STRATA = 8
LEAST_MOVE = 1e-6

# What moved a triple from its belief, in order, with the `probability` that each left.
# `facts` are the keys of the rule instance's other atoms.
MOVES = pl.Schema(
    dict.fromkeys(ROWS, pl.Int32)
    | {"cause": pl.String, "rule_id": pl.Int32, "probability": pl.Float64}
    | {"facts": pl.List(pl.Int64)}
)


@dataclass(frozen=True)
class Solution:
    triples: pl.DataFrame  # The beliefs, each with its final `probability`.
    moves: pl.DataFrame


def joint_step(
    beliefs: pl.DataFrame,
    regularities: Regularities,
    logic: Logic,
    store: Store | None = None,
    believe: Callable[[pl.DataFrame], pl.DataFrame] | None = None,
    settings: Settings | None = None,
) -> tuple[Solution, pl.DataFrame]:
    """The solution, and how each of the user's rules fared.

    `beliefs` are unknown triples by row, each with a `probability`. `believe` gives the same
    columns for the further triples that rules conclude, which otherwise start at 0. Without a
    store, no rule is grounded.
    """
    graph = regularities.graph
    step = partial(_pass, beliefs, regularities, logic, store, believe, settings or Settings())
    negated = graph.vocabulary.relation_rows(logic.negated_relations)

    def likely(triples: pl.DataFrame) -> pl.DataFrame:
        truths = triples.select(*ROWS, truth=pl.col("probability").cast(pl.Float32).round(3))
        facts = pl.concat([graph.facts, truths.filter(pl.col("truth") > 0)])
        return graph.vocabulary.to_ids(
            facts.filter(pl.col("relation_row").is_in(negated)).sort(ROWS)
        )

    # Each pass settles one more stratum, since `not` reads what the last one left.
    before = likely(beliefs)
    for _ in range(1 + min(len(negated), MOST_STRATA)):
        solution, rules = step(before)
        if (after := likely(solution.triples)).equals(before):
            break
        before = after
    return solution, rules


def _pass(
    beliefs: pl.DataFrame,
    regularities: Regularities,
    logic: Logic,
    store: Store | None,
    believe: Callable[[pl.DataFrame], pl.DataFrame] | None,
    settings: Settings,
    likely: pl.DataFrame,
) -> tuple[Solution, pl.DataFrame]:
    graph, vocabulary = regularities.graph, regularities.graph.vocabulary
    false = certain = graph.facts.clear().with_columns(rule_id=0)
    if store:
        false = vocabulary.select(store, "SELECT *, 0::FLOAT AS truth FROM kgsql_store.known_false")
        certain = vocabulary.select(
            store,
            "SELECT head, relation, tail, 1::FLOAT AS truth, rule_id "
            "FROM kgsql_store.certain_facts "
            "ANTI JOIN (FROM kgsql_store.facts WHERE split = 'train') USING (head, relation, tail)",
        )
    true = pl.concat([graph.facts, certain.drop("rule_id")])
    frames = [beliefs.join(false, ROWS, "anti").join(certain, ROWS, "anti").sort(ROWS)]

    def believe_and_keep(triples: pl.DataFrame) -> pl.DataFrame:
        frames.append(believe(triples) if believe else triples.with_columns(probability=0.0))
        return frames[-1]

    instances, atoms = Instances.none(), Atoms.of(graph, true.clear(), frames[0])
    if store and len(logic.rules):
        used = vocabulary.relation_rows(logic.rules["relations"].explode())
        settled = pl.concat([true, false.select(true.columns)])
        atoms = Atoms.of(graph, settled.filter(pl.col("relation_row").is_in(used)), frames[0])
        grounder = Grounder(store, logic, regularities, atoms, settings, likely)
        instances = grounder.ground(believe_and_keep)
    taken = Graph(vocabulary, true) if len(certain) else graph
    solved = _Field(atoms, instances, logic, regularities, taken)
    triples, moves = pl.concat(frames, how="diagonal"), solved.moves()
    moves = pl.concat([review_moves(triples), moves])
    triples = triples.with_columns(probability=solved.probabilities[~atoms.fixed])
    if len(certain):
        entailed = certain.select(*ROWS, "rule_id", cause=pl.lit("certain"), probability=1.0)
        described = entailed.select(ROWS).join(beliefs, ROWS, "left").with_columns(probability=1.0)
        triples = pl.concat([triples, described])
        moves = pl.concat([moves, entailed], how="diagonal_relaxed")
    return Solution(triples, moves), solved.overruled(moves)


def review_moves(beliefs: pl.DataFrame) -> pl.DataFrame:
    """`MOVES` of the triples whose `probability` starts away from their belief."""
    if "belief" not in beliefs.columns:
        return MOVES.to_frame()
    moved = beliefs.filter((pl.col("probability") - pl.col("belief")).abs() > LEAST_MOVE)
    moved = moved.with_columns(cause=pl.lit("reviews"), rule_id=None, facts=None)
    return moved.select(MOVES.names()).cast(MOVES)


class _Field:
    def __init__(
        self,
        atoms: Atoms,
        instances: Instances,
        logic: Logic,
        regularities: Regularities,
        taken: Graph,
    ) -> None:
        self.atoms, self.instances, self.logic, self.taken = atoms, instances, logic, taken
        self.kinds = list(kinds_against(regularities, taken.triples_of(atoms.keys[~atoms.fixed])))
        # The beliefs meet their limits first, so that rules carry forward only what stands.
        self.floors, self.offers = np.zeros(len(atoms)), np.zeros(0)
        self._solve([])
        for _ in range(PASSES if (instances.formulas.conclusion_counts() > 0).any() else 0):
            before = self.probabilities
            self._carry_forward()
            if abs(self.probabilities - before).max() < 1e-4:
                break

    def _carry_forward(self) -> None:
        atoms, formulas, now = self.atoms, self.instances.formulas, self.probabilities
        raised_by_choice = now > self.targets + LEAST_MOVE  # One of a rule's several conclusions.
        starts = np.where(raised_by_choice, now, np.minimum(atoms.starts, now))
        ceilings = np.where(atoms.fixed | (now < self.floors - LEAST_MOVE), now, 1)
        values = self.instances.forward(starts, ceilings)
        strengths = self.instances.rules["strength"].to_numpy()[formulas.rules]
        offers = np.minimum(values[formulas.premises.numpy()].min(1), strengths)
        self.offers = offers * (formulas.conclusion_counts() == 1).numpy()
        self.floors = np.zeros(len(atoms))
        np.maximum.at(self.floors, formulas.conclusions[:, 0].numpy(), self.offers)
        self._solve([rule_limits(atoms, values, self.instances)])

    def _solve(self, parts: list[Limits]) -> None:
        atoms = self.atoms
        self.targets = np.where(atoms.fixed, atoms.starts, np.maximum(atoms.starts, self.floors))
        parts += kind_limits(atoms, self.targets, self.kinds)
        for rooms in self.logic.rooms:
            parts += room_limits(atoms, self.targets, rooms, self.taken)
        parts.append(constraint_limits(atoms, self.targets, self.instances))
        self.limits = factors, details = Limits.joined(parts)
        bounds, weights = details["bound"].to_numpy(), details["weight"].to_numpy()
        self.probabilities, self.forces = self.targets, np.zeros(len(bounds))
        if (factors @ self.targets > bounds + field.MARGIN).any():
            log_odds, self.forces = field.solve(self.targets, factors, bounds, weights)
            solved = field.sigmoid(log_odds)
            # Rounding down keeps a sum within its room, and two equal rivals below a half.
            rounded = (np.floor(solved * 1e7 - 0.5) / 1e7).clip(min=0)
            self.probabilities = np.where(
                abs(solved - self.targets) > LEAST_MOVE, rounded, self.targets
            )

    def moves(self) -> pl.DataFrame:
        """`MOVES`: the rule that raised each atom the most, and then the limits that moved it."""
        atoms, formulas = self.atoms, self.instances.formulas
        offers = pl.DataFrame({"formula": np.arange(len(self.offers)), "probability": self.offers})
        offers = offers.with_columns(atom=formulas.conclusions[: len(offers), 0].numpy())
        raised = (
            offers.filter(
                self.offers > np.where(atoms.fixed, 1, atoms.starts)[offers["atom"]] + LEAST_MOVE
            )
            .sort("probability", descending=True, maintain_order=True)
            .unique("atom", keep="first", maintain_order=True)
        )
        rule_ids = self.instances.rules["rule_id"][formulas.rules.numpy()[raised["formula"]]]
        raised = raised.with_columns(rule_ids, cause=pl.lit("rule"))
        moves = pl.concat([raised, self._pushes()], how="diagonal_relaxed")
        copy = pl.col("rule_id") < 0
        return (
            self.taken.triples_of(atoms.keys[moves["atom"]])
            .hstack(moves)
            .with_columns(
                cause=pl.when(copy).then(pl.lit("copy")).otherwise("cause"),
                rule_id=pl.col("rule_id").clip(0).replace(0, None),
                facts=self._other_atoms(moves),
            )
            .select(MOVES.names())
            .cast(MOVES)
        )

    def _pushes(self) -> pl.DataFrame:
        """Opposed limits cancel, so an atom's net move is dealt among those that won."""
        terms = self.limits.factors.tocoo()
        starts = field.logit(self.targets)
        net = field.logit(self.probabilities) - starts
        pushes = -terms.data * self.forces[terms.row]
        won = pushes * net[terms.col] > 0
        atom, pushed = terms.col[won].astype(np.int64), pl.col("push")
        # A rule that lowers an atom does so through what it would conclude.
        cause = pl.when(pushed < 0, cause="rule").then(pl.lit("consequence")).otherwise("cause")
        frame = (
            self.limits.details[terms.row[won]]
            .with_columns(atom=atom, push=pushes[won])
            .with_columns(cause=cause)
            .group_by("atom", "cause", "rule_id")
            .agg(pushed.sum(), pl.col("formula").sort_by(pushed.abs(), "formula").last())
            .sort("atom", -pushed.abs(), "cause", "rule_id")
            .with_columns(done=(pushed.cum_sum() / pushed.sum()).over("atom"))
        )
        atom, done = frame["atom"].to_numpy(), frame["done"].to_numpy()
        between = field.sigmoid(starts[atom] + done * net[atom])
        return frame.with_columns(
            probability=np.where(done > 1 - 1e-9, self.probabilities[atom], between)
        )

    def _other_atoms(self, moves: pl.DataFrame) -> pl.Series:
        formulas = self.instances.formulas
        of_formula = moves.with_row_index().filter(pl.col("formula") >= 0)
        members = np.hstack([x.numpy()[of_formula["formula"]] for x in formulas[1:]])
        rows, places = (
            (members > TRUE) & (members != of_formula["atom"].to_numpy()[:, None])
        ).nonzero()
        others = of_formula[rows].select("index", facts=self.atoms.keys[members[rows, places]])
        lists = others.group_by("index").agg("facts")
        return moves.with_row_index().join(lists, "index", "left", maintain_order="left")["facts"]

    def overruled(self, moves: pl.DataFrame) -> pl.DataFrame:
        """For each user's rule: its `strength`, its `conclusions`, and what `lowered` some."""
        atoms, formulas = self.atoms, self.instances.formulas
        told: Array = np.flatnonzero(self.offers >= LEAST_LIKELY)
        concluded = formulas.conclusions[:, 0].numpy()[told]
        cases = (
            self.taken.triples_of(atoms.keys[concluded])
            .hstack(
                self.instances.rules[formulas.rules.numpy()[told]].select("rule_id", "strength")
            )
            .with_columns(
                lowered=self.probabilities[concluded] < 0.9 * self.offers[told],
                false=atoms.fixed[concluded],
            )
            .filter(pl.col("rule_id") > 0)
            .unique([*ROWS, "rule_id"])
        )
        causes = moves.filter(~pl.col("cause").is_in(["rule", "copy", "reviews"])).unique(
            ROWS, keep="first"
        )
        cause = pl.when("false").then(pl.lit("false")).otherwise("cause")
        return (
            cases.join(causes.select(*ROWS, "cause"), ROWS, "left")
            .group_by("rule_id")
            .agg(
                pl.col("strength").max(),
                conclusions=pl.len(),
                lowered=cause.filter("lowered").drop_nulls(),
            )
            .sort("rule_id")
        )
