"""Everything that training reads from a store, so that the file can be closed while it runs."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
import torch
from torch import Tensor

from kgsql.features.block import Context
from kgsql.features.extractor import read_inputs
from kgsql.features.rule_index import RuleIndex, concluded_facts, evidence_rules
from kgsql.graph.directions import is_backward
from kgsql.graph.graph import Graph
from kgsql.graph.regularities import Regularities, accepted_counts
from kgsql.graph.vocabulary import HAS_ROWS, ROWS, Vocabulary, row_columns, triple_column
from kgsql.grounding.tables import PADDING, numbered_formulas
from kgsql.learning.formulas import Batch, Formulas, GroundedRules, Problem
from kgsql.learning.models import Model
from kgsql.rules.kinds import USER_RULE
from kgsql.rules.weights import strength
from kgsql.store.database import Store


def shared_tensor(column: pl.Series) -> Tensor:
    """A tensor over the column's own memory."""
    if column.is_empty():
        return torch.from_numpy(column.to_numpy(writable=True))
    with warnings.catch_warnings(action="ignore"):  # It is never written to.
        return torch.from_numpy(column.to_numpy(allow_copy=False))


def triples_of(facts: pl.DataFrame) -> Tensor:
    """(facts, 3)"""
    return shared_tensor(triple_column(facts))


@dataclass(frozen=True)
class Snapshot:
    graph: Graph
    problem: Problem
    grounded_rules: pl.DataFrame  # In the order of the problem's weights.
    evidence_rules: pl.DataFrame
    concluded: pl.DataFrame
    regularities: Regularities
    inputs: dict[str, Any]  # Of the feature blocks.

    @staticmethod
    def of(
        store: Store, vocabulary: Vocabulary, inputs: dict[str, Any] | None = None
    ) -> "Snapshot":
        """`inputs` are read from the store, unless they are given."""
        graph = Graph.of(store, vocabulary)
        rules = store.frame(
            f"SELECT rule_id, rule, start_weight, weight, fixed, {USER_RULE} AS by_user, body_size "
            "FROM kgsql_store.rules WHERE grounded ORDER BY rule_id"
        )
        atoms = vocabulary.select(
            store,
            """
            SELECT head, relation, tail, truth FROM kgsql_store.facts WHERE split = 'train'
                AND relation IN (SELECT unnest(relations) FROM kgsql_store.rules WHERE grounded)
            UNION ALL SELECT head, relation, tail, 'NaN'::FLOAT FROM kgsql_store.derived_facts
            """,
        )
        formulas = numbered_formulas(store, vocabulary.to_ids(atoms), rules)
        false_facts = vocabulary.select(store, "FROM kgsql_store.known_false")
        regularities = Regularities(graph, accepted=accepted_counts(store, vocabulary))
        problem = Problem(
            graph.entities,
            graph.relations,
            shared_tensor(graph.triples),
            shared_tensor(graph.facts["truth"]),
            triples_of(false_facts),
            Formulas(
                torch.cat([torch.zeros(PADDING, 3, dtype=torch.int32), triples_of(atoms)]),
                torch.cat([torch.tensor([0.0, 1.0]), shared_tensor(atoms["truth"])]),
                formulas.rows,
                lambda: (Batch(*map(shared_tensor, frame)) for frame in formulas),
            ),
            GroundedRules(
                rules["start_weight"].to_torch().float(),
                rules["fixed"].to_torch(),
                rules["by_user"].to_torch(),
                rules["body_size"].to_torch().float(),
            ),
            *_opposed(atoms, regularities, rules["by_user"].any()),
        )
        concluded = vocabulary.to_rows(concluded_facts(store)).filter(HAS_ROWS)
        return Snapshot(
            graph,
            problem,
            rules,
            evidence_rules(store),
            concluded,
            regularities,
            inputs or read_inputs(store, vocabulary),
        )

    def context(self, embedding: Model, weights: Tensor) -> Context:
        rules = RuleIndex(self.graph, self.evidence_rules, self.conclusions(weights))
        return Context(embedding, rules, self.regularities, self.inputs)

    def conclusions(self, weights: Tensor) -> pl.DataFrame:
        """For each conclusion: its best derivation's `strength`, and its rules' summary."""
        formulas = self.problem.formulas
        strengths = pl.DataFrame(formulas.atoms[formulas.derived].numpy(), list(ROWS), orient="row")
        strengths = strengths.with_columns(
            strength=formulas.strengths(weights)[formulas.derived].numpy()
        )
        learned = self.grounded_rules.select("rule_id", "by_user", weight=weights.numpy())
        # A user's rule with few matches is believed as far as its weight says.
        belief = pl.when("by_user").then(strength(pl.col("weight"))).otherwise("confidence")
        return (
            self.concluded.join(learned, "rule_id", "left")
            .sort(belief, "rule_id", descending=[True, False])
            .group_by(ROWS, maintain_order=True)
            .agg(
                pl.col("rule_id").first(),
                pl.col("confidence").max(),
                pl.col("instances").sum(),
                weights=(pl.col("weight") * pl.col("instances")).sum(),
            )
            .join(strengths, ROWS, "left")
            .fill_null(0)
            .sort(ROWS)
        )


def _opposed(atoms: pl.DataFrame, regularities: Regularities, user_rules: bool) -> list[Tensor]:
    """`answered` and `refuted` of a `Problem`. Only the user's rules need the second."""
    graph, derived = regularities.graph, atoms["truth"].is_nan().to_numpy()
    head, relation, tail = row_columns(atoms.filter(derived))
    directed = graph.directions[relation]
    masks = np.zeros((2, PADDING + len(atoms)), bool)
    places = PADDING + np.flatnonzero(derived)
    masks[0, places] = graph.answer_ranges(np.where(is_backward(directed), tail, head), directed)[1]
    if user_rules:
        masks[1, places] = regularities.counter_examples(atoms.filter(derived))
    return list(torch.from_numpy(masks))
