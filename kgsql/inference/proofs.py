"""The facts that a query's proofs may need and that no table holds, asked of the model.

From each premise with a constant, the search walks through the query and keeps each variable's
likeliest entities. At a premise, the embedding picks the triples that would add most, and the
model gives their probabilities. Where all of a premise's triples fit the budget, it misses none.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl
import torch

from kgsql.compiler.joins import connected_order
from kgsql.graph.arrays import Array
from kgsql.graph.directions import direct, oriented
from kgsql.graph.vocabulary import NO_TAIL, ROWS, row_columns, row_frame
from kgsql.logic.tree import Atom, Constant, Rule, Term

TRIPLES_FOR_A_PREMISE = 1500
SCORES_FOR_A_PREMISE = 1_000_000  # Of the embedding, which are far cheaper.

Weights = dict[Term | None, Array]  # For each entity, the best proof so far that takes it.


@dataclass
class ProofSearch:
    """It works on rows. `facts` have a `probability`, which is 0 if they are known false."""

    facts: pl.DataFrame
    entities: int
    rows: Mapping[str | Constant, int]  # Of the query's relations and constants, or -1.
    propose: Callable[[int, Array], torch.Tensor]  # (questions, entities) scores
    score: Callable[[pl.DataFrame], pl.DataFrame]
    asked: list[pl.DataFrame] = field(default_factory=list)

    def search(self, rule: Rule) -> None:
        premises = [atom for atom in rule.premises if self.rows[atom.relation] >= 0]
        anchored = [atom for atom in premises if set(atom.terms) & set(rule.constants)]
        for first in anchored or premises[:1]:
            others = [atom for atom in premises if atom is not first]
            weights = self._start(rule)
            for atom in (first, *connected_order(others, [*first.terms, *rule.constants])):
                self._ask(atom, weights, TRIPLES_FOR_A_PREMISE // max(len(anchored), 1))
                self._pass_through(atom, weights)
            for atom in rule.negated:
                if self.rows[atom.relation] >= 0:
                    self._ask(atom, weights, TRIPLES_FOR_A_PREMISE)

    def _start(self, rule: Rule) -> Weights:
        rows = np.arange(self.entities)
        weights: Weights = {None: 1.0 * (rows == NO_TAIL)}
        for term in {term for atom in rule.all_atoms for term in atom.terms}:
            allowed = rows == self.rows[term] if isinstance(term, Constant) else rows != NO_TAIL
            weights[term] = 1.0 * allowed
        return weights

    def _facts_of(self, atom: Atom) -> pl.DataFrame:
        return self.facts.filter(relation_row=self.rows[atom.relation])

    def _ask(self, atom: Atom, weights: Weights, budget: int) -> None:
        heads, tails = weights[atom.head], weights[atom.tail]
        backward = bool(tails.sum() < heads.sum())  # From the end that is more nearly settled.
        directed = direct(self.rows[atom.relation], backward)
        asking, answering = oriented(directed, heads, tails)
        most = max(SCORES_FOR_A_PREMISE // self.entities, 16)
        entities = np.sort(
            np.argsort(-asking, kind="stable")[: min(most, np.count_nonzero(asking))]
        )
        if not len(entities):
            return
        # The floor keeps a triple that the embedding rules out ahead of one that no proof can use.
        shares = self.propose(directed, entities).softmax(1).nan_to_num(0).numpy() + 1e-12
        gains = shares * asking[entities, None] * answering
        if atom.head == atom.tail:
            gains *= entities[:, None] == np.arange(self.entities)
        head, _, tail = row_columns(self._facts_of(atom))
        asked, answers = oriented(directed, head, tail)
        held = np.isin(asked, entities)
        gains[np.searchsorted(entities, asked[held]), answers[held]] = 0
        best = torch.from_numpy(gains).flatten().topk(min(budget, gains.size))
        questions, answers = np.divmod(best.indices[best.values > 0].numpy(), self.entities)
        if len(answers):
            head, tail = oriented(directed, entities[questions], answers)
            scored = self.score(row_frame(head, self.rows[atom.relation], tail))
            self.asked.append(scored.select(*ROWS, "probability"))
            self.facts = pl.concat([self.facts, self.asked[-1]])

    def _pass_through(self, atom: Atom, weights: Weights) -> None:
        facts = self._facts_of(atom)
        head, _, tail = row_columns(facts)
        proofs = (
            facts["probability"].to_numpy() * weights[atom.head][head] * weights[atom.tail][tail]
        )
        for term, ends in ((atom.head, head), (atom.tail, tail)):
            if term and not isinstance(term, Constant):
                weights[term] = np.zeros(self.entities)
                np.maximum.at(weights[term], ends, proofs)
