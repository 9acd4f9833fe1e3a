"""Everything that training reads from a store, so that the file can be closed while it runs."""

from dataclasses import dataclass

import polars as pl
import torch
from torch import Tensor
from torch.utils.dlpack import from_dlpack

from kgsql.grounding.tables import PADDING, numbered_formulas
from kgsql.inference.rulebook import concluded_facts, evidence_rules
from kgsql.learning.formulas import Batch, Formulas, GroundedRules, Problem
from kgsql.rules.kinds import MEASURED_ORIGINS
from kgsql.store.database import Store
from kgsql.store.graph import HAS_ROWS, TRIPLE, Graph, Numbering, triple_column

# A rule is put to the test where it concludes a relation for an entity that has that relation.
TESTABLE_CONCLUSIONS = 10


def shared_tensor(column: pl.Series) -> Tensor:
    """A tensor over the column's own memory."""
    if column.is_empty():
        return torch.from_numpy(column.to_numpy(writable=True))
    return from_dlpack(column.to_numpy(allow_copy=False))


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

    @staticmethod
    def of(store: Store, numbering: Numbering) -> "Snapshot":
        graph = Graph.of(store, numbering)
        rules = store.frame(
            f"SELECT rule_id, rule, start_weight, weight, fixed, origin NOT IN {MEASURED_ORIGINS} "
            "AS given, body_size, pca_body_size "
            "FROM kgsql_store.rules WHERE grounded ORDER BY rule_id"
        )
        atoms = numbering.select(
            store,
            """
            SELECT head, relation, tail, truth FROM kgsql_store.facts WHERE split = 'train'
                AND relation IN (SELECT unnest(relations) FROM kgsql_store.rules WHERE grounded)
            UNION ALL SELECT head, relation, tail, 'NaN'::FLOAT FROM kgsql_store.derived_facts
            """,
        )
        formulas = numbered_formulas(store, numbering.to_ids(atoms), rules)
        false_facts = numbering.select(store, "FROM kgsql_store.known_false")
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
                rules["given"].to_torch(),
                rules["body_size"].to_torch().float(),
            ),
        )
        concluded = numbering.to_rows(concluded_facts(store)).filter(HAS_ROWS)
        return Snapshot(graph, problem, rules, evidence_rules(store), concluded)

    def conclusions(self, weights: Tensor) -> pl.DataFrame:
        """For each conclusion: its best derivation's `strength`, and its rules' summary.

        `given` is the strength by the user's rules, and `vouched` by those that cannot be tested.
        """
        formulas = self.problem.formulas
        strengths = pl.DataFrame(
            formulas.atoms[formulas.derived].numpy(), list(TRIPLE), orient="row"
        )
        untestable = self.grounded_rules.select(
            pl.col("given") & (pl.col("pca_body_size").fill_null(0) < TESTABLE_CONCLUSIONS)
        )["given"].to_torch()
        strengths = strengths.with_columns(
            strength=formulas.strengths(weights)[formulas.derived].numpy(),
            given=formulas.strengths(weights * self.problem.rules.given)[formulas.derived].numpy(),
            vouched=formulas.strengths(weights * untestable)[formulas.derived].numpy(),
        )
        learned = self.grounded_rules.select("rule_id", "given", weight=weights.numpy())
        # A given rule with few matches is believed as far as its weight says.
        belief = pl.when("given").then(1 - (-3 * pl.col("weight")).exp()).otherwise("confidence")
        return (
            self.concluded.join(learned, "rule_id", "left")
            .sort(belief, "rule_id", descending=[True, False])
            .group_by(TRIPLE, maintain_order=True)
            .agg(
                pl.col("rule_id").first(),
                pl.col("confidence").max(),
                pl.col("instances").sum(),
                weights=(pl.col("weight") * pl.col("instances")).sum(),
            )
            .join(strengths, TRIPLE, "left")
            .fill_null(0)
            .sort(TRIPLE)
        )
